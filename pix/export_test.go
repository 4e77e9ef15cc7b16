package pix

var Checksum = checksum

// Package payoutfile reads bulk payout files, CSV or xlsx, as people really save
// them, and gives their rows identities that survive re-sorting and re-saving.
//
// It repairs only what has one possible reading, and refuses the rest by line.
// No message repeats a cell's content.
package payoutfile

import (
	"bytes"
	"fmt"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// Limits on a file. Past any of them Read fails with payment.TooLarge.
const (
	MaxBytes         = 32 << 20
	MaxUnzippedBytes = 128 << 20 // of an xlsx workbook
	MaxRows          = 200_000   // below the header, blank rows aside
	MaxColumns       = 1000
	MaxCells         = 8_000_000 // blank ones too
)

// ErrTooManyBytes refuses a file of more than MaxBytes.
var ErrTooManyBytes = tooLarge("is larger than %d MiB", MaxBytes>>20)

// File is what a payout file asks for. It must not be paid while it has Errors.
type File struct {
	// Rows holds the valid rows, in the file's order.
	Rows   []Row  `json:"rows"`
	Errors []Note `json:"errors"`
	// Repairs tells what was changed or skipped, for a person to see before paying.
	Repairs []Note `json:"repairs"`
	// Twins groups the lines that pay the same amount to the same key.
	Twins [][]int `json:"twins"`
	// Total is the sum of Rows.
	Total pix.Amount `json:"total"`
}

// Row is one payment. Its ExternalID is empty if the file gives none; see File.WithIDs.
type Row = payment.BatchRow

// Note is a message about one line of the file.
type Note = payment.LineNote

// record is a row of the file that is not blank, before it is understood.
type record struct {
	line   int
	cells  []string
	fault  string // why its cells cannot be trusted
	hidden bool
}

// Read reads a CSV or xlsx file, telling them apart by content. It returns a
// *payment.Error only when the file is too large or is neither; every other
// problem is among the File's Errors. The File's slices are never nil.
func Read(data []byte) (File, error) {
	switch {
	case len(data) > MaxBytes:
		return emptyFile(), ErrTooManyBytes
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return readWorkbook(data)
	case bytes.HasPrefix(data, []byte("\xD0\xCF\x11\xE0")):
		return emptyFile(), unreadable("is an old .xls workbook, or has a password")
	}
	return readCSV(data)
}

func emptyFile() File {
	return File{Rows: []Row{}, Errors: []Note{}, Repairs: []Note{}, Twins: [][]int{}}
}

func refusedFile(line int, message string) File {
	file := emptyFile()
	file.refuse(line, message)
	return file
}

func (f *File) refuse(line int, message string) {
	f.Errors = append(f.Errors, Note{Line: line, Message: message})
}

func (f *File) repair(line int, message string) {
	f.Repairs = append(f.Repairs, Note{Line: line, Message: message})
}

func tooLarge(format string, limit int) error {
	return payment.Errorf(payment.TooLarge, "the file %s: split it into smaller batches", fmt.Sprintf(format, limit))
}

func unreadable(cause string) error {
	return payment.Errorf(payment.InvalidRequest, "the file %s: save it again as xlsx or as CSV UTF-8", cause)
}

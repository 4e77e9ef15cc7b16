//go:build !linux && !windows

package store

import (
	"fmt"
	"syscall"
)

// placeOfFile identifies a file by its inode, which a copy does not share.
func placeOfFile(path string) (string, error) {
	var info syscall.Stat_t
	err := syscall.Stat(path, &info)
	return fmt.Sprintf("file %d", info.Ino), err
}

package store

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// placeOfFile identifies a file by what no copy has, and what a new path, host or device number leaves alone.
// An inode's number alone will not do: the file that replaces a deleted one often gets the same.
func placeOfFile(path string) (string, error) {
	var info unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_INO|unix.STATX_BTIME, &info)
	if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) { // an old kernel, or a container that forbids statx
		var plain unix.Stat_t
		err = unix.Stat(path, &plain)
		info = unix.Statx_t{Ino: plain.Ino}
	}
	if info.Mask&unix.STATX_BTIME == 0 {
		info.Btime = unix.StatxTimestamp{}
	}
	return fmt.Sprintf("file %d born %d.%09d", info.Ino, info.Btime.Sec, info.Btime.Nsec), err
}

//go:build unix

package backup

import (
	"encoding/binary"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Each reader locks one line of the list, and writes the time there. The kernel says which process holds a lock,
// so a server never takes a stale or made-up process id from the file.
const (
	listLines = 16
	lineBytes = 8
)

func lockOn(line int64) *unix.Flock_t {
	return &unix.Flock_t{Type: unix.F_WRLCK, Start: line * lineBytes, Len: lineBytes}
}

// takeLine signs the list, and gives the way to sign it again. Closing the list gives the line up.
func takeLine(list *os.File) (sign func()) {
	for line := range int64(listLines) {
		if unix.FcntlFlock(list.Fd(), unix.F_SETLK, lockOn(line)) == nil {
			sign = func() {
				_, _ = list.WriteAt(binary.BigEndian.AppendUint64(nil, uint64(time.Now().UnixMilli())), line*lineBytes)
			}
			sign()
			return sign
		}
	}
	return func() {}
}

func readersOf(list *os.File) (found []reader) {
	for line := range int64(listLines) {
		lock := lockOn(line)
		if unix.FcntlFlock(list.Fd(), unix.F_GETLK, lock) != nil || lock.Type == unix.F_UNLCK {
			continue
		}
		var signed [lineBytes]byte
		_, _ = list.ReadAt(signed[:], line*lineBytes) // one that never signed is frozen
		found = append(found, reader{int(lock.Pid), time.UnixMilli(int64(binary.BigEndian.Uint64(signed[:])))})
	}
	return found
}

func end(r reader) error {
	if r.pid <= 0 {
		return errors.New("it runs in another container")
	}
	return unix.Kill(r.pid, unix.SIGKILL)
}

package store

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"sync"

	"github.com/pixonce/pixonce/internal/core"
)

const (
	markSuffix = "-mark"
	// markFormat has a fixed width, so that each write replaces the last whole.
	markFormat = "commit %020d at %020d history from %020d guarded %-5t"
	markScan   = "commit %d at %d history from %d guarded %t"
)

// markFile names a SQLite database's latest commit, in a file beside it. A database that is behind its mark
// has lost its -wal file, or has been replaced by an older copy or by a new database.
//
// It is written after the commit and never synced. It can fall behind, which only loses the sign, and it
// cannot get ahead.
type markFile struct {
	file *os.File
	mu   sync.Mutex
	last core.Mark
}

func openMark(database string) (*markFile, error) {
	file, err := os.OpenFile(database+markSuffix, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	text, _ := io.ReadAll(io.LimitReader(file, 1<<10))
	return &markFile{file: file, last: parseMark(text)}, nil
}

// markText ends in a checksum. A read that overlaps another process's write can mix the digits of two commits,
// and so name one that was never made.
func markText(mark core.Mark) []byte {
	text := fmt.Appendf(nil, markFormat, mark.Commits, mark.At, mark.HistoryFrom, mark.Guarded)
	return fmt.Appendf(text, " check %08x\n", crc32.ChecksumIEEE(text))
}

// parseMark gives no mark for a file that is new or torn.
func parseMark(text []byte) (mark core.Mark) {
	_, err := fmt.Sscanf(string(text), markScan, &mark.Commits, &mark.At, &mark.HistoryFrom, &mark.Guarded)
	if err != nil || !bytes.HasPrefix(text, markText(mark)) {
		return core.Mark{}
	}
	return mark
}

func (m *markFile) read() core.Mark {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.last
}

func (m *markFile) write(mark core.Mark) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.last = mark
	if m.file != nil {
		_, _ = m.file.WriteAt(markText(mark), 0) // the commit stands without it
	}
}

func (m *markFile) close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	file := m.file
	if m.file = nil; file == nil {
		return nil
	}
	return file.Close()
}

package store

import (
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/pixonce/pixonce/internal/core"
)

const (
	markSuffix = "-mark"
	// markFormat has a fixed width, so that each write replaces the last whole.
	markFormat = "commit %020d at %020d\n"
)

// markFile names a SQLite database's latest commit, in a file beside it. A database that is behind its mark
// has lost its -wal file, or has been replaced by an older copy.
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
	m := &markFile{file: file}
	text, _ := io.ReadAll(io.LimitReader(file, 1<<10))
	if _, err := fmt.Sscanf(string(text), "commit %d at %d\n", &m.last.Commits, &m.last.At); err != nil {
		m.last = core.Mark{} // it is new, or a crash has torn it
	}
	return m, nil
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
		_, _ = m.file.WriteAt(fmt.Appendf(nil, markFormat, mark.Commits, mark.At), 0) // the commit stands without it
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

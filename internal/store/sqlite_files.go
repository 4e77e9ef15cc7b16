package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

const walSuffix = "-wal"

// openFiles notices that the database or its journal has been deleted or replaced while it is open. SQLite would go
// on committing to files that no other process can see: a pause would not stop this node, and its payments would
// be forgotten when it ends.
type openFiles struct {
	path string
	// keeper has one connection, which cannot write. While it is open, SQLite itself never removes the journal.
	keeper *sql.DB

	mu       sync.Mutex
	database fs.FileInfo
	// journals holds the journal's files by path. They exist only once the writer has first had the lock.
	journals map[string]fs.FileInfo
}

func watchFiles(path string) (*openFiles, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	database, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	keeper, err := sql.Open("sqlite", SQLiteURI(path)+readerPragmas+"&mode=ro")
	if err != nil {
		return nil, err
	}
	return &openFiles{path: path, keeper: keeper, database: database}, nil
}

// check is called with the writer lock held.
func (f *openFiles) check(ctx context.Context) error {
	if f == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.compare(); err != nil || f.journals != nil {
		return err
	}
	return f.noteJournals(context.WithoutCancel(ctx))
}

func (f *openFiles) noteJournals(ctx context.Context) error {
	if _, err := f.keeper.ExecContext(ctx, "SELECT COUNT(*) FROM sqlite_schema"); err != nil {
		return err
	}
	journals := map[string]fs.FileInfo{}
	for _, path := range []string{f.path + walSuffix, f.path + "-shm"} {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		journals[path] = info
	}
	f.journals = journals
	return nil
}

func (f *openFiles) compare() error {
	for path, opened := range f.journals {
		if err := requireSameFile(path, opened); err != nil {
			return err
		}
	}
	return requireSameFile(f.path, f.database)
}

// An open file keeps its inode, so no file that replaces it can look the same.
func requireSameFile(path string, opened fs.FileInfo) error {
	present, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(present, opened) {
		return fmt.Errorf("%s was deleted, moved or replaced while this process had it open; restart it", path)
	}
	return err
}

// closeWith closes the writer too. The last connection to close copies its journal into the database, if it can
// write, and deletes the one on the disk. That saves the commits in a deleted journal. But if another process has
// begun a new one, as for a pause, it would undo that process's commits, so the keeper is then the last.
func (f *openFiles) closeWith(writer *sql.DB) error {
	if f == nil {
		return writer.Close()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if journal, err := os.Stat(f.path + walSuffix); err == nil && journal.Size() > 0 && f.compare() != nil {
		return errors.Join(writer.Close(), f.keeper.Close())
	}
	return errors.Join(f.keeper.Close(), writer.Close())
}

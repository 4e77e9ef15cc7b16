package backup

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/pixonce/pixonce/internal/store"
)

// Copy writes one moment of a database to a new file that only its owner can read. It holds no
// writer up. The file appears whole, checked and on the disk, or not at all.
func Copy(ctx context.Context, database, file string) error {
	taken := fmt.Errorf("%s exists, and a backup never overwrites; choose another name", file)
	if exists(file) {
		return taken
	} else if exists(file + "-wal") {
		return fmt.Errorf("%s-wal is left from another database, and would be read as part of this backup; choose another name", file)
	}
	draft, discard, err := newDraft(file)
	if err != nil {
		return err
	}
	defer discard()
	err = withSQLite(database, func(db *sql.DB) error {
		_, err := db.ExecContext(ctx, "VACUUM INTO $1", draft)
		return err
	})
	if err != nil {
		return fmt.Errorf("copying the database: %w", err)
	}
	if err := mark(ctx, draft); err != nil {
		return fmt.Errorf("marking the copy: %w", err)
	}
	if err := checkPages(ctx, draft); err != nil {
		return fmt.Errorf("the copy is damaged: %w", err)
	}
	if err := flush(draft); err != nil {
		return err
	}
	// Unlike a rename, a link fails if the name has been taken meanwhile. Some file systems have none.
	if err = os.Link(draft, file); errors.Is(err, fs.ErrExist) || err != nil && exists(file) {
		return taken
	} else if err != nil {
		err = os.Rename(draft, file)
	}
	return errors.Join(err, flushFolder(file))
}

// mark leaves alone a copy in format 1, which has no column for it. The migration knows that for a backup.
func mark(ctx context.Context, draft string) error {
	return withSQLite(draft, func(db *sql.DB) error {
		const hasPlace = "SELECT EXISTS (SELECT 1 FROM pragma_table_info('gateway') WHERE name = 'place')"
		var markable bool
		if err := db.QueryRowContext(ctx, hasPlace).Scan(&markable); err != nil || !markable {
			return err
		}
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		if err := store.MarkAsBackup(ctx, tx); err != nil {
			return errors.Join(err, tx.Rollback())
		}
		return tx.Commit()
	})
}

// newDraft makes an empty file on the same file system as another, in a folder that also takes its journals.
func newDraft(beside string) (path string, discard func(), err error) {
	beside, err = filepath.Abs(beside)
	if err != nil {
		return "", nil, err
	}
	folder, err := os.MkdirTemp(filepath.Dir(beside), ".pixonce-draft-")
	if err != nil {
		return "", nil, fmt.Errorf("writing in %s: %w", filepath.Dir(beside), cause(err))
	}
	path, discard = filepath.Join(folder, "draft.db"), func() { _ = os.RemoveAll(folder) }
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		discard()
		return "", nil, err
	}
	return path, discard, nil
}

// cause drops a scratch file's name from an error.
func cause(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return err
}

func withSQLite(path string, work func(*sql.DB) error) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	db, err := sql.Open("sqlite", store.SQLiteURI(path)+"?mode=rw&_pragma=busy_timeout(5000)")
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(1) // so that a pragma holds for all the work
	return errors.Join(work(db), db.Close())
}

// checkPages has SQLite read every page, and compare each index with its table.
func checkPages(ctx context.Context, path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	// The check seeks at random in the index of provider keys, about 3% of the file, so the cache is sized
	// to hold that. Mapping the file instead would turn a bad sector into a crash.
	const leastCacheKiB, mostCacheKiB = 2 << 10, 256 << 10
	cacheKiB := min(max(info.Size()/16>>10, leastCacheKiB), mostCacheKiB)
	return withSQLite(path, func(db *sql.DB) error {
		if _, err := db.ExecContext(ctx, fmt.Sprintf("PRAGMA cache_size = -%d", cacheKiB)); err != nil {
			return err
		}
		var verdict string
		if err := db.QueryRowContext(ctx, "PRAGMA integrity_check(1)").Scan(&verdict); err != nil || verdict == "ok" {
			return err
		}
		return errors.New(verdict)
	})
}

func flush(path string) error { return syncFile(path, os.O_RDWR) }

// flushFolder makes a change of name in a file's folder outlast a power cut.
func flushFolder(file string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot sync a folder
	}
	return syncFile(filepath.Dir(file), os.O_RDONLY)
}

func syncFile(path string, flag int) error {
	file, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

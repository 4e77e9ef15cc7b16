// Package backup copies a SQLite database while it is in use, and brings a copy back.
package backup

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// These files lie beside a database. The lock is a file of its own, so that it holds even when the
// database has been deleted under a running server.
const (
	lockSuffix      = "-lock"
	restoringSuffix = "-restoring"
)

// Hold keeps a restore away from a database until it is closed. Any number of processes may hold one.
func Hold(database string) (io.Closer, error) {
	database = resolve(database)
	lock := flock.New(database + lockSuffix)
	if held, err := lock.TryRLock(); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the database's folder %s does not exist; create it, or mount it", filepath.Dir(database))
	} else if err != nil {
		return nil, fmt.Errorf("opening the database: %w", err)
	} else if !held {
		return nil, fmt.Errorf("%s is being restored; try again when that has ended", database)
	}
	if exists(database + restoringSuffix) {
		return nil, errors.Join(fmt.Errorf("a restore of %s was interrupted; run `pixonce restore` again", database), lock.Close())
	}
	return lock, nil
}

// resolve follows symbolic links as SQLite does, even one to a file that is gone.
func resolve(path string) string {
	const maxLinks = 40
	for range maxLinks {
		if folder, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
			path = filepath.Join(folder, filepath.Base(path))
		}
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		path = target
	}
	return path
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

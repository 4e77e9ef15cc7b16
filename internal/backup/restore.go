package backup

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/store"
)

// Restored says what a restore did.
type Restored struct {
	Database string `json:"database"`
	// RewoundTo is the date of the rewind. For a backup taken in or after a recovery, it can be that recovery's.
	RewoundTo time.Time `json:"rewoundTo"`
	// Kept is where the database that was replaced now is, if there was one.
	Kept string `json:"kept,omitempty"`
}

// Restore replaces a database, which may be missing or damaged, with a copy of a backup. That copy is
// in recovery before it takes the database's name, so a crash at any point sends nothing twice.
func Restore(ctx context.Context, database, file string) (done Restored, err error) {
	done.Database = resolve(database)
	source, err := os.Stat(file)
	if err != nil {
		return done, fmt.Errorf("reading the backup: %w", err)
	}
	if current, err := os.Stat(done.Database); err == nil && os.SameFile(source, current) {
		return done, errors.New("that file is the database itself; if another tool put it back, run `pixonce recover`")
	}
	if err := os.MkdirAll(filepath.Dir(done.Database), 0o700); err != nil {
		return done, err
	}
	lock := flock.New(done.Database + lockSuffix)
	if held, err := lock.TryLock(); err != nil {
		return done, err
	} else if !held {
		return done, fmt.Errorf("%s is in use; stop the server, and any other pixonce command, before a restore", database)
	}
	defer lock.Close()

	draft, discard, err := newDraft(done.Database)
	if err != nil {
		return done, err
	}
	defer discard()
	if err := copyWithJournal(resolve(file), draft); err != nil {
		return done, fmt.Errorf("reading the backup: %w", err)
	}
	if done.RewoundTo, err = prepare(ctx, draft, filepath.Base(file)); err != nil {
		return done, fmt.Errorf("%s cannot be restored, and nothing has changed: %w", file, err)
	}
	done.Kept, err = swap(draft, done.Database)
	return done, err
}

// copyWithJournal never opens the backup in SQLite, which would write to it. A database that was set
// aside after a crash has its last commits in its -wal file.
func copyWithJournal(from, to string) error {
	if err := copyFile(from, to); err != nil || !exists(from+"-wal") {
		return err
	}
	return copyFile(from+"-wal", to+"-wal")
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

// prepare checks a draft, puts it into recovery, and leaves all of it in one file on the disk.
func prepare(ctx context.Context, draft, name string) (rewoundTo time.Time, err error) {
	if err := checkPages(ctx, draft); err != nil {
		return rewoundTo, err
	}
	s, err := store.Open(ctx, draft, store.Options{MustExist: true})
	if err != nil {
		return rewoundTo, err
	}
	done, err := engine.Commit(ctx, s, core.Rules{}, rand.Uint64(), []core.Command{core.Recover{FromBackup: true}})
	if err == nil {
		rewoundTo = done.Changes.Gateway.RewoundTo.UTC()
		err = errors.Join(done.Refusals[0], access.New(s).Audit(ctx, access.Operator, "database.restore", name, ""))
	}
	if err := errors.Join(err, s.Close()); err != nil {
		return rewoundTo, err
	}
	// Closing moves the journal into the file, but is silent if it cannot, as on a full disk.
	err = withSQLite(draft, func(db *sql.DB) error {
		_, err := db.ExecContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)")
		return err
	})
	if err != nil {
		return rewoundTo, err
	}
	return rewoundTo, flush(draft)
}

// swap cannot move a database and its journals in one step, and the database without them is an older
// one, outside recovery. So the draft first takes a name that makes Hold refuse, and gives it up last.
func swap(draft, database string) (kept string, err error) {
	waiting := database + restoringSuffix
	// The waiting file's time names what is kept. Going on with that of an interrupted restore brings
	// the old database and its journals together again.
	if earlier, err := os.Stat(waiting); err == nil {
		if err := os.Chtimes(draft, time.Time{}, earlier.ModTime()); err != nil {
			return "", err
		}
	}
	info, err := os.Stat(draft)
	if err != nil {
		return "", err
	}
	if err := errors.Join(os.Rename(draft, waiting), flushFolder(waiting)); err != nil {
		return "", err
	}
	kept = keptName(database, info.ModTime())
	for _, suffix := range []string{"", "-wal", "-shm", "-journal"} {
		if exists(database+suffix) && exists(kept+suffix) {
			return "", fmt.Errorf("%s is in the way; move it, and restore again", kept+suffix)
		}
		if err := os.Rename(database+suffix, kept+suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	if !exists(kept) {
		kept = ""
	}
	if err := flushFolder(database); err != nil {
		return "", err
	}
	return kept, errors.Join(os.Rename(waiting, database), flushFolder(database))
}

func keptName(database string, at time.Time) string {
	return database + "-replaced-" + at.UTC().Format("20060102T150405.000Z")
}

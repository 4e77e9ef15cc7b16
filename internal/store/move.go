package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/pixonce/pixonce/internal/core"
)

// Two live copies of one database could each pay what the other has cancelled. So the source is
// retired before the copy commits, by a row among its migrations, which no version of pixonce will open.
const (
	movingTo = "moving to "
	movedTo  = "moved to "
)

// retiredError holds that row.
type retiredError string

func retirement(migration string) error {
	if strings.HasPrefix(migration, movingTo) || strings.HasPrefix(migration, movedTo) {
		return retiredError(migration)
	}
	return nil
}

func (e retiredError) Error() string {
	if place, unfinished := strings.CutPrefix(string(e), movingTo); unfinished {
		return "the move of this database to " + place + " was cut short; run the same `pixonce move` again"
	}
	return "this database was " + string(e) + "; set `database` to that URL"
}

// Moved is what Move did.
type Moved struct {
	// To names the destination, with no credentials.
	To string `json:"to"`
	// Tables is empty if an earlier run had already made the copy.
	Tables []MovedTable `json:"tables"`
}

// MovedTable is a table that was copied, and read back equal.
type MovedTable struct {
	Name string `json:"name"`
	Rows int64  `json:"rows"`
}

// Move copies a SQLite database that nothing has open into an empty PostgreSQL schema, in one
// transaction, and retires it. If it fails, the same call can be made again. progress is told how
// many rows of a table have been copied so far.
func Move(ctx context.Context, path, destination string, progress func(MovedTable)) (moved Moved, err error) {
	if IsPostgres(path) || !IsPostgres(destination) {
		return moved, errors.New("a move goes from a SQLite file to a postgres:// URL")
	}
	config, schema, err := parsePostgresURL(destination)
	if err != nil {
		return moved, err
	}
	moved = Moved{To: fmt.Sprintf("PostgreSQL at %s:%d, database %s, schema %s", config.Host, config.Port, config.Database, schema), Tables: []MovedTable{}}

	source, err := seize(ctx, path)
	if err != nil {
		return moved, err
	}
	defer source.Close()
	err = source.prepare(ctx, Options{MustExist: true})
	resumed := errors.Is(err, retiredError(movingTo+moved.To))
	if err != nil && !resumed {
		return moved, err
	}
	began := time.Now()
	target, err := openPostgres(ctx, destination, Options{})
	if err != nil {
		return moved, err
	}
	defer target.Close()
	target.clock = time.Now

	err = target.dialect.alter(ctx, func(ctx context.Context, tx *sql.Tx) error {
		if empty, err := checkDestination(ctx, source, tx, resumed); err != nil || !empty {
			return err
		}
		if err := target.migrate(ctx, tx); err != nil {
			return err
		}
		if moved.Tables, err = copyTables(ctx, source.reads, tx, progress); err != nil {
			return err
		}
		if err := source.vouchFor(ctx, tx, began); err != nil {
			return err
		}
		return source.retire(ctx, movingTo+moved.To)
	})
	if err != nil {
		return moved, err
	}
	return moved, source.retire(context.WithoutCancel(ctx), movedTo+moved.To)
}

// vouchFor keeps a move from being a sign of a rewind in the copy. A sign that the source has is passed on.
func (s *Store) vouchFor(ctx context.Context, copied *sql.Tx, began time.Time) error {
	gateway, err := s.Gateway(ctx)
	if err != nil {
		return err
	}
	file := s.dialect.(*sqliteDialect)
	switch mark := file.mark.read(); {
	case gateway.Replaces(mark) && mark.Guarded:
		// A backup's rewind is dated at its served_at.
		_, err = copied.ExecContext(ctx, "UPDATE gateway SET place = $1, served_at = $2", core.PlaceOfBackup, int64(mark.HistoryFrom))
	case gateway.Lacks(mark) && !gateway.Replaces(mark):
		err = MarkAsBackup(ctx, copied)
	default:
		_, err = copied.ExecContext(ctx, "UPDATE gateway SET place = '' WHERE place = $1", file.file)
	}
	if err != nil {
		return err
	}
	return excuse(ctx, copied, time.Since(began))
}

// seize opens a SQLite database on one connection, which shuts out all others until it closes. Even
// an idle connection holds a lock on the file, so a server that is running is always noticed.
func seize(ctx context.Context, path string) (*Store, error) {
	path, err := filepath.Abs(path)
	if err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		return nil, fmt.Errorf("opening the database: %w", err)
	}
	db, err := sql.Open("sqlite", SQLiteURI(path)+
		"?_txlock=exclusive&_pragma=locking_mode(EXCLUSIVE)&_pragma=synchronous(FULL)&_pragma=fullfsync(1)")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	tx, err := db.BeginTx(ctx, nil)
	if err == nil {
		err = tx.Commit()
	} else if sqliteCode(err) == sqlite3.SQLITE_BUSY {
		err = errors.New("the database is in use; stop every pixonce that has it open, and move it then")
	}
	d := &sqliteDialect{writer: db}
	if err == nil {
		err = d.locate(path)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &Store{dialect: d, reads: db, clock: time.Now}, nil
}

// checkDestination passes an empty schema, and the copy that a run which was cut short had committed.
func checkDestination(ctx context.Context, source *Store, tx *sql.Tx, resumed bool) (empty bool, err error) {
	err = tx.QueryRowContext(ctx, "SELECT NOT EXISTS (SELECT FROM pg_class WHERE relnamespace = current_schema()::regnamespace)").Scan(&empty)
	if err != nil || empty {
		return empty, err
	}
	if resumed {
		ours, err := source.Gateway(ctx)
		if err != nil {
			return false, err
		}
		if theirs, err := gatewayOf(ctx, tx); err == nil && theirs.FeedKey == ours.FeedKey {
			return false, nil
		}
	}
	return false, errors.New("the PostgreSQL schema already has tables; name another with ?schema= in the URL, or drop it if it holds nothing of value")
}

func (s *Store) retire(ctx context.Context, mark string) error {
	return s.dialect.write(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, "DELETE FROM migrations WHERE name LIKE $1", movingTo+"%"); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, "INSERT INTO migrations (name) VALUES ($1)", mark)
		return err
	})
}

package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/pixonce/pixonce/internal/core"
)

// Both databases run the same migrations, in order of name. A released one never changes.
//
//go:embed migrations/*.sql
var migrations embed.FS

var migrationFiles, _ = fs.Glob(migrations, "migrations/*.sql") // the pattern is valid

// prepare brings the schema up to date, and reads the secrets.
func (s *Store) prepare(ctx context.Context, options Options) error {
	// An up-to-date database is opened without the writer lock, and even when it takes no writes.
	pending, err := pendingMigrations(ctx, s.reads)
	_, retired := errors.AsType[retiredError](err)
	switch {
	case retired || errors.Is(err, errNewerSchema):
		return err
	case err != nil && (options.MustExist || options.ReadOnly):
		return fmt.Errorf("this is not a pixonce database: %w", err)
	case options.ReadOnly || options.Older == KeepOlder:
		return s.reads.QueryRowContext(ctx, "SELECT secret FROM gateway").Scan((*secret)(&s.secret))
	case len(pending) > 0 && options.Older == RefuseOlder:
		return ErrOlderFormat
	case err != nil || len(pending) > 0:
		if err := s.upgrade(ctx); err != nil {
			return fmt.Errorf("migrating the database: %w", err)
		}
	}
	gateway, err := s.Gateway(ctx)
	s.secret, s.feedKey = gateway.Secret, gateway.FeedKey
	if err == nil && options.IDSecret != nil && *options.IDSecret != s.secret {
		s.secret = *options.IDSecret
		err = s.dialect.alter(ctx, s.replaceSecret)
	}
	return err
}

func (s *Store) upgrade(ctx context.Context) error {
	// Format 1 did not mark its backups. This is the last moment at which one can be told from a database.
	bareCopy := s.dialect.isBareCopy(ctx, s.reads)
	return s.dialect.alter(ctx, func(ctx context.Context, tx *sql.Tx) error {
		if err := s.migrate(ctx, tx); err != nil || !bareCopy {
			return err
		}
		return MarkAsBackup(ctx, tx)
	})
}

// MarkAsBackup makes a copy of a database enter recovery wherever it is opened.
func MarkAsBackup(ctx context.Context, tx *sql.Tx) error {
	_, err := tx.ExecContext(ctx, "UPDATE gateway SET place = $1", core.PlaceOfBackup)
	return err
}

// ErrOtherSecret refuses a config under which a repeated id would get a new provider key, and be paid again.
var ErrOtherSecret = errors.New("id_secret is not the one that this database's operations were made with; " +
	"set it to what `pixonce id-secret` prints")

func (s *Store) replaceSecret(ctx context.Context, tx *sql.Tx) error {
	err := touchedOne(tx.ExecContext(ctx, "UPDATE gateway SET secret = $1, commits = commits + 1 WHERE last_operation = 0 OR secret = $1", s.secret[:]))
	if errors.Is(err, ErrOvertaken) {
		return ErrOtherSecret
	}
	return err
}

var errNewerSchema = errors.New("the database was made by a newer pixonce; upgrade this one")

func pendingMigrations(ctx context.Context, from querier) ([]string, error) {
	pending := slices.Clone(migrationFiles)
	var name string
	var unknown bool
	var retired error
	applied := read{targets: []any{&name}, keep: func() {
		before := len(pending)
		pending = slices.DeleteFunc(pending, func(file string) bool { return file == "migrations/"+name })
		unknown = unknown || len(pending) == before
		retired = cmp.Or(retired, retirement(name))
	}}
	if err := applied.collect(from.QueryContext(ctx, "SELECT name FROM migrations")); err != nil {
		return nil, err
	}
	if unknown {
		return nil, cmp.Or(retired, errNewerSchema)
	}
	return pending, nil
}

// migrate runs in one transaction under the writer lock, so nodes that start together migrate once.
func (s *Store) migrate(ctx context.Context, tx *sql.Tx) error {
	began := s.clock()
	if _, err := tx.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS migrations (name TEXT NOT NULL PRIMARY KEY)"); err != nil {
		return err
	}
	pending, err := pendingMigrations(ctx, tx)
	if err != nil {
		return err
	}
	for _, file := range pending {
		script, err := migrations.ReadFile(file)
		if err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, s.dialect.schema().Replace(string(script))); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		if _, err := tx.ExecContext(ctx, "INSERT INTO migrations (name) VALUES ($1)", strings.TrimPrefix(file, "migrations/")); err != nil {
			return err
		}
	}
	if len(pending) == len(migrationFiles) {
		return seedGateway(ctx, tx, core.TimeOf(began))
	}
	return excuse(ctx, tx, s.clock().Sub(began))
}

// excuse keeps the time that some work has taken from counting as downtime. It counts as a commit, so that
// running nodes forget the rows that they hold.
func excuse(ctx context.Context, tx *sql.Tx, took time.Duration) error {
	_, err := tx.ExecContext(ctx, "UPDATE gateway SET commits = commits + 1, excused = excused + $1", took.Microseconds())
	return err
}

func seedGateway(ctx context.Context, tx *sql.Tx, now core.Time) error {
	gateway := core.Gateway{Secret: core.PublicSecret(), Service: core.Service{CreatedAt: now, ServedAt: now}}
	rand.Read(gateway.FeedKey[:])
	row := gateways.fields(nil, &gateway)
	insert := fmt.Sprintf("INSERT INTO gateway (%s) VALUES (%s)", strings.Join(row.names(), ", "), placeholders(len(row))) //nolint:gosec // the names are our own
	_, err := tx.ExecContext(ctx, insert, row.values(nil)...)
	return err
}

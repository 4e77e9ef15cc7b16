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

	"github.com/pixonce/pixonce/internal/core"
)

// Both databases run the same migrations, in order of name. A released one never changes.
//
//go:embed migrations/*.sql
var migrations embed.FS

// prepare brings the schema up to date, and reads the secret.
func (s *Store) prepare(ctx context.Context, options Options) error {
	// An up-to-date database is opened without the writer lock, and even when it takes no writes.
	pending, err := pendingMigrations(ctx, s.reads)
	_, retired := errors.AsType[retiredError](err)
	switch {
	case retired || errors.Is(err, errNewerSchema):
		return err
	case err != nil && (options.MustExist || options.ReadOnly):
		return fmt.Errorf("this is not a pixonce database: %w", err)
	case len(pending) > 0 && options.ReadOnly:
		return errors.New("the database is from an older pixonce; run `pixonce serve` once to migrate it")
	case err != nil || len(pending) > 0:
		if err := s.dialect.alter(ctx, s.migrate); err != nil {
			return fmt.Errorf("migrating the database: %w", err)
		}
	}
	gateway, err := s.Gateway(ctx)
	s.secret = gateway.Secret
	return err
}

var errNewerSchema = errors.New("the database was made by a newer pixonce; upgrade this one")

func pendingMigrations(ctx context.Context, from querier) ([]string, error) {
	pending, err := fs.Glob(migrations, "migrations/*.sql")
	if err != nil {
		return nil, err
	}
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
	return seedGateway(ctx, tx)
}

// seedGateway counts a later migration as a commit, so that running nodes forget the rows that they hold.
func seedGateway(ctx context.Context, tx *sql.Tx) error {
	var gateway core.Gateway
	rand.Read(gateway.Secret[:])
	row := gateways.fields(nil, &gateway)
	insert := fmt.Sprintf("INSERT INTO gateway (%s) VALUES (%s) ON CONFLICT (id) DO UPDATE SET commits = gateway.commits + 1", //nolint:gosec // the names are our own
		strings.Join(row.names(), ", "), placeholders(len(row)))
	_, err := tx.ExecContext(ctx, insert, row.values(nil)...)
	return err
}

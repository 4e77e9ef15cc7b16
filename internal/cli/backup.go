package cli

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/backup"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/inside"
	"github.com/pixonce/pixonce/internal/store"
)

func backupCommand(a *app) *cobra.Command {
	return a.withDatabaseFlag(&cobra.Command{
		Use:     "backup FILE",
		Short:   "Copy the SQLite database, even while it serves",
		Long:    "Write a consistent, checked copy of the SQLite database to a new file that only you can read. It never overwrites.",
		Example: `  pixonce backup "/backups/pixonce-$(date -u +%Y%m%dT%H%M).db"`,
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			database, err := a.sqlitePath("backup is for SQLite; back PostgreSQL up with pg_dump, or with base backups and WAL archiving")
			if err != nil {
				return err
			}
			run := a.onAnyFormat(func(ctx context.Context, gateway *pixonce.Gateway, _ []string) error {
				// A sign of a rewind is recorded first, since the copy's own mark would hide it. Nothing else is written.
				// When the disk is full, a backup without that record beats none.
				if err := inside.Of(gateway).Engine.Do(ctx, core.Heartbeat{MaxAge: math.MaxInt64}); err != nil && ctx.Err() != nil {
					return err
				}
				return a.backUp(ctx, inside.Of(gateway).Keys, database, args[0])
			}, func(ctx context.Context, older *store.Store, _ []string) error {
				return a.backUp(ctx, access.New(older), database, args[0])
			})
			// It can freeze with a snapshot open at any point, and not only while it copies.
			return backup.AsLongReader(database, func() error { return run(command, args) })
		},
	})
}

func (a *app) backUp(ctx context.Context, keys *access.Keyring, database, file string) error {
	if err := backup.Copy(ctx, database, file); err != nil {
		return err
	}
	written, err := os.Stat(file)
	if err != nil {
		return err
	}
	return errors.Join(
		a.print(map[string]any{"file": file, "bytes": written.Size()}, "Wrote and checked %s (%d bytes).", file, written.Size()),
		keys.Audit(ctx, access.Operator, "database.backup", filepath.Base(file), ""))
}

func (a *app) sqlitePath(onPostgres string) (string, error) {
	config, err := a.databaseConfig()
	if err == nil && store.IsPostgres(config.Database) {
		err = errors.New(onPostgres)
	}
	return config.Database, err
}

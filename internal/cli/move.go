package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/backup"
	"github.com/pixonce/pixonce/internal/store"
)

func moveCommand(a *app) *cobra.Command {
	var to string
	command := a.withDatabaseFlag(&cobra.Command{
		Use:   "move --to URL",
		Short: "Move the SQLite database into PostgreSQL",
		Long: `Move the SQLite database, whole, into an empty PostgreSQL schema. Stop the server first.
Ids, API keys and cursors stay valid. The SQLite file keeps its rows, and never serves again.
If a move is interrupted, run the same command again.`,
		Example: `  PGPASSWORD=… pixonce move --to "postgres://pixonce@db.internal/shop?sslmode=verify-full"`,
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if !store.IsPostgres(to) {
				return usagef("--to must be a postgres:// URL")
			}
			database, err := a.sqlitePath("the database is on PostgreSQL already; name the SQLite file to move with --database")
			if err != nil {
				return err
			}
			hold, err := backup.Hold(database)
			if err != nil {
				return err
			}
			defer hold.Close()
			moved, err := store.Move(command.Context(), database, to, a.moveProgress())
			if err != nil {
				return err
			}
			return errors.Join(
				a.print(moved, "%sMoved %s to %s.\nSet `database` in the config to that URL, and start the server.", movedTables(moved), database, moved.To),
				auditMove(command.Context(), database, to, moved))
		},
	})
	command.Flags().StringVar(&to, "to", "", "the postgres:// `URL` to move to")
	require(command, "to")
	return command
}

// auditMove writes to the copy, since the source never opens again.
func auditMove(ctx context.Context, from, to string, moved store.Moved) error {
	database, err := store.Open(ctx, to, store.Options{MustExist: true})
	if err != nil {
		return fmt.Errorf("the move is done, but is not in the audit log: %w", err)
	}
	return errors.Join(access.New(database).Audit(ctx, access.Operator, "database.move", filepath.Base(from), "to "+moved.To), database.Close())
}

func (a *app) moveProgress() func(store.MovedTable) {
	const every = 5 * time.Second
	told := time.Now()
	return func(table store.MovedTable) {
		if time.Since(told) >= every {
			told = time.Now()
			a.tell("Copying %s: %d rows so far\n", table.Name, table.Rows)
		}
	}
}

func movedTables(moved store.Moved) string {
	if len(moved.Tables) == 0 {
		return "An earlier run had made the copy.\n"
	}
	lines := []string{"TABLE\tROWS COPIED AND CHECKED"}
	for _, table := range moved.Tables {
		lines = append(lines, fmt.Sprint(table.Name, "\t", table.Rows))
	}
	return aligned(lines)
}

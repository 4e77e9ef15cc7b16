package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce/internal/backup"
)

func restoreCommand(a *app) *cobra.Command {
	return a.withDatabaseFlag(&cobra.Command{
		Use:   "restore FILE",
		Short: "Bring a SQLite backup back, into recovery",
		Long: `Bring a SQLite backup back, into recovery. Stop the server first.
The database may be missing or damaged. What is replaced is kept under another name, and FILE is not changed.`,
		Example: `  pixonce restore /backups/pixonce-20270104T0300.db`,
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			database, err := a.sqlitePath("restore is for SQLite; stop every node, bring PostgreSQL back with pg_restore or point-in-time recovery, " +
				"and run `pixonce recover`")
			if err != nil {
				return err
			}
			done, err := backup.Restore(command.Context(), database, args[0])
			if err != nil {
				return err
			}
			text := fmt.Sprintf("Restored %s from %s. It is in recovery, and may lack what happened after %s.\n",
				done.Database, args[0], done.RewoundTo.Format(time.RFC3339))
			text += stopTheOriginal
			if done.Kept != "" {
				text += fmt.Sprintf("What it replaced is kept as %s.\n", done.Kept)
			}
			return a.print(done, "%s%s", text, recoverySteps)
		},
	})
}

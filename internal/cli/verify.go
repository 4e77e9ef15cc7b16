package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce/internal/backup"
	"github.com/pixonce/pixonce/internal/store"
)

func verifyCommand(a *app) *cobra.Command {
	return a.withDatabaseFlag(&cobra.Command{
		Use:   "verify",
		Short: "Check the books' invariants, read-only; exit 1 if one is broken",
		Example: `  pixonce verify
  pixonce verify --database /backups/pixonce-20270104T0300.db`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			config, err := a.databaseConfig()
			if err != nil {
				return err
			}
			var verdict store.Verdict
			check := func(database *store.Store) (err error) {
				if verdict, err = database.Verify(command.Context()); err != nil {
					return fmt.Errorf("the check could not finish: %w", err)
				}
				return nil
			}
			err = backup.AsLongReader(config.Database, func() error {
				return a.withStore(command.Context(), store.Options{ReadOnly: true}, check)
			})
			if err != nil {
				return err
			}
			return a.printVerdict(verdict)
		},
	})
}

func (a *app) printVerdict(verdict store.Verdict) error {
	sound := len(verdict.Violations) == 0
	text := fmt.Sprintf("Checked %d operations, %d movements and %d events.\n", verdict.Operations, verdict.Movements, verdict.Events)
	for _, violation := range verdict.Violations {
		text += fmt.Sprintf("Invariant %d is broken: %s\n", violation.Invariant, violation.Message)
	}
	if sound {
		text += "Every invariant holds."
	}
	result := struct {
		OK bool `json:"ok"`
		store.Verdict
	}{sound, verdict}
	if err := a.print(result, "%s", text); err != nil || sound {
		return err
	}
	return errFound
}

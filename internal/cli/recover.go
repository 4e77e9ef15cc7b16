package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce"
)

const recoverySteps = `Nothing is sent until you resume. Next:
  1. Start the gateway. It looks up each open operation, and books what the provider did.
  2. Have your backend go through each operation that was open at the backup or written since, in order.
     It cancels those that it was told were FAILED or CANCELLED, and repeats all the others.
     Give again each batch that was running at the backup or paid since.
  3. Run "pixonce reconcile", with --from the day of the backup.
  4. Redo what admins did since: revoked keys work again, and resolved cases are open again.
  5. Run "pixonce resume".`

func recoverCommand(a *app) *cobra.Command {
	return a.withDatabaseFlag(&cobra.Command{
		Use:   "recover",
		Short: "Put a database that another tool restored into recovery",
		Long:  "Put a database that another tool restored into recovery. Run it before any gateway starts on that database.",
		Example: `  pg_restore --dbname pixonce pixonce.dump
  pixonce recover`,
		Args: cobra.NoArgs,
		RunE: a.onDatabase(func(ctx context.Context, gateway *pixonce.Gateway, _ []string) error {
			if err := gateway.Recover(ctx); err != nil {
				return err
			}
			return a.print(map[string]bool{"recovering": true}, "The database is in recovery. %s", recoverySteps)
		}),
	})
}

package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/inside"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
)

const recoverySteps = `No payout is sent until you resume. Next:
  1. Start the gateway, if it is not running.
  2. Have your backend go through each operation that was open at that time or written since, in order.
     It cancels those that it was told were FAILED or CANCELLED, and repeats all the others.
     Give again each batch that was running at that time or paid since.
  3. Redo what admins did since: revoked API keys work again, and resolved cases are open again.
  4. Run "pixonce resume". It compares the books with each provider, and shows what will be sent.`

func recoverCommand(a *app) *cobra.Command {
	var asOf time.Time
	command := &cobra.Command{
		Use:   "recover",
		Short: "Put a database that another tool restored into recovery",
		Long: `Put a database that another tool restored into recovery, and declare that it is the one to go on with.
It works beside a running gateway or with none. --as-of can move the date of the rewind back, and never forward.
A new database that replaces a lost one needs --as-of: the day on which the lost one was created.`,
		Example: `  pg_restore --dbname pixonce pixonce.dump
  pixonce recover
  pixonce recover --as-of 2027-01-04T03:00:00-03:00`,
		Args: cobra.NoArgs,
	}
	command.RunE = a.onAnyFormat(func(ctx context.Context, gateway *pixonce.Gateway, _ []string) (err error) {
		if command.Flags().Changed("as-of") {
			err = gateway.RecoverAsOf(ctx, asOf)
		} else {
			err = recoverUndated(ctx, gateway)
		}
		if payment.CodeOf(err) == payment.InvalidRequest {
			return usageError{err}
		} else if err != nil {
			return err
		}
		state, err := inside.Of(gateway).Engine.Store().Gateway(ctx)
		if err != nil {
			return err
		}
		rewoundTo := state.RewoundTo.UTC()
		return a.print(map[string]any{"recovering": true, "rewoundTo": rewoundTo},
			"The database is in recovery. It may lack what happened after %s.\n%s", rewoundTo.Format(time.RFC3339), recoverySteps)
	}, pauseUntilMigrated)
	command.Flags().Var(boundFlag{&asOf, 0}, "as-of", "date the rewind at this RFC 3339 time, or at the start of this day in Brasília")
	return a.withDatabaseFlag(command)
}

func recoverUndated(ctx context.Context, gateway *pixonce.Gateway) error {
	if err := inside.Of(gateway).Engine.Do(ctx, core.Recover{RefuseIfNew: true}); err != nil {
		return err
	}
	return audit(ctx, gateway, "database.recover", "", "")
}

// pauseUntilMigrated keeps a rewound database from paying between the start that migrates it and the next `recover`.
func pauseUntilMigrated(ctx context.Context, database *store.Store, _ []string) error {
	if err := pauseOlderFormat(ctx, database); err != nil {
		return err
	}
	return errors.New("the database is in an earlier version's format, so it is now paused, and not yet in recovery; " +
		"start this version (`pixonce serve`), and run `pixonce recover` again before you resume")
}

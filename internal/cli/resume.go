package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/pix"
)

func resumeCommand(a *app) *cobra.Command {
	var yes, dryRun bool
	command := &cobra.Command{
		Use:   "resume",
		Short: "End a pause or a recovery, after showing what will be sent",
		Example: `  pixonce resume
  pixonce resume --dry-run --json
  pixonce resume --yes`,
		Args: cobra.NoArgs,
		RunE: a.onDatabase(func(ctx context.Context, gateway *pixonce.Gateway, _ []string) error {
			backlog, err := gateway.Backlog(ctx)
			if err != nil {
				return err
			}
			result := struct {
				pixonce.Backlog
				Resumed bool `json:"resumed"`
			}{Backlog: backlog}
			if !backlog.Paused && !backlog.Recovering {
				return a.print(result, "The gateway is neither paused nor in recovery.")
			}
			a.tell("%s", describeBacklog(backlog))
			if dryRun {
				return a.print(result, "Nothing was changed.")
			}
			if err := a.confirm(ctx, yes, "Resume sending?"); err != nil {
				return err
			}
			if err := gateway.Resume(ctx, backlog); err != nil {
				return err
			}
			result.Resumed = true
			return a.print(result, "Resumed.")
		}),
	}
	command.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask; required off a terminal")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "show what would be sent, and change nothing")
	return a.withDatabaseFlag(command)
}

func describeBacklog(backlog pixonce.Backlog) string {
	text := "The gateway is paused.\n"
	if backlog.Recovering {
		text = fmt.Sprintf("The gateway is in recovery: it has lost what happened after %s.\n"+
			"Resume only once your backend has cancelled or repeated each operation that was open then, or written since.\n",
			backlog.RewoundTo.Format(time.RFC3339))
	}
	text += fmt.Sprintf("Withdrawals and refunds about to be sent: %d, for %s in all.\n", backlog.Count, backlog.Total)
	if backlog.Count == 0 {
		return text
	} else if backlog.Recovering {
		text += "Each is looked up first, and sent only if the provider has no record of it.\n"
	}
	lines := []string{"  ID\tKIND\tAMOUNT\tTO\tCREATED"}
	for _, op := range backlog.Sample {
		to := "the payer of " + string(op.OriginalEndToEndID)
		if op.PixKey != "" {
			to = pix.Key{Type: op.PixKeyType, Value: op.PixKey}.Masked()
		}
		lines = append(lines, fmt.Sprintf("  %s\t%s\t%s\t%s\t%s", op.ExternalID, op.Kind, op.Amount, to, op.CreatedAt.Format(time.RFC3339)))
	}
	return text + aligned(lines) + andMore(backlog.Count-len(backlog.Sample))
}

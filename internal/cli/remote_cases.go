package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce/client"
	"github.com/pixonce/pixonce/payment"
)

func casesCommand(a *app) *cobra.Command {
	var resolved bool
	command := &cobra.Command{
		Use:   "cases [CASE]",
		Short: "List what a person should look at, or show one case",
		Long:  "List the open cases, oldest first. Given a case's id, show it with its advice, and for an admin's key its evidence.",
		Example: `  pixonce cases
  pixonce cases 5d0f5c0e-8d2b-8a41-b1c7-2f6a9e3d4b10
  pixonce cases --resolved --limit 10`,
		Args: cobra.MaximumNArgs(1),
	}
	command.Flags().BoolVar(&resolved, "resolved", false, "list resolved cases, newest first")
	rows := listingFlags(command)
	command.AddCommand(casesResolveCommand(a))
	return a.overAPI(command, func(ctx context.Context, gateway *client.Client, args []string) error {
		if len(args) == 1 {
			found, err := gateway.Case(ctx, args[0])
			if err != nil {
				return err
			}
			return a.present(found, describeCase(found))
		}
		read, none := gateway.Cases, "No case is open."
		if resolved {
			read, none = gateway.ResolvedCases, "No case has been resolved."
		}
		page, err := collect(ctx, *rows, read)
		if err != nil {
			return err
		}
		return a.present(page, tabulate(page, none, "CASE\tTYPE\tAMOUNT\tABOUT\tOPENED", func(c payment.Case) string {
			subject, amount := concerning(c.Operation, c.Movement)
			return cellsOf(c.ID, c.Type, amount, subject, c.OpenedAt)
		}))
	})
}

func describeCase(c payment.Case) string {
	var f facts
	f.add("Case", c.ID)
	f.add("Type", c.Type)
	f.add("Opened", c.OpenedAt)
	f.add("Provider", c.Provider)
	if op := c.Operation; op != nil {
		f.add("Operation", fmt.Sprintf("%s, %s of %s, %s", op.ExternalID, op.Kind, op.Amount, standing(*op)))
	}
	if m := c.Movement; m != nil {
		f.add("Movement", fmt.Sprintf("%s, %s %s, booked to %s", m.EndToEndID, m.Amount, m.Direction, m.Wallet))
		if m.Unconfirmed {
			f.add("Unconfirmed", "only a webhook has announced this Pix")
		}
	}
	f.add("Related case", c.RelatedCase)
	if c.Amount != 0 {
		f.add("Amount", c.Amount)
	}
	f.add("Evidence", c.Evidence)
	if r := c.Resolution; r != nil {
		f.add("Resolved", r.At)
		f.add("Decision", strings.TrimSpace(fmt.Sprintf("%s %s%s", r.Action, r.Wallet, r.EndToEndID)))
		f.add("By", r.By)
		f.add("Reason", r.Reason)
	} else {
		f.add("Advice", c.Advice)
		f.add("Actions", strings.Trim(fmt.Sprint(c.Actions), "[]"))
	}
	return aligned(f)
}

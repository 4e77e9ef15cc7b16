package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce/client"
	"github.com/pixonce/pixonce/internal/lease"
	"github.com/pixonce/pixonce/payment"
)

// longPoll is below the idle timeout of common proxies.
const longPoll = 20 * time.Second

func getCommand(a *app) *cobra.Command {
	var wait time.Duration
	command := &cobra.Command{
		Use:   "get ID",
		Short: "Show an operation and its timeline",
		Example: `  pixonce get payout-2027-001
  pixonce get order-1042 --wait 5m --json`,
		Args: cobra.ExactArgs(1),
	}
	command.Flags().DurationVar(&wait, "wait", 0, "how long to wait for it to leave PENDING")
	return a.overAPI(command, func(ctx context.Context, gateway *client.Client, args []string) error {
		op, err := gateway.Operation(ctx, args[0], 0)
		if err != nil {
			return err
		}
		op = settled(ctx, gateway, op, wait)
		steps, err := collect(ctx, listing{limit: math.MaxInt}, func(ctx context.Context, paging payment.Paging) (payment.Page[payment.Step], error) {
			return gateway.Timeline(ctx, args[0], paging)
		})
		if err != nil {
			return err
		}
		timeline := tabulate(steps, "Nothing has been sent or observed.", "TIME\tSOURCE\tSTEP\tDETAIL", func(step payment.Step) string {
			return cellsOf(step.At, step.Source, strings.ReplaceAll(string(step.Type), "_", " "), strings.TrimSpace(step.Code+" "+step.Detail))
		})
		return a.present(struct {
			payment.Operation
			Timeline []payment.Step `json:"timeline"`
		}{op, steps.Data}, a.describeCharge(op)+describeOperation(op)+"\n"+timeline)
	})
}

func listCommand(a *app) *cobra.Command {
	var filter payment.Filter
	command := &cobra.Command{
		Use:   "list",
		Short: "List operations, newest first",
		Example: `  pixonce list --status PENDING
  pixonce list --wallet ana --kind withdrawal --from 2027-01-01 --to 2027-01-31`,
		Args: cobra.NoArgs,
	}
	choice(command, (*string)(&filter.Kind), "kind", "only this kind", "withdrawal", "deposit", "refund", "transfer")
	choice(command, (*string)(&filter.Status), "status", "only this status", "PENDING", "SUCCEEDED", "FAILED", "CANCELLED", "EXPIRED")
	choice(command, (*string)(&filter.Stage), "stage", "only those pending at this stage",
		"queued", "approval", "sending", "processing", "unknown", "review")
	command.Flags().StringVar(&filter.Wallet, "wallet", "", "only those with this `WALLET` on either side")
	command.Flags().StringVar(&filter.Provider, "provider", "", "only those at the provider with this `NAME`")
	command.Flags().StringVar(&filter.Batch, "batch", "", "only those of the batch with this `NAME`")
	command.Flags().Var(boundFlag{&filter.From, 0}, "from", "only those created from this day in Brasília, or RFC 3339 time")
	command.Flags().Var(boundFlag{&filter.To, 1}, "to", "only those created up to the end of this day, or before this time")
	rows := listingFlags(command)
	return a.overAPI(command, func(ctx context.Context, gateway *client.Client, _ []string) error {
		page, err := collect(ctx, *rows, func(ctx context.Context, paging payment.Paging) (payment.Page[payment.Operation], error) {
			return gateway.Operations(ctx, filter, paging)
		})
		if err != nil {
			return err
		}
		return a.present(page, tabulate(page, "No operation matches.", "ID\tKIND\tSTATUS\tAMOUNT\tWALLET\tCREATED", func(op payment.Operation) string {
			wallet := cmp.Or(op.Wallet, "-")
			if op.Kind == payment.Transfer {
				wallet = op.From + " to " + op.To
			}
			return cellsOf(op.ExternalID, cmp.Or(op.Kind, "-"), standing(op), op.Amount, wallet, op.CreatedAt)
		}))
	})
}

func walletCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "wallet ID",
		Short: "Show a wallet's balance and its statement, newest first",
		Example: `  pixonce wallet ana
  pixonce wallet @suspense --limit 10`,
		Args: cobra.ExactArgs(1),
	}
	rows := listingFlags(command)
	return a.overAPI(command, func(ctx context.Context, gateway *client.Client, args []string) error {
		wallet, err := gateway.Wallet(ctx, args[0])
		if err != nil {
			return err
		}
		entries, err := collect(ctx, *rows, func(ctx context.Context, paging payment.Paging) (payment.Page[payment.Entry], error) {
			return gateway.Entries(ctx, args[0], paging)
		})
		if err != nil {
			return err
		}
		statement := tabulate(entries, "It has no entries.", "TIME\tAMOUNT\tBALANCE\tWITH\tFOR", func(e payment.Entry) string {
			return cellsOf(e.CreatedAt, e.Amount, e.Balance, e.Counterparty, cmp.Or(e.ExternalID, string(e.EndToEndID)))
		})
		return a.present(struct {
			payment.Wallet
			Entries payment.Page[payment.Entry] `json:"entries"`
		}{wallet, entries}, fmt.Sprintf("%s has %s available and %s held.\n\n%s", inert(wallet.ID), wallet.Available, wallet.Held, statement))
	})
}

func eventsCommand(a *app) *cobra.Command {
	var follow bool
	command := &cobra.Command{
		Use:   "events",
		Short: "List events, oldest first, or follow them",
		Long: `List events in the order of their commits, from the first or from --after.
--follow goes on until it is interrupted, through outages and restores; with --json it prints one event a line.`,
		Example: `  pixonce events --limit 20
  pixonce events --follow --json | jq .type`,
		Args: cobra.NoArgs,
	}
	command.Flags().BoolVarP(&follow, "follow", "f", false, "print them all, and then each new one")
	rows := listingFlags(command)
	command.MarkFlagsMutuallyExclusive("follow", "limit")
	return a.overAPI(command, func(ctx context.Context, gateway *client.Client, _ []string) error {
		if follow {
			return a.followEvents(ctx, gateway, rows.after)
		}
		page, err := collect(ctx, *rows, func(ctx context.Context, paging payment.Paging) (payment.Page[payment.Event], error) {
			return gateway.Events(ctx, paging, 0)
		})
		if err != nil {
			return err
		}
		return a.present(page, tabulate(page, "There is no event yet.", "TIME\tTYPE\tAMOUNT\tABOUT", eventLine))
	})
}

func eventLine(event payment.Event) string {
	subject, amount := concerning(event.Operation, event.Movement)
	if event.Case != nil {
		subject = fmt.Sprintf("%s, case %s", event.Case.Type, event.Case.ID)
	}
	// Padded, since lines that are followed cannot be aligned with those yet to come.
	return cellsOf(event.CreatedAt, fmt.Sprintf("%-20s", event.Type), fmt.Sprintf("%16s", amount), subject)
}

func (a *app) followEvents(ctx context.Context, gateway *client.Client, cursor string) error {
	for wait := time.Duration(0); ; wait = longPoll {
		page, err := gateway.Events(ctx, payment.Paging{After: cursor, Limit: payment.MaxPageSize}, wait)
		switch code := payment.CodeOf(err); {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // An interrupt is how following ends.
		case code == payment.CursorLost:
			fmt.Fprintln(a.stderr, "The gateway was restored. Reading again from the start; events that come again keep their ids.")
		case code == payment.Unavailable && wait > 0: // A first read that fails is more likely a wrong URL.
			fmt.Fprintf(a.stderr, "Trying again: %s\n", inert(err.Error()))
			page.Next = cursor
			lease.Sleep(ctx, time.Second)
		case err != nil:
			return err
		}
		for _, event := range page.Data {
			if err := a.present(event, aligned([]string{eventLine(event)})); err != nil {
				return err
			}
		}
		cursor = page.Next
	}
}

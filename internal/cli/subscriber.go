package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/inside"
	"github.com/pixonce/pixonce/payment"
)

func subscriberCommand(a *app) *cobra.Command {
	command := &cobra.Command{Use: "subscriber", Short: "See how pushed events are doing, and send failed ones again"}
	command.AddCommand(subscriberListCommand(a), subscriberFailuresCommand(a), subscriberResendCommand(a))
	return a.withDatabaseFlag(command)
}

func subscriberListCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "Show how far behind each subscriber is, in the order of the config",
		Args:  cobra.NoArgs,
		RunE: a.onSubscribers(func(ctx context.Context, gateway *pixonce.Gateway, _ []string) error {
			all, err := inside.Of(gateway).Pusher.Status(ctx)
			if err != nil {
				return err
			} else if len(all) == 0 {
				return a.print(all, "The config has no [[subscriber]].")
			}
			lines := []string{"NAME\tBACKLOG\tSINCE\tRETRYING\tGIVEN UP"}
			for _, s := range all {
				lines = append(lines, fmt.Sprintf("%s\t%d\t%s\t%d\t%d", s.Name, s.Backlog, timeOr(s.BacklogSince, "-"), s.Retrying, s.GivenUp))
			}
			return a.print(all, "%s", aligned(lines))
		}),
	}
}

func subscriberFailuresCommand(a *app) *cobra.Command {
	var paging payment.Paging
	command := &cobra.Command{
		Use:   "failures NAME",
		Short: "List the events that a subscriber has not accepted",
		Args:  cobra.ExactArgs(1),
		RunE: a.onSubscribers(func(ctx context.Context, gateway *pixonce.Gateway, args []string) error {
			page, err := inside.Of(gateway).Pusher.Failures(ctx, args[0], paging)
			if err != nil {
				return err
			} else if len(page.Data) == 0 {
				return a.print(page, "No event has failed.")
			}
			lines := []string{"EVENT\tATTEMPTS\tFIRST FAILED\tNEXT RETRY\tCAUSE"}
			for _, f := range page.Data {
				lines = append(lines, fmt.Sprintf("%s\t%d\t%s\t%s\t%s", f.EventID, f.Attempts, timeOr(f.FirstFailedAt, "-"), timeOr(f.RetryAt, "given up"), f.Cause))
			}
			if page.Next != "" {
				lines = append(lines, "There are more: add --after "+page.Next)
			}
			return a.print(page, "%s", aligned(lines))
		}),
	}
	command.Flags().StringVar(&paging.After, "after", "", "go on from this `CURSOR`")
	command.Flags().IntVar(&paging.Limit, "limit", payment.DefaultPageSize, "list at most `N` events")
	return command
}

func subscriberResendCommand(a *app) *cobra.Command {
	var eventID string
	command := &cobra.Command{
		Use:   "resend NAME",
		Short: "Have the running gateway send a subscriber's failed events again now",
		Args:  cobra.ExactArgs(1),
		RunE: a.onSubscribers(func(ctx context.Context, gateway *pixonce.Gateway, args []string) error {
			count, err := inside.Of(gateway).Pusher.Resend(ctx, args[0], eventID)
			if err != nil {
				return err
			}
			if err := audit(ctx, gateway, "subscriber.resend", args[0], cmp.Or(eventID, "all")); err != nil {
				return err
			}
			return a.print(map[string]int64{"count": count}, "Events to be sent again: %d.", count)
		}),
	}
	command.Flags().StringVar(&eventID, "event", "", "send only the event with this `ID`")
	return command
}

func timeOr(t time.Time, none string) string {
	if t.IsZero() {
		return none
	}
	return t.Format(time.RFC3339)
}

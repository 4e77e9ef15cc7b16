package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce/client"
	"github.com/pixonce/pixonce/payment"
)

func casesResolveCommand(a *app) *cobra.Command {
	var r payment.ResolveRequest
	var riskAccepted bool
	command := &cobra.Command{
		Use:   "resolve CASE --action ACTION --reason TEXT",
		Short: "Decide a case; needs an admin's key",
		Long: `Decide a case, with one of the actions that it lists. A case is resolved once, and the same command again changes
nothing. Money that a dismissed case left in suspense can still be assigned.

paid and not_paid are checked with the provider. If the payout may still be made, not_paid says why and asks again.`,
		Example: `  pixonce cases resolve CASE --action assign --wallet ana --reason "the buyer paid our key by hand"
  pixonce cases resolve CASE --action paid --end-to-end-id E12345678202701041200abcdefghijk --reason "on the statement"`,
		Args: cobra.ExactArgs(1),
	}
	choice(command, (*string)(&r.Action), "action", "the decision", "paid", "not_paid", "assign", "dismiss")
	command.Flags().StringVar(&r.Reason, "reason", "", "`TEXT` that says why, for the audit log")
	command.Flags().StringVar((*string)(&r.EndToEndID), "end-to-end-id", "", "with paid: the `PIX` on the provider's statement")
	command.Flags().StringVar(&r.Wallet, "wallet", "", "with assign: the `WALLET` that it belongs to, or @business")
	command.Flags().BoolVar(&riskAccepted, "may-still-pay", false, "with not_paid: accept a warning that it may be paid after all")
	require(command, "action", "reason")
	return a.overAPI(command, func(ctx context.Context, gateway *client.Client, args []string) error {
		if riskAccepted && r.Action != payment.NotPaid {
			return usagef("--may-still-pay goes only with --action not_paid")
		}
		resolved, replayed, err := gateway.Resolve(ctx, args[0], r)
		// A person may take minutes to answer, so the warning is fetched again. Only the one that they accepted is overridden.
		for accepted := ""; payment.NeedsMayStillPay(err) && !r.MayStillPay; {
			if r.MayStillPay = err.Error() == accepted; !r.MayStillPay {
				accepted = err.Error()
				if err := a.acceptRisk(ctx, accepted, riskAccepted); err != nil {
					return err
				}
			}
			resolved, replayed, err = gateway.Resolve(ctx, args[0], r)
		}
		if err != nil {
			return err
		}
		return a.presentDecision(resolved, replayed)
	})
}

// acceptRisk shows the gateway's warning, and gives an error unless the flag or the person accepts it.
func (a *app) acceptRisk(ctx context.Context, warning string, byFlag bool) error {
	if !byFlag && !isTerminal(a.stdin) {
		return payment.Errorf(payment.Conflict, "nothing was done: %s, by running this again with --may-still-pay", warning)
	}
	a.tell("Warning: %s.\n", inert(warning))
	return a.confirm(ctx, byFlag, "Declare it not paid all the same?")
}

func assignCommand(a *app) *cobra.Command {
	var r payment.AssignRequest
	command := &cobra.Command{
		Use:   "assign --end-to-end-id PIX --direction in|out --wallet WALLET --reason TEXT",
		Short: "Book money in suspense to a wallet; needs an admin's key",
		Long: "Book a Pix in @suspense to a wallet, whether its case is open, was dismissed or never existed.\n" +
			"`pixonce wallet @suspense` lists what has gone there. The same command again changes nothing.",
		Example: `  pixonce assign --end-to-end-id E12345678202701041200abcdefghijk --direction in --wallet ana --reason "she sent the receipt"`,
		Args:    cobra.NoArgs,
	}
	command.Flags().StringVar((*string)(&r.EndToEndID), "end-to-end-id", "", "the `PIX` that is in suspense")
	choice(command, (*string)(&r.Direction), "direction", "in credits the wallet, and out debits it", "in", "out")
	command.Flags().StringVar(&r.Wallet, "wallet", "", "the `WALLET` that it belongs to, or @business")
	command.Flags().StringVar(&r.Reason, "reason", "", "`TEXT` that says why, for the audit log")
	require(command, "end-to-end-id", "direction", "wallet", "reason")
	return a.overAPI(command, func(ctx context.Context, gateway *client.Client, _ []string) error {
		resolved, replayed, err := gateway.Assign(ctx, r)
		if err != nil {
			return err
		}
		return a.presentDecision(resolved, replayed)
	})
}

func (a *app) presentDecision(resolved payment.Case, replayed bool) error {
	if replayed {
		a.tell("This case was already resolved in this way, so nothing new was done.\n")
	}
	return a.present(resolved, describeCase(resolved))
}

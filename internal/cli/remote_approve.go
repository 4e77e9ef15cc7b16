package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce/client"
	"github.com/pixonce/pixonce/payment"
)

func approveCommand(a *app) *cobra.Command {
	var id string
	var request payment.ApproveRequest
	command := &cobra.Command{
		Use:   "approve --id ID --reason TEXT",
		Short: "Let a payout that waits for approval go on; needs an admin's key",
		Long: `Let a payout that waits for approval go on. It ends only the reason to wait that it shows.
To reject the payout, cancel it.`,
		Example: `  pixonce list --stage approval
  pixonce approve --id payout-2027-001 --reason "the seller is still owed it"`,
		Args: cobra.NoArgs,
	}
	command.Flags().StringVar(&id, "id", "", "the operation's `ID`")
	command.Flags().StringVar(&request.Reason, "reason", "", "`TEXT` that says why, for the audit log")
	require(command, "id", "reason")
	return a.overAPI(command, func(ctx context.Context, gateway *client.Client, _ []string) error {
		shown, err := gateway.Operation(ctx, id, 0)
		if err != nil {
			return err
		}
		// One that does not wait is sent all the same: only the gateway can tell a repeat from a mistake.
		if shown.Approval != nil {
			request.Shown = shown.Approval.Reason
			a.tell("Approving this payout:\n%s\n", describeOperation(shown))
		}
		approved, err := gateway.Approve(ctx, id, request)
		if err != nil {
			return err
		}
		return a.present(approved, "Approved by "+cellsOf(approved.ApprovedBy)+". It is now "+cellsOf(standing(approved))+".")
	})
}

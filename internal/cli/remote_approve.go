package cli

import (
	"context"
	"fmt"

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
		// The request goes even if nothing waits, since only the gateway can tell a repeat from a mistake.
		// It still names a reason, or it would approve an overdraft that came up after this read.
		request.Shown = payment.Unconfirmed
		if shown.Approval != nil {
			request.Shown = shown.Approval.Reason
			a.tell("Approving this payout:\n%s\n", describeOperation(shown))
		}
		approved, err := gateway.Approve(ctx, id, request)
		if err != nil {
			return err
		}
		text := fmt.Sprintf("Approved by %s. It is now %s.", inert(approved.ApprovedBy), inert(standing(approved)))
		if approved.Approval != nil {
			text += "\nThat is another reason to wait. Running this command again would end it too."
		}
		return a.present(approved, text)
	})
}

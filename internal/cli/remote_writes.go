package cli

import (
	"context"
	"encoding/json"
	"time"

	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce/client"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

const aboutIDs = `

--id names this operation for life, and is never made up for you. The same command with the same id
moves money once, however often you run it; under a new id it moves money again. If the outcome is
unknown, run the same command again. It exits 1 if the operation is FAILED or CANCELLED.`

// settleWait is how long a payout's command waits to show a final status.
const settleWait = 10 * time.Second

func withdrawCommand(a *app) *cobra.Command {
	var r payment.WithdrawalRequest
	command := &cobra.Command{
		Use:   "withdraw --id ID --amount REAIS --pix-key KEY",
		Short: "Send a Pix to a key",
		Example: `  pixonce withdraw --id payout-2027-001 --amount 150,00 --pix-key ana@example.com
  pixonce withdraw --id payout-2027-002 --amount 1.234,56 --pix-key 11987654321 --pix-key-type phone --wallet ana`,
	}
	command.Flags().StringVar(&r.PixKey, "pix-key", "", "the payee's Pix `KEY`")
	choice(command, (*string)(&r.PixKeyType), "pix-key-type", "needed for eleven bare digits", "cpf", "cnpj", "phone", "email", "evp")
	command.Flags().StringVar(&r.TaxID, "tax-id", "", "pay only if the key belongs to this `CPF` or CNPJ")
	command.Flags().StringVar(&r.Wallet, "wallet", "", "pay from this `WALLET`, which must have the funds")
	command.Flags().StringVar(&r.Provider, "provider", "", "use the provider with this `NAME`, and not the first")
	require(command, "pix-key")
	writeFlags(command, &r.ExternalID, &r.Amount, &r.Description, &r.Metadata)
	return a.creating(command, settleWait, func(ctx context.Context, gateway *client.Client) (payment.Receipt, error) {
		return gateway.Withdraw(ctx, r)
	})
}

func depositCommand(a *app) *cobra.Command {
	var r payment.DepositRequest
	var life time.Duration
	command := &cobra.Command{
		Use:   "deposit --id ID --amount REAIS",
		Short: "Make a charge, and show its QR code",
		Example: `  pixonce deposit --id order-1042 --amount 89,90 --wallet ana --expires-in 15m
  pixonce deposit --id order-1043 --amount 20 --wait 5m    # and wait for the buyer to pay`,
	}
	command.Flags().StringVar(&r.TaxID, "tax-id", "", "let only this `CPF` or CNPJ pay")
	command.Flags().StringVar(&r.Wallet, "wallet", "", "credit this `WALLET`")
	command.Flags().StringVar(&r.Provider, "provider", "", "use the provider with this `NAME`, and not the first")
	command.Flags().DurationVar(&life, "expires-in", 0, "how long the charge can be paid (default 1h)")
	writeFlags(command, &r.ExternalID, &r.Amount, &r.Description, &r.Metadata)
	return a.creating(command, 0, func(ctx context.Context, gateway *client.Client) (payment.Receipt, error) {
		if r.ExpiresIn = int64(life / time.Second); command.Flags().Changed("expires-in") && (life < time.Second || life%time.Second != 0) {
			return payment.Receipt{}, usagef("--expires-in must be whole seconds, at least one, such as 90s or 15m")
		}
		return gateway.Deposit(ctx, r)
	})
}

func refundCommand(a *app) *cobra.Command {
	var r payment.RefundRequest
	command := &cobra.Command{
		Use:     "refund --id ID --amount REAIS --end-to-end-id PIX",
		Short:   "Send back all or part of a Pix that was received",
		Example: `  pixonce refund --id order-1042-refund-1 --amount 20,00 --end-to-end-id E12345678202701041200abcdefghijk`,
	}
	command.Flags().StringVar((*string)(&r.EndToEndID), "end-to-end-id", "", "the `PIX` that was received, as \"pixonce get\" shows it for the deposit")
	require(command, "end-to-end-id")
	writeFlags(command, &r.ExternalID, &r.Amount, &r.Description, &r.Metadata)
	return a.creating(command, settleWait, func(ctx context.Context, gateway *client.Client) (payment.Receipt, error) {
		return gateway.Refund(ctx, r)
	})
}

func transferCommand(a *app) *cobra.Command {
	var r payment.TransferRequest
	command := &cobra.Command{
		Use:     "transfer --id ID --amount REAIS --from WALLET --to WALLET",
		Short:   "Move money between wallets",
		Example: `  pixonce transfer --id order-1042-fee --amount 4,50 --from ana --to @business`,
	}
	command.Flags().StringVar(&r.From, "from", "", "debit this `WALLET`, or @business, which has no funds check")
	command.Flags().StringVar(&r.To, "to", "", "credit this `WALLET`, or @business")
	require(command, "from", "to")
	writeFlags(command, &r.ExternalID, &r.Amount, &r.Description, &r.Metadata)
	return a.creating(command, 0, func(ctx context.Context, gateway *client.Client) (payment.Receipt, error) {
		return gateway.Transfer(ctx, r)
	})
}

// writeFlags declares what every kind of operation takes.
func writeFlags(command *cobra.Command, id *string, amount *pix.Amount, description *string, metadata *json.RawMessage) {
	command.Flags().StringVar(id, "id", "", "the operation's `ID`, for life; reuse it to retry")
	command.Flags().Var((*reaisFlag)(amount), "amount", "in reais, such as 150, 150,00 or 1.234,56")
	command.Flags().StringVar(description, "description", "", "`TEXT` that the other party may see")
	command.Flags().Var((*jsonFlag)(metadata), "metadata", "your own object, which never reaches the provider")
	require(command, "id", "amount")
}

// creating completes a command that stores an operation, and shows how it stands after --wait.
func (a *app) creating(command *cobra.Command, wait time.Duration, create func(context.Context, *client.Client) (payment.Receipt, error)) *cobra.Command {
	command.Args, command.Long = cobra.NoArgs, command.Short+"."+aboutIDs
	command.Flags().DurationVar(&wait, "wait", wait, "how long to wait for it to leave PENDING")
	return a.overAPI(command, func(ctx context.Context, gateway *client.Client, _ []string) error {
		receipt, err := create(ctx, gateway)
		if err != nil {
			return err
		}
		if receipt.Replayed {
			a.tell("This id was already stored, so nothing new was done.\n")
		}
		op := receipt.Operation
		if !a.json {
			a.tell("%s", a.describeCharge(op))
		}
		op = settled(ctx, gateway, op, wait)
		text := describeOperation(op)
		if op.Status == payment.Pending {
			text += "It is stored, and goes on by itself. Follow it with: pixonce get " + inert(op.ExternalID)
		}
		if err := a.present(op, text); err != nil || op.Status != payment.Failed && op.Status != payment.Cancelled {
			return err
		}
		return errFound
	})
}

// settled waits for an operation to leave PENDING. A read that fails changes nothing about the
// operation, so what was last known stands.
func settled(ctx context.Context, gateway *client.Client, op payment.Operation, wait time.Duration) payment.Operation {
	for end := time.Now().Add(wait); op.Status == payment.Pending && time.Until(end) > time.Millisecond; {
		latest, err := gateway.Operation(ctx, op.ExternalID, min(time.Until(end), longPoll))
		if err != nil {
			break
		}
		op = latest
	}
	return op
}

func cancelCommand(a *app) *cobra.Command {
	var id string
	command := &cobra.Command{
		Use:   "cancel --id ID",
		Short: "Stop an operation that has not reached the provider",
		Long: `Stop an operation that has not reached the provider. If it may have, this says so and exits 1.
An id that the gateway has not seen is reserved, so that a request still on its way can never pay.`,
		Example: `  pixonce cancel --id payout-2027-001`,
		Args:    cobra.NoArgs,
	}
	command.Flags().StringVar(&id, "id", "", "the operation's `ID`")
	require(command, "id")
	return a.overAPI(command, func(ctx context.Context, gateway *client.Client, _ []string) error {
		op, err := gateway.Cancel(ctx, id)
		if err != nil {
			return err
		}
		return a.present(op, describeOperation(op))
	})
}

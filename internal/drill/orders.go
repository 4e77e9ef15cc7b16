package drill

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/lease"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox/books"
)

// order is the business's own record of one operation.
type order struct {
	// id is a UUID, and so also its key at the sandbox.
	id     string
	kind   payment.Kind
	amount pix.Amount
	// party is a withdrawal's payee or a deposit's wallet. No other order has it, so the money of
	// each can be traced without trusting a key.
	party string

	// accepted is set once the gateway has answered for it, and vanished if it later denied having it.
	accepted, vanished bool
	// status is the last that the gateway gave.
	status payment.Status
}

func newOrder(number int, random *rand.Rand) *order {
	o := &order{id: uuid.NewString(), amount: pix.Amount(10_00 + random.IntN(490_00))}
	if number%3 == 2 {
		o.kind, o.party = payment.Deposit, fmt.Sprint("buyer-", number)
	} else {
		o.kind, o.party = payment.Withdrawal, fmt.Sprintf("seller-%d@example.com", number)
	}
	return o
}

func (o *order) withdraws() bool { return o.kind == payment.Withdrawal }

// carry does what a careful backend does: it repeats a request under one id until it is answered,
// and then waits for a final status. For a deposit it also plays the payer.
func (d *drill) carry(ctx context.Context, o *order) {
	for paid := false; !o.status.Final() && !o.vanished; {
		op, err := d.ask(ctx, o, paid)
		if err == nil {
			o.accepted, o.status = true, op.Status
		} else {
			o.vanished = o.accepted && payment.CodeOf(err) == payment.NotFound
		}
		if op.BRCode != "" && !paid {
			_, err := d.bank.Books().PayCharge(o.id, books.Payment{})
			paid = err == nil
		}
		if !o.status.Final() && !lease.Sleep(ctx, retryPause) {
			return
		}
	}
}

func (d *drill) ask(ctx context.Context, o *order, paid bool) (payment.Operation, error) {
	var receipt payment.Receipt
	var err error
	switch gateway := d.gateway.any(); {
	case o.accepted && (o.withdraws() || paid):
		return gateway.Operation(ctx, o.id, 5*time.Second)
	case o.accepted:
		return gateway.Operation(ctx, o.id, 0) // for its BR Code
	case o.withdraws():
		receipt, err = gateway.Withdraw(ctx, payment.WithdrawalRequest{ExternalID: o.id, Amount: o.amount, PixKey: o.party})
	default:
		receipt, err = gateway.Deposit(ctx, payment.DepositRequest{ExternalID: o.id, Amount: o.amount, Wallet: o.party, ExpiresIn: payment.MaxExpiresIn})
	}
	return receipt.Operation, err
}

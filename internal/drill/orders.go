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
	// status is the first final one that the gateway gave, or else its last.
	status payment.Status
	// paid is set once a deposit's payer has paid.
	paid bool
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

func released(status payment.Status) bool {
	return status == payment.Failed || status == payment.Cancelled
}

// carry does what a careful backend does: it repeats a request under one id until it is answered,
// and then waits for a final status.
func (d *drill) carry(o *order) {
	d.backend.start(func(ctx context.Context) {
		if !o.accepted {
			d.submit(ctx, o)
		}
		d.follow(ctx, o)
	})
}

// submit returns once the gateway has answered for an order, or ctx has ended.
func (d *drill) submit(ctx context.Context, o *order) {
	for {
		err := d.request(ctx, o)
		if err == nil {
			o.accepted = true
		}
		// A cancel that comes too late is of a payment that had been called failed, which the audit counts.
		if err == nil || payment.CodeOf(err) == payment.TooLate || !lease.Sleep(ctx, retryPause) {
			return
		}
	}
}

func (d *drill) request(ctx context.Context, o *order) (err error) {
	switch gateway := d.gateway.any(); {
	case released(o.status):
		_, err = gateway.Cancel(ctx, o.id) // repeating it could pay money that the business has released
	case o.withdraws():
		_, err = gateway.Withdraw(ctx, payment.WithdrawalRequest{ExternalID: o.id, Amount: o.amount, PixKey: o.party})
	default:
		deposit := payment.DepositRequest{ExternalID: o.id, Amount: o.amount, Wallet: o.party, ExpiresIn: payment.MaxExpiresIn}
		_, err = gateway.Deposit(ctx, deposit)
	}
	return err
}

// follow returns once the gateway shows a final status. For a deposit it also plays the payer.
func (d *drill) follow(ctx context.Context, o *order) {
	for !o.vanished {
		wait := 5 * time.Second
		if !o.withdraws() && !o.paid {
			wait = 0 // for its BR Code
		}
		op, err := d.gateway.any().Operation(ctx, o.id, wait)
		o.vanished = payment.CodeOf(err) == payment.NotFound
		if err == nil && !o.status.Final() {
			o.status = op.Status
		}
		if op.BRCode != "" && !o.paid && !o.status.Final() {
			_, err := d.bank.Books().PayCharge(o.id, books.Payment{})
			o.paid = err == nil
		}
		if op.Status.Final() || !lease.Sleep(ctx, retryPause) {
			return
		}
	}
}

package core

import (
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// Outlook says what would become of some open payouts if the gateway resumed now. It is for a rehearsal, and
// must not be committed: it takes for granted that nothing objects, and that each inquiry finds nothing.
type Outlook struct {
	Operations []Identity
	// NothingLost and Checks are the Resume's.
	NothingLost bool
	Checks      []payment.ProviderCheck
	// Earlier is the OverdrawnIn of the Outlook for the payouts before these.
	Earlier map[string]pix.Amount

	Leaving                                  []*Operation
	Unsure, Unconfirmed, Overdrawn, InReview payment.Tally
	// OverdrawnIn is how much of each wallet's holds would then wait as overdrawn.
	OverdrawnIn map[string]pix.Amount
}

func (c *Outlook) prefetch(b *Batch) {
	for _, id := range c.Operations {
		if op := b.operations.get(id.Key); op != nil {
			b.accounts.get(op.Account)
		}
	}
}

func (c *Outlook) decide(b *Batch) error {
	*c = Outlook{Operations: c.Operations, NothingLost: c.NothingLost, Checks: c.Checks, Earlier: c.Earlier, OverdrawnIn: map[string]pix.Amount{}}
	if b.gateway.Recovering {
		(&Resume{NothingLost: c.NothingLost, Checks: c.Checks}).endRecovery(b)
	}
	for account := range b.accounts.all() {
		if amount, known := c.Earlier[account.ID]; known {
			account.Overdrawn = amount
		}
	}
	for _, id := range c.Operations {
		if op := b.operations.get(id.Key); op != nil && op.Status == payment.Pending && op.paysOut() {
			c.foresee(b, op)
			c.OverdrawnIn[op.Account] = b.account(op.Account).Overdrawn
		}
	}
	return nil
}

func (c *Outlook) foresee(b *Batch, op *Operation) {
	// A payout gets to these lanes only once nothing has been found under its key, or only a draft.
	nextIsSend := op.Lane.sends() || op.Lane == LaneWatch
	b.catchUp(op)
	nextIsSend = nextIsSend || op.Lane.sends() // as when a needless recovery has stopped holding it
	op.Unasked = false
	switch {
	case op.Review == "" && op.Acknowledged && !op.Draft && !nextIsSend:
		// The provider has it.
	case b.maySend(op) && (nextIsSend || op.Draft || op.InDoubt == 0 && !op.Refused):
		c.Leaving = append(c.Leaving, op)
	case op.Review != "":
		countIn(&c.InReview, op)
	case op.Awaits == payment.Unconfirmed:
		countIn(&c.Unconfirmed, op)
	case op.Awaits == payment.Overdrawn:
		countIn(&c.Overdrawn, op)
	default:
		countIn(&c.Unsure, op)
	}
}

func countIn(tally *payment.Tally, op *Operation) {
	tally.Count++
	tally.Total = add(tally.Total, op.Amount)
}

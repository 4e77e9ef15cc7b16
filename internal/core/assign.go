package core

import (
	"cmp"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
)

// This file moves money between suspense and a wallet on an admin's word.

// assignLater assigns money in suspense that has no open case: one that was dismissed, or another system's.
// A case is opened and resolved for it at once, so that the decision is on record like any other.
func (c *Resolve) assignLater(b *Batch, m *Movement, dismissed *Case) error {
	successor := Case{ID: caseID(m.unmatchedCase(), "assigned later", m.subject()), Type: m.unmatchedCase()}
	if dismissed != nil {
		successor.Related = dismissed.Related
	}
	if b.cases.get(successor.ID) == nil {
		if _, err := b.assign(m, c.request.Wallet); err != nil {
			return err
		}
		b.openCase(successor, b.operationOf(m), m)
	}
	return c.resolve(b, b.cases.get(successor.ID))
}

// Assign is an admin's decision on money in suspense, whether or not it has a case.
type Assign struct {
	*Resolve
	MovementID
}

// NewAssign checks such a decision.
func NewAssign(id MovementID, wallet, reason, by string) (*Assign, error) {
	c, err := NewResolve(uuid.Nil, payment.ResolveRequest{Action: payment.Assign, Wallet: wallet, Reason: reason}, by)
	if id.Direction != payment.In && id.Direction != payment.Out {
		err = payment.Invalid("direction", "must be in or out")
	}
	return &Assign{c, id}, cmp.Or(checkEndToEndID(id.EndToEndID), err)
}

func (c *Assign) prefetch(b *Batch) { b.returns.get(c.EndToEndID) }

func (c *Assign) decide(b *Batch) error {
	m := b.movement(c.EndToEndID, c.Direction)
	if m == nil {
		return payment.Errorf(payment.NotFound, "no money is booked under this id")
	}
	if m.Placement == "" {
		return c.assignLater(b, m, nil)
	}
	c.id = caseID(m.Placement, m.subject())
	return c.Resolve.decide(b)
}

// unassign gives a payment's amount back to the account that was debited for it. Its event is an
// assignment the other way, which consumers apply as they did the first.
func (b *Batch) unassign(m *Movement) {
	event := b.emit(factID("unassigned", m.subject()), payment.PixAssigned, nil, m, nil)
	b.events[len(b.events)-1].Amount = -m.Amount
	b.post(event, payment.Suspense, m.Account, m.Amount)
	m.Account = payment.Suspense
	if m.Original != "" {
		b.closeCase(caseID(payment.CaseUnrequestedReturn, m.subject()))
	}
}

// assign moves a movement out of suspense whole, and then each return that was set against it there. An event
// for the net amount would have another amount, under the same id, if a rewind changed the order of the two.
func (b *Batch) assign(m *Movement, wallet string) (func(), error) {
	switch {
	case m.Account != payment.Suspense:
		return nil, payment.Errorf(payment.Conflict, "nothing of that Pix is left in suspense")
	case b.gateway.Recovering && m.Direction == payment.Out && m.OperationSeq == 0:
		return nil, payment.Errorf(payment.Conflict, "in recovery that payment may belong to an operation that is yet to be repeated; assign it after the resume")
	case b.goesWithItsPix(m):
		return nil, payment.Errorf(payment.Conflict, "that return is set against its Pix, and goes with it; assign the Pix")
	case m.Unconfirmed && b.isMissingAtProvider(m):
		return nil, payment.Errorf(payment.Conflict, "only a webhook has announced that Pix, and the provider does not show it; resolve that case first")
	case b.mayStillPayItsDeposit(m):
		return nil, payment.Errorf(payment.Conflict, "the provider is being asked whether that Pix paid its deposit; wait for the answer")
	case m.Reserved > 0:
		return nil, payment.Errorf(payment.Conflict, "a refund of that Pix is open; wait until it ends")
	case m.Parked && b.mayBeOpenRefund(m):
		return nil, payment.Errorf(payment.Conflict, "that return may be one of our own open refunds; wait until they end")
	case m.Direction == payment.Out && b.awaitsVerdict(m):
		return nil, payment.Errorf(payment.Conflict, "that payment's operation is in review; resolve its case first")
	}
	return func() {
		b.assignWhole(m, wallet)
		for _, r := range b.returnsOf(m) {
			if !r.Parked && r.Account == payment.Suspense {
				b.assignWhole(r, wallet)
				b.closePlacement(r)
			}
		}
	}, nil
}

func (b *Batch) assignWhole(m *Movement, wallet string) {
	m.Account, m.Parked, m.Unconfirmed = wallet, false, false
	event := b.emit(b.bookingID(m), payment.PixAssigned, b.operationOf(m), m, nil)
	b.book(event, m.Direction, payment.Suspense, wallet, m.Amount)
}

func (b *Batch) mayStillPayItsDeposit(m *Movement) bool {
	if m.Direction != payment.In || m.Placement != payment.CaseSecondPix {
		return false
	}
	op := b.operationOf(m)
	return op != nil && (op.Status == payment.Pending || op.Status == payment.Expired && op.PromptedAt != 0)
}

func (b *Batch) goesWithItsPix(r *Movement) bool {
	if r.Original == "" || r.Parked || r.Placement == payment.CasePaidAfterFailed {
		return false
	}
	original := b.originalOf(r)
	return original != nil && original.Account == payment.Suspense
}

func (b *Batch) mayBeOpenRefund(r *Movement) bool {
	original := b.originalOf(r)
	return original != nil && r.Amount <= original.Reserved
}

func (b *Batch) awaitsVerdict(m *Movement) bool {
	op := b.operation(m.Key)
	return op != nil && op.Review != ""
}

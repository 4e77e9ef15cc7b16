package core

import (
	"cmp"
	"slices"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
)

// Resolve is an admin's decision on a case.
type Resolve struct {
	id      uuid.UUID
	request payment.ResolveRequest
	by      string

	Replayed bool
}

// NewResolve checks a decision.
func NewResolve(id uuid.UUID, r payment.ResolveRequest, by string) (*Resolve, error) {
	var err error
	switch {
	case !slices.Contains([]payment.Action{payment.Paid, payment.NotPaid, payment.Assign, payment.Dismiss}, r.Action):
		err = payment.Invalid("action", "must be paid, not_paid, assign or dismiss")
	case CheckReason(r.Reason) != nil:
		err = CheckReason(r.Reason)
	case r.Action != payment.Paid && r.EndToEndID != "":
		err = payment.Invalid("endToEndId", "goes only with the action paid")
	case r.Action != payment.Assign && r.Wallet != "":
		err = payment.Invalid("wallet", "goes only with the action assign")
	case r.Action == payment.Paid:
		err = checkEndToEndID(r.EndToEndID)
	case r.Action == payment.Assign:
		err = checkHolder("wallet", r.Wallet)
	}
	if err != nil {
		return nil, err
	}
	return &Resolve{id: id, request: r, by: by}, nil
}

func (c *Resolve) prefetch(b *Batch) {
	if found := b.cases.get(c.id); found != nil {
		b.operations.get(found.Key)
		b.returns.get(cmp.Or(found.EndToEndID, c.request.EndToEndID))
	}
}

func (c *Resolve) decide(b *Batch) error {
	found := b.cases.get(c.id)
	if found == nil {
		return ErrNoCase
	}
	if c.Replayed = found.ResolvedAt != 0; c.Replayed {
		if found.Resolution != c.request {
			return payment.Errorf(payment.AlreadyResolved, "this case was already resolved as %s", found.Resolution.Action)
		}
		return nil
	}
	if !slices.Contains(found.Type.Actions(), c.request.Action) {
		return payment.Invalid("action", "a case of type %s takes one of %v", found.Type, found.Type.Actions())
	}
	act, err := c.plan(b, found)
	if err != nil {
		return err
	}
	// Resolved first, so that the action's own tidying up does not close it as settled.
	found.Resolution, found.ResolvedBy, found.ResolvedAt = c.request, c.by, b.now
	act()
	event := b.announceCase(found, payment.CaseResolved)
	if found.Type == payment.CaseBalanceDrift {
		b.explainDrift(found, event)
	}
	return nil
}

// plan refuses the action, or gives what carries it out.
func (c *Resolve) plan(b *Batch, found *Case) (func(), error) {
	op := b.operation(found.Key)
	switch {
	case c.request.Action == payment.Paid:
		return b.declarePaid(op, MovementID{c.request.EndToEndID, op.direction()})
	case c.request.Action == payment.NotPaid:
		return b.declareNotPaid(op)
	case found.Type == payment.CaseBalanceDrift && found.Amount < 0 && b.gateway.Recovering:
		return nil, payment.Errorf(payment.Conflict, "in recovery that drift may be payouts that are yet to be repeated; resolve it after the resume")
	case c.request.Action == payment.Dismiss, found.Type == payment.CaseBalanceDrift:
		return func() {}, nil
	case found.MovementSeq == 0:
		return nil, payment.Errorf(payment.Conflict, "the provider has not named the Pix yet, so there is nothing to assign")
	default:
		return b.assign(b.movement(found.EndToEndID, found.Direction), c.request.Wallet)
	}
}

func (b *Batch) declarePaid(op *Operation, id MovementID) (func(), error) {
	held := b.movement(id.EndToEndID, id.Direction)
	// A payment that was booked to a wallet before its operation came must not leave that operation failed.
	misplaced := held != nil && held.Account != payment.Suspense && op.paysOut() && op.mayOwn(held) && len(b.returnsOf(held)) == 0
	if held != nil && !misplaced && !b.claimable(held, op) {
		return nil, payment.Errorf(payment.Conflict,
			"that Pix is already booked to something else, or has another amount; if it is in suspense, resolve this as not_paid and assign it")
	}
	return func() {
		if misplaced {
			b.unassign(held)
		}
		b.record(op, Step{Source: payment.FromAdmin, Type: payment.StepPaid})
		b.settle(op, Movement{MovementID: id, Amount: op.Amount, Original: op.Original, ProviderSeq: op.ProviderSeq, Provider: op.Provider})
	}, nil
}

func (b *Batch) declareNotPaid(op *Operation) (func(), error) {
	if op.Sending {
		return nil, payment.Errorf(payment.Conflict, "a send is on its way and may still pay; try again once it is answered")
	}
	return func() {
		b.record(op, Step{Source: payment.FromAdmin, Type: payment.StepFailed})
		b.abandon(op, payment.Failed, payment.DeclaredNotPaid)
	}, nil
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
	m.Account, m.Parked = wallet, false
	event := b.emit(b.bookingID(m), payment.PixAssigned, b.operationOf(m), m, nil)
	b.book(event, m.Direction, payment.Suspense, wallet, m.Amount)
}

func (b *Batch) mayBeOpenRefund(r *Movement) bool {
	original := b.originalOf(r)
	return original != nil && r.Amount <= original.Reserved
}

func (b *Batch) awaitsVerdict(m *Movement) bool {
	op := b.operation(m.Key)
	return op != nil && op.Review != ""
}

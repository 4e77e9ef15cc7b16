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

	mayStillPay bool
	inquiry     Inquiry

	// Case is the one that records the decision: the case itself, or its successor if it had been dismissed.
	Case     uuid.UUID
	Replayed bool
}

// Inquiry implements Inquirer.
func (c *Resolve) Inquiry() *Inquiry { return &c.inquiry }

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
	case r.Action != payment.NotPaid && r.MayStillPay:
		err = payment.Invalid("mayStillPay", "goes only with the action not_paid")
	case r.Action == payment.Paid:
		err = checkEndToEndID(r.EndToEndID)
	case r.Action == payment.Assign:
		err = checkHolder("wallet", r.Wallet)
	}
	if err != nil {
		return nil, err
	}
	c := &Resolve{id: id, request: r, by: by, mayStillPay: r.MayStillPay}
	c.request.MayStillPay = false // it confirms the decision, and is no part of it
	return c, nil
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
	if found.Resolution.Action == payment.Dismiss && c.request.Action == payment.Assign && found.MovementSeq != 0 &&
		slices.Contains(found.Type.Actions(), payment.Assign) {
		return c.assignLater(b, b.movement(found.EndToEndID, found.Direction), found)
	}
	return c.resolve(b, found)
}

func (c *Resolve) resolve(b *Batch, found *Case) error {
	c.Case, c.Replayed = found.ID, found.ResolvedAt != 0
	switch {
	case !c.Replayed:
	case found.Resolution == c.request:
		return nil
	case found.Type == payment.CaseBalanceDrift && found.Resolution.Action == payment.Settled:
		return payment.Errorf(payment.AlreadyResolved, "that drift has changed or gone since you looked; any that is left has a new case")
	default:
		return payment.Errorf(payment.AlreadyResolved, "this case was already resolved as %s", found.Resolution.Action)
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
	} else if c.request.Action == payment.Assign && found.Related != uuid.Nil {
		b.takeBackDrift(event, b.cases.get(found.Related), b.movement(found.EndToEndID, found.Direction))
	}
	return nil
}

// plan refuses the action, or gives what carries it out.
func (c *Resolve) plan(b *Batch, found *Case) (func(), error) {
	op := b.operation(found.Key)
	switch {
	case c.request.Action == payment.Paid, c.request.Action == payment.NotPaid:
		return c.verdict(b, op)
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

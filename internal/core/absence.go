package core

import (
	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
)

// Absence reports money that is in our books and that the provider does not show. It opens a case,
// once, and books nothing: silence proves too little to undo a payment.
type Absence struct {
	// MovementID names the money; or Key does, for a withdrawal that has no movement yet.
	MovementID
	Key      uuid.UUID
	Evidence string
	// Ended closes the case instead, as the provider shows the money after all.
	Ended bool
}

func (c Absence) prefetch(b *Batch) {
	b.operations.get(c.Key)
	b.returns.get(c.EndToEndID)
}

func (c Absence) decide(b *Batch) error {
	op, m := b.operation(c.Key), b.movement(c.EndToEndID, c.Direction)
	var id uuid.UUID
	switch {
	case m != nil:
		op, id = b.operationOf(m), caseID(payment.CaseMissingAtProvider, m.subject())
	case op != nil && op.Status == payment.Succeeded:
		id = caseID(payment.CaseMissingAtProvider, op.subject())
	default:
		return payment.Errorf(payment.NotFound, "no money is booked under this id")
	}
	if c.Ended {
		b.closeCase(id)
	} else {
		b.openCase(Case{ID: id, Type: payment.CaseMissingAtProvider, Evidence: clip(c.Evidence, maxEvidence)}, op, m)
	}
	return nil
}

func (b *Batch) isMissingAtProvider(m *Movement) bool {
	missing := b.cases.get(caseID(payment.CaseMissingAtProvider, m.subject()))
	return missing != nil && missing.ResolvedAt == 0
}

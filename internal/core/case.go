package core

import (
	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// Case is a stored case. Its ID is a function of its type and subject, so it opens only once.
type Case struct {
	Seq         int64
	ID          uuid.UUID
	Type        payment.CaseType
	ProviderSeq int64
	Provider    string
	// Key and OperationSeq name its operation, and MovementID and MovementSeq its movement, if any.
	Key          uuid.UUID
	OperationSeq int64
	MovementID
	MovementSeq int64
	Amount      pix.Amount
	Evidence    string
	OpenedAt    Time
	// Related is an assigned drift: on a movement's case, the one that may have counted it, and on such a
	// drift, the one before. TakenBack is how much of a drift has been undone for such movements.
	Related   uuid.UUID
	TakenBack pix.Amount

	Resolution payment.ResolveRequest
	ResolvedBy string
	ResolvedAt Time
}

// operationCases are those that an operation's end answers, besides its stuck case.
var operationCases = []payment.CaseType{
	payment.CaseRecordMismatch, payment.CaseRefusedInDoubt, payment.CaseFailedInDoubt, payment.CaseCancelledInDoubt,
	payment.CaseKeyMemoryPassed, payment.CaseRefundOverCap, payment.CaseUnreadableMessage,
}

func caseID(kind payment.CaseType, subject ...string) uuid.UUID {
	return factID(append([]string{"case", string(kind)}, subject...)...)
}

// raise opens a case about an operation.
func (b *Batch) raise(op *Operation, kind payment.CaseType, evidence string) {
	op.HasCases = true
	b.openCase(Case{ID: caseID(kind, op.subject()), Type: kind, Evidence: evidence}, op, nil)
}

// openCase does nothing if the case has been opened before, even if it is resolved.
func (b *Batch) openCase(c Case, op *Operation, m *Movement) {
	if b.cases.get(c.ID) != nil {
		return
	}
	c.Seq, c.OpenedAt = next(&b.gateway.LastCase), b.now
	if op != nil {
		c.Key, c.OperationSeq, c.ProviderSeq, c.Provider = op.Key, op.Seq, op.ProviderSeq, op.Provider
	}
	if m != nil {
		c.MovementID, c.MovementSeq, c.ProviderSeq, c.Provider = m.MovementID, m.Seq, m.ProviderSeq, m.Provider
	}
	b.announceCase(b.cases.insert(c.ID, &c), payment.CaseOpened)
}

// closeCase closes a case, if it is open, because the facts have answered it.
func (b *Batch) closeCase(id uuid.UUID) {
	if id == uuid.Nil {
		return
	}
	if c := b.cases.get(id); c != nil && c.ResolvedAt == 0 {
		c.Resolution.Action, c.ResolvedBy, c.ResolvedAt = payment.Settled, "pixonce", b.now
		b.announceCase(c, payment.CaseResolved)
	}
}

func (b *Batch) closeCasesOf(op *Operation) {
	if op.HasCases {
		b.closeCase(b.stuckCase(op))
		for _, kind := range operationCases {
			b.closeCase(caseID(kind, op.subject()))
		}
	}
}

func (b *Batch) closePlacement(m *Movement) {
	if m.Placement != "" {
		b.closeCase(caseID(m.Placement, m.subject()))
	}
}

func (b *Batch) announceCase(c *Case, kind payment.EventType) int64 {
	var m *Movement
	if c.MovementSeq != 0 {
		m = b.movement(c.EndToEndID, c.Direction)
	}
	return b.emit(factID(string(kind), string(c.ID[:])), kind, b.operation(c.Key), m, c)
}

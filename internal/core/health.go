package core

import (
	"strconv"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
)

// Failing reports whether a call's outcome points to trouble at the provider as a whole.
func Failing(outcome provider.Outcome) bool {
	return outcome == provider.Unclear || outcome == provider.NotSent || outcome == provider.Unavailable
}

// watchHealth opens a case when a call's result shows that waiting has gone on too long. An outage
// or an empty account is one case for the provider, not one for each operation. Time alone never
// fails a payment.
func (b *Batch) watchHealth(op *Operation, e *evidence) {
	row := e.at.row
	failedBefore := row.FailingSince != 0
	switch {
	case e.fromElsewhere:
	case Failing(e.Outcome) && op.HasCases:
		// An operation with troubles of its own says nothing about the provider.
	case Failing(e.Outcome):
		row.FailingSince = earliest(row.FailingSince, b.now)
	case e.Outcome != provider.NoSuchKey || !op.Lane.sends(): // lookups may work while every send fails
		b.providerAnswers(row)
	}
	if op.Status != payment.Pending {
		return
	}
	if e.answersSend() && e.Outcome == provider.NoBalance {
		b.setStarved(op, true)
	}

	overdue := op.WaitingSince != 0 && b.now.Sub(max(op.WaitingSince, op.ExpiresAt, row.RecoveredAt)) >= b.rules.StuckAfter
	down := failedBefore && row.FailingSince != 0
	// It waited out an outage, and still fails now that others succeed.
	leftBehind := Failing(e.Outcome) && !down && op.WaitingSince != 0 && row.RecoveredAt.Sub(max(op.WaitingSince, op.ExpiresAt)) >= b.rules.StuckAfter
	switch {
	case down && (overdue || b.now.Sub(row.FailingSince) >= b.rules.StuckAfter):
		b.openProviderCase(row, &row.DownCase, Case{Type: payment.CaseProviderDown, Evidence: e.Detail})
	case overdue && op.Starved:
		b.openProviderCase(row, &row.NoBalanceCase, Case{Type: payment.CaseProviderNoBalance, Evidence: e.Detail})
	case (overdue || leftBehind) && op.Review == "" && op.Awaits == "" && !b.gateway.Recovering:
		op.HasCases, row.FailingSince = true, 0
		b.openCase(Case{ID: b.stuckCase(op), Type: payment.CaseStuck, Evidence: e.Detail}, op, nil)
	}
}

// stuckCase names an operation's current stuck case. One that was dismissed has a successor a day
// later, since a case is an admin's only way to end an operation.
func (b *Batch) stuckCase(op *Operation) uuid.UUID {
	id := caseID(payment.CaseStuck, op.subject())
	for c := b.cases.get(id); c != nil && c.ResolvedAt != 0 && b.now.Sub(c.ResolvedAt) >= day; c = b.cases.get(id) {
		id = caseID(payment.CaseStuck, string(id[:]))
	}
	return id
}

func (b *Batch) providerAnswers(row *Provider) {
	row.FailingSince = 0
	if row.DownCase != uuid.Nil {
		row.RecoveredAt = b.now
		b.closeProviderCase(&row.DownCase)
	}
}

// leaveProvider takes an operation that is ending out of its provider's troubles.
func (b *Batch) leaveProvider(op *Operation) {
	b.setStarved(op, false)
	if row := b.providers.peek(op.ProviderSeq); row.OpenOperations == 0 {
		b.providerAnswers(row) // with nothing waiting, an old failure must not count towards the next
	}
}

func (b *Batch) setStarved(op *Operation, starved bool) {
	if op.Starved == starved {
		return
	}
	op.Starved = starved
	row := b.providers.peek(op.ProviderSeq)
	if starved {
		row.Starved++
		return
	}
	op.WaitingSince = b.now
	if row.Starved--; row.Starved == 0 {
		b.closeProviderCase(&row.NoBalanceCase)
	}
}

// openProviderCase opens one case for each spell of a trouble, even if that case is dismissed.
func (b *Batch) openProviderCase(row *Provider, current *uuid.UUID, c Case) {
	if *current == uuid.Nil {
		c.ID = caseID(c.Type, row.Account, strconv.FormatInt(int64(b.now), 10), strconv.FormatInt(b.gateway.LastCase, 10))
		c.ProviderSeq, c.Provider = row.Seq, row.Name
		*current = c.ID
		b.openCase(c, nil, nil)
	}
}

func (b *Batch) closeProviderCase(current *uuid.UUID) {
	b.closeCase(*current)
	*current = uuid.Nil
}

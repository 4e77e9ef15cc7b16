package core

import (
	"cmp"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// encumber adds (1) or removes (-1) all that a pending operation sets aside.
func (b *Batch) encumber(op *Operation, sign pix.Amount) {
	b.countOpen(op, sign)
	if !op.paysOut() {
		return
	}
	amount := sign * op.Amount
	account := b.account(op.Account)
	account.Held = add(account.Held, amount)
	if op.Kind == payment.Refund {
		b.movement(op.Original, payment.In).Reserved += amount
	}
}

// countOpen does the same for its provider's totals.
func (b *Batch) countOpen(op *Operation, sign pix.Amount) {
	row := b.providers.peek(op.ProviderSeq)
	row.OpenOperations += int64(sign)
	if op.paysOut() {
		row.OpenOut = add(row.OpenOut, sign*op.Amount)
	} else {
		row.OpenIn = add(row.OpenIn, sign*op.Amount)
	}
}

// end is the only way out of PENDING or EXPIRED. It releases what the operation set aside, and
// reports the change in one event, whose number it gives. m is the movement that settled it, if any.
func (b *Batch) end(op *Operation, status payment.Status, m *Movement) int64 {
	if op.Status.Final() {
		panic("a final status was about to change")
	}
	if op.Status == payment.Pending {
		b.stopWaiting(op)
		b.encumber(op, -1)
		b.leaveProvider(op)
	}
	op.Status, op.UpdatedAt = status, b.now
	op.DueAt, op.Lane, op.Waits, op.ClaimedAt, op.Sending = 0, LaneNone, 0, 0, false
	op.Review = ""
	event := b.announce(op, m)
	b.closeCasesOf(op)
	return event
}

// abandon ends an operation that was not paid.
func (b *Batch) abandon(op *Operation, status payment.Status, failure payment.FailureCode) {
	op.Failure = failure
	b.end(op, status, nil)
	if op.Kind == payment.Refund {
		b.linkReturns(b.movement(op.Original, payment.In))
	}
}

// settle makes an operation succeed through a movement, which may be new or may be waiting in
// suspense. It changes nothing, and reports false, if that movement is booked to something else.
func (b *Batch) settle(op *Operation, seen Movement) bool {
	m := b.movement(seen.EndToEndID, seen.Direction)
	source := payment.Suspense
	switch {
	case m == nil:
		seen.ChargeID = "" // the operation names its own charge
		m, source = b.insertMovement(seen), b.providerAccount(seen.ProviderSeq)
		b.count(m.ProviderSeq, m.Direction, m.Amount)
	case op.paysOut() && isHolder(m.Account) && m.Account == op.Account && m.OperationSeq == 0 && op.mayOwn(m):
		// After a rewind it was booked to this very wallet before its operation was repeated.
		b.unassign(m)
	case !b.claimable(m, op):
		return false
	}
	b.moveTo(op, b.providers.peek(m.ProviderSeq))
	op.PayerUnverified = op.Kind == payment.Deposit && op.TaxID != "" && cmp.Or(seen.Counterparty, m.Counterparty) == ""
	b.attach(op, m)
	b.book(b.end(op, payment.Succeeded, m), m.Direction, source, op.Account, m.Amount)
	b.placed(m)
	return true
}

// settleUnnamed makes a withdrawal succeed when the provider says paid and gives no endToEndId yet.
func (b *Batch) settleUnnamed(op *Operation) {
	b.count(op.ProviderSeq, payment.Out, op.Amount)
	b.book(b.end(op, payment.Succeeded, nil), payment.Out, b.providerAccount(op.ProviderSeq), op.Account, op.Amount)
	b.lookUp(op, b.backoff(op, 0))
}

// name gives such a withdrawal its movement, whose money is already booked.
func (b *Batch) name(op *Operation, seen Movement) bool {
	m := b.movement(seen.EndToEndID, seen.Direction)
	switch {
	case m == nil:
		m = b.insertMovement(seen)
	case b.claimable(m, op):
		// A list showed it with no key, so it was booked a second time, to suspense. Undo that.
		b.count(m.ProviderSeq, payment.Out, -m.Amount)
		undone := b.emit(factID("merged", m.subject()), payment.PixUnmatched, op, m, nil)
		b.post(undone, b.providerAccount(m.ProviderSeq), payment.Suspense, m.Amount)
	default:
		return false
	}
	b.attach(op, m)
	b.placed(m)
	return true
}

// claimable reports whether an operation may take a movement out of suspense.
func (b *Batch) claimable(m *Movement, op *Operation) bool {
	return m.Account == payment.Suspense && op.mayOwn(m) && !b.refundedByUs(m)
}

func (op *Operation) mayOwn(m *Movement) bool {
	return m.Amount == op.Amount && op.makes(m) && (m.OperationSeq == 0 || m.OperationSeq == op.Seq) && (!m.keyed() || op.hasKey(m.Key))
}

// hasKey allows for a spelling that reads as a UUID, such as 32 hex digits: lists show that as the key.
func (op *Operation) hasKey(key uuid.UUID) bool {
	if key == op.Key {
		return true
	}
	spelt, err := uuid.Parse(op.Spelling)
	return err == nil && key == spelt
}

func (b *Batch) attach(op *Operation, m *Movement) {
	op.EndToEndID = m.EndToEndID
	b.setOriginal(m, op.Original)
	m.Key, m.OperationSeq, m.Account = op.Key, op.Seq, op.Account
	m.Parked, m.Unconfirmed = false, false
}

// placed tidies up after a movement has found its operation.
func (b *Batch) placed(m *Movement) {
	b.closePlacement(m)
	if m.Original != "" {
		b.linkReturns(b.originalOf(m))
		return
	}
	// Returns that were booked against it in suspense follow it to its account.
	for _, r := range b.returnsOf(m) {
		if !r.Parked && r.Account == payment.Suspense {
			b.followOriginal(r, m)
		}
	}
	b.linkReturns(m)
}

// review stops all sending and asks a person. The operation keeps its hold and is still looked up.
func (b *Batch) review(op *Operation, cause payment.CaseType, evidence string) {
	if op.Review == cause || op.Review != "" && cause != payment.CaseRecordMismatch {
		return
	}
	b.closeCasesOf(op)
	op.Review, op.Awaits = cause, ""
	b.record(op, Step{Source: payment.FromGateway, Type: payment.StepReview, Code: string(cause)})
	b.raise(op, cause, evidence)
}

package core

import (
	"cmp"
	"strconv"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
)

// receiveAll books the movements in a piece of evidence. op is the operation that its key names, if any.
func (b *Batch) receiveAll(e *evidence, op *Operation) {
	for _, seen := range e.Movements {
		m := e.movement(seen)
		if m.Original != "" {
			// A return that comes under a key is listed inside that key's Pix. The key is not its own.
			m.Key = uuid.Nil
		}
		if op != nil && m.keyed() && (op.Preempted || op.makes(&m)) {
			b.receive(m, op, e)
		} else {
			b.receive(m, nil, e)
		}
	}
}

// receivePayout books the payment in a paid record that no pending operation accounts for.
func (b *Batch) receivePayout(e *evidence, op *Operation) {
	r := e.Record
	if r == nil || r.State != provider.Paid || r.Kind == payment.Deposit || r.Kind == "" && (op == nil || !op.paysOut()) {
		return
	}
	switch m := e.payout(op); {
	case m.EndToEndID != "" && m.Amount > 0:
		b.receive(m, op, e)
	case op == nil && e.at.Shared:
	case op == nil:
		b.keepUnreadable(e, nil)
	case op.Status == payment.Failed || op.Status == payment.Cancelled:
		b.raise(op, payment.CasePaidAfterFailed, describe(e.Observation))
	}
}

// receive books one movement, once. Its switch is the whole procedure for receiving money; what
// becomes of a return is in returns.go.
func (b *Batch) receive(seen Movement, op *Operation, e *evidence) {
	held := b.movement(seen.EndToEndID, seen.Direction)
	if held != nil && held.Unconfirmed && !seen.Unconfirmed && held.Amount == seen.Amount {
		held.Unconfirmed, held.Counterparty = false, cmp.Or(seen.Counterparty, held.Counterparty)
	}
	var misfit payment.CaseType
	if op != nil {
		misfit = b.misfit(op, seen, held)
	}
	takes := op != nil && misfit == "" && op.awaitsMovement()
	switch {
	case held != nil && held.Amount != seen.Amount:
		b.openCase(Case{ID: caseID(payment.CaseAmountConflict, held.subject(), strconv.FormatInt(int64(seen.Amount), 10)),
			Type: payment.CaseAmountConflict, Amount: seen.Amount, Evidence: describe(e.Observation)}, b.operationOf(held), held)

	case takes && seen.Unconfirmed && (b.awaitConfirmation(op, &seen, e) || held != nil):

	case takes && !seen.Unconfirmed && b.take(op, seen):

	case takes && seen.Unconfirmed:
		seen.OperationSeq = op.Seq
		b.suspend(seen, op, payment.CaseSecondPix)

	case held != nil:
		b.learn(held, seen, op)
		if held.foreign() && held.Original == "" && (op != nil || e.at.Shared && !b.expected(held, e)) {
			// It looked like another system's until its key was known.
			b.askWhereItBelongs(held, op, cmp.Or(misfit, held.unmatchedCase()))
		}

	case op != nil:
		seen.OperationSeq = op.Seq
		b.suspend(seen, op, op.whyNot(&seen, misfit))
		if (seen.Unconfirmed || misfit == payment.CasePayerUnknown) && e.answers == nil && op.ProviderSeq != 0 {
			b.prompt(op)
		}
		if op.HasCases {
			b.closeCase(caseID(payment.CasePaidAfterFailed, op.subject()))
		}

	case seen.Original != "":
		b.receiveReturn(seen, b.expected(&seen, e))

	case b.expected(&seen, e):
		b.suspend(seen, nil, "")

	default:
		b.suspend(seen, nil, seen.unmatchedCase())
	}
	if held == nil && op == nil && seen.keyed() && !e.at.Shared && !b.expected(&seen, e) {
		b.proveRewind(payment.RecoveryUnknownKey)
	}
}

// expected reports whether money that fits no operation is no surprise: another system uses the account, or
// it is a sale from before this database that was fetched to be refunded.
func (b *Batch) expected(seen *Movement, e *evidence) bool {
	if e.at.Shared {
		return !seen.keyed() || !b.inLostTime(seen.MovedAt) // or else it may be ours, and a person must be able to place it
	}
	return e.past && seen.MovedAt != 0 && seen.MovedAt < b.gateway.CreatedAt
}

// awaitsMovement reports whether a fitting movement would be this operation's own. A payout that is
// pending is not among them: its record settles it.
func (op *Operation) awaitsMovement() bool {
	if op.Kind == payment.Deposit {
		return !op.Status.Final()
	}
	return op.Status == payment.Succeeded && op.EndToEndID == ""
}

func (b *Batch) take(op *Operation, seen Movement) bool {
	if op.Kind != payment.Deposit {
		return b.name(op, seen)
	}
	return b.settle(op, seen)
}

// misfit is fits for a new sight of a movement that may be held already. If one sight named the payer, a later one
// that masks the payer changes nothing.
func (b *Batch) misfit(op *Operation, seen Movement, held *Movement) payment.CaseType {
	misfit := op.fits(&seen)
	if misfit == "" && held != nil {
		misfit = op.fits(held)
		seen.Counterparty = cmp.Or(seen.Counterparty, held.Counterparty)
	}
	if misfit == "" && op.Kind == payment.Deposit && op.TaxID != "" && seen.Counterparty == "" {
		if at, _ := b.siteOf(seen.ProviderSeq); !at.RestrictsPayer {
			return payment.CasePayerUnknown
		}
	}
	return misfit
}

// fits gives the way in which a movement is not what an operation asked for, or nothing.
func (op *Operation) fits(m *Movement) payment.CaseType {
	switch {
	case !op.makes(m):
		return m.unmatchedCase()
	case op.Kind != payment.Deposit:
		if m.Amount != op.Amount || m.Counterparty != "" && op.Kind == payment.Withdrawal && m.Counterparty != op.PixKey.Value {
			return payment.CaseUnmatchedPayout
		}
	case m.Amount != op.Amount:
		return payment.CaseWrongAmount
	case op.TaxID != "" && m.Counterparty != "" && m.Counterparty != string(op.TaxID):
		return payment.CaseWrongPayer
	}
	return ""
}

// whyNot says why a movement under an operation's key goes to suspense.
func (op *Operation) whyNot(m *Movement, misfit payment.CaseType) payment.CaseType {
	switch {
	case op.Status == payment.Failed || op.Status == payment.Cancelled:
		return payment.CasePaidAfterFailed
	case op.Status == payment.Succeeded && op.EndToEndID != "":
		return payment.CaseSecondPix
	default:
		return cmp.Or(misfit, m.unmatchedCase())
	}
}

// learn takes what a later sight of a movement adds: its key, its other party, or its original.
func (b *Batch) learn(held *Movement, seen Movement, op *Operation) {
	if held.OperationSeq != 0 {
		return
	}
	held.Counterparty = cmp.Or(held.Counterparty, seen.Counterparty)
	held.ChargeID = cmp.Or(held.ChargeID, seen.ChargeID)
	if held.Original == "" && seen.Original != "" {
		b.setOriginal(held, seen.Original)
		held.Parked = held.Account == payment.Suspense
	}
	switch {
	case op != nil && op.whyNot(held, "") == payment.CasePaidAfterFailed && held.Account == payment.Suspense && b.leftInSuspense(held) > 0:
		b.closePlacement(held)
		held.Key, held.OperationSeq, held.Parked = op.Key, op.Seq, false
		b.askWhereItBelongs(held, op, payment.CasePaidAfterFailed)
	case !held.keyed() && seen.keyed():
		held.Key = seen.Key
		b.strays.add(held.Key, held)
	}
	if held.Parked {
		b.linkReturns(b.originalOf(held))
	}
}

// suspend books a new movement to suspense, and with a cause, asks a person where it belongs.
func (b *Batch) suspend(seen Movement, op *Operation, cause payment.CaseType) {
	seen.Account = payment.Suspense
	m := b.insertMovement(seen)
	b.count(m.ProviderSeq, m.Direction, m.Amount)
	b.book(b.announceMovement(m, op), m.Direction, b.providerAccount(m.ProviderSeq), payment.Suspense, m.Amount)
	if cause != "" {
		b.askWhereItBelongs(m, op, cause)
	}
	b.linkReturns(m)
}

func (b *Batch) askWhereItBelongs(m *Movement, op *Operation, cause payment.CaseType) {
	m.Placement = cause
	opened := Case{ID: caseID(cause, m.subject()), Type: cause}
	if drift := b.driftThatCounted(m); drift != nil {
		opened.Related = drift.ID
	}
	b.openCase(opened, op, m)
}

// unpaidAfterDeadline reports whether a lookup, begun after a deposit's deadline, shows no Pix that
// it could take. Such a Pix would have settled it already.
func (op *Operation) unpaidAfterDeadline(e *evidence) bool {
	if !e.answersLookup() || op.ExpiresAt == 0 || e.answers.ClaimedAt < op.ExpiresAt {
		return false
	}
	if e.Record == nil {
		return e.Outcome == provider.NoSuchKey && !op.Refused
	}
	return e.Record.State != provider.Failed && (e.Record.State != provider.Paid || len(e.Movements) > 0)
}

// keepUnreadable stores what could not be read in a case. The same message again adds no second one.
func (b *Batch) keepUnreadable(e *evidence, op *Operation) {
	if op != nil && (e.source == payment.FromLookup || e.source == payment.FromReply) {
		b.raise(op, payment.CaseUnreadableMessage, e.Detail)
		return
	}
	text := cmp.Or(e.Detail, describe(e.Observation))
	b.openCase(Case{ID: caseID(payment.CaseUnreadableMessage, e.at.Account, text), Type: payment.CaseUnreadableMessage,
		ProviderSeq: e.at.row.Seq, Provider: e.at.Name, Evidence: text}, op, nil)
}

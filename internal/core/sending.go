package core

import (
	"cmp"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
)

// advance moves a pending operation on by one piece of evidence. Its switch is the whole procedure
// for sending money; what can keep a send back is in maySend.
func (b *Batch) advance(op *Operation, e *evidence, seen payment.StepType) {
	if b.tooLittleToGoOn(op, e) {
		b.lookUp(op, 0)
		return
	}
	if e.Record != nil || seen == payment.StepDuplicate {
		b.acknowledge(op, e)
	}
	if e.answersSend() && clearsDoubt(e.Outcome) {
		if op.InDoubt--; op.InDoubt == 0 {
			op.DoubtSince = 0
		}
	}
	if e.inquired && e.answersLookup() {
		b.noteInquiry(op, e)
	}

	switch {
	case e.Record != nil && op.contradictedBy(e.Record):
		b.mismatch(op, e)

	case op.Kind == payment.Deposit && op.unpaidAfterDeadline(e):
		b.abandon(op, payment.Expired, "")

	case seen == payment.StepPaid && op.paysOut():
		b.paid(op, e)

	case seen == payment.StepFailed && op.paysOut() && op.sendsInDoubt() > 1 && !e.at.FailureUsesKey:
		b.review(op, payment.CaseFailedInDoubt, e.Detail) // another send may yet pay under this key

	case seen == payment.StepFailed:
		op.ProviderCode = cmp.Or(op.NoticeCode, e.Code)
		b.abandon(op, payment.Failed, payment.ProviderFailed)

	case e.answers == nil:
		// Only a call's own result steers the next call.

	case seen == payment.StepDuplicate && e.answersSend():
		b.lookUp(op, 0)

	case seen == payment.StepRefused && e.answersSend():
		op.Refused, op.ProviderCode = true, e.Code
		b.lookUp(op, 0)

	case seen == payment.StepNotSent && e.answersSend() && op.sendsInDoubt() == 0 && !op.Acknowledged:
		b.send(op, b.backoff(op, e.RetryAfter))

	case op.Refused && (seen == payment.StepNoSuchKey || seen == payment.StepDraft):
		if op.paysOut() && (op.sendsInDoubt() > 0 || op.Acknowledged) {
			b.review(op, payment.CaseRefusedInDoubt, e.Detail)
		} else {
			b.abandon(op, payment.Failed, payment.ProviderRefused)
		}

	case seen == payment.StepNoSuchKey && op.Unasked:
		b.schedule(op, LaneWatch, max(b.landedAt(), b.now)) // a forgotten send may yet land at another account

	case seen == payment.StepDraft:
		b.send(op, b.backoff(op, 0))

	case seen == payment.StepNoSuchKey && e.answersLookup() && !op.Acknowledged:
		b.send(op, 0) // the same key and the same body; never a failure on this alone
	}

	// In progress, unclear, refused for a passing cause, or a lookup that failed: ask again later.
	if op.Status == payment.Pending && op.DueAt == 0 {
		b.lookUp(op, b.backoff(op, e.RetryAfter))
	}
}

// tooLittleToGoOn reports whether a failure or a draft, which no call of ours asked for, must wait for a lookup.
// Until an inquiry has been answered, another account may have paid.
func (b *Batch) tooLittleToGoOn(op *Operation, e *evidence) bool {
	if e.answers != nil || e.Record == nil || findingOf(&e.Observation) != dormant {
		return false
	}
	return op.Unasked && !e.inquired || e.Record.State == provider.Failed && b.mayHaveFailedBefore(op)
}

// mayHaveFailedBefore reports whether a list could be showing the failure of a send from before
// this history, whose key the provider had forgotten by the time that ours was made. A lookup shows the latest.
func (b *Batch) mayHaveFailedBefore(op *Operation) bool {
	return b.wary() && op.paysOut() && op.InDoubt > 0 && (op.LostSince == 0 || op.Resent)
}

// noteInquiry takes what a claimed inquiry that found no record has shown.
func (b *Batch) noteInquiry(op *Operation, e *evidence) {
	if op.LostSince != 0 {
		op.LostSince = max(op.LostSince, e.unpaidAt)
	}
	switch {
	case !op.Unasked:
	case e.clearsSend && op.InDoubt == 0:
		op.Unasked, op.Waits, op.WaitingSince = false, 0, 0
	case e.clearsSend:
		op.Unasked, op.Waits = false, 0
	case e.Outcome != provider.NoSuchKey:
		op.WaitingSince = earliest(op.WaitingSince, b.now) // so that an inquiry which is never answered opens a case
	}
}

// clearsDoubt reports whether a send with this outcome can never pay. A failed record is not among
// them: it may be an earlier send's.
func clearsDoubt(outcome provider.Outcome) bool {
	switch outcome {
	case provider.Refused, provider.NoBalance, provider.Unavailable, provider.NotSent, provider.Duplicate:
		return true
	default:
		return false
	}
}

// acknowledge notes that the provider holds the key. Only a draft is ever sent again after this.
func (b *Batch) acknowledge(op *Operation, e *evidence) {
	draft := e.Record != nil && e.Record.State == provider.Draft
	if !op.Acknowledged && op.InDoubt == 0 && !draft {
		b.proveRewind(payment.RecoveryUnknownKey)
		b.allowForEarlierPayout(op)
	}
	if e.Record != nil {
		op.Draft = draft
	}
	if e.Record != nil && !draft {
		b.stopWaiting(op)
	}
	if !op.Acknowledged {
		op.Acknowledged, op.Waits, op.Unasked = true, 0, false
		op.WaitingSince = earliest(op.WaitingSince, b.now)
	}
	if !draft {
		b.setStarved(op, false)
		op.Refused, op.ProviderCode, op.Awaits = false, "", ""
		if op.Lane.sends() || op.paysOut() && op.Lane == LaneWatch {
			b.lookUp(op, 0)
		}
	}
	if op.Kind == payment.Deposit && e.Record != nil && !op.contradictedBy(e.Record) {
		op.BRCode = cmp.Or(op.BRCode, e.Record.BRCode)
		op.ExpiresAt = cmp.Or(TimeOf(e.Record.ExpiresAt), op.ExpiresAt, b.now.Add(op.life()))
	}
}

// contradictedBy reports whether a record plainly describes something else. A missing field does not.
func (op *Operation) contradictedBy(r *provider.Record) bool {
	if r.Kind != "" && r.Kind != op.Kind {
		return true
	}
	if op.Kind == payment.Deposit && r.State == provider.Paid {
		return false // a paid charge is judged by the Pix that paid it
	}
	differs := r.Amount != 0 && r.Amount != op.Amount ||
		r.PixKey != "" && op.Kind == payment.Withdrawal && r.PixKey != op.PixKey.Value ||
		r.Original != "" && op.Kind == payment.Refund && r.Original != op.Original
	// Once one record has differed, another that merely leaves the fields out proves nothing.
	vague := r.Amount == 0 || op.Kind == payment.Withdrawal && r.PixKey == ""
	return differs || vague && op.Review == payment.CaseRecordMismatch
}

func (b *Batch) mismatch(op *Operation, e *evidence) {
	if op.paysOut() {
		b.review(op, payment.CaseRecordMismatch, describe(e.Observation))
	} else {
		b.abandon(op, payment.Failed, payment.ProviderMismatch)
	}
	b.receivePayout(e, op)
}

func (b *Batch) paid(op *Operation, e *evidence) {
	switch m := e.payout(op); {
	case m.EndToEndID != "":
		if !b.settle(op, m) {
			b.review(op, payment.CaseRecordMismatch, describe(e.Observation))
		}
	case op.Kind == payment.Withdrawal:
		b.settleUnnamed(op)
	}
	// A refund waits for its return's id. Without it, that return would look like one that we
	// did not ask for, and be debited again.
}

// revisit takes evidence about an operation that has ended. It changes no final status.
func (b *Batch) revisit(op *Operation, e *evidence, seen payment.StepType) {
	const lookupTries = 10
	b.receivePayout(e, op)
	switch {
	case seen == payment.StepFailed && op.Status == payment.Succeeded:
		b.raise(op, payment.CaseFailedAfterPaid, describe(e.Observation))

	case op.ProviderSeq == 0:
		// There is nobody to ask.

	case e.answersLookup() && op.Waits < lookupTries && (Failing(e.Outcome) || op.paysOut() && op.awaitsMovement()):
		b.lookUp(op, b.backoff(op, e.RetryAfter))
	}
}

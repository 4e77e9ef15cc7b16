package core

import (
	"slices"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
)

// This file limits what a webhook may do alone. A shared secret can leak, and notices overtake each other. So
// no webhook releases a hold, and one that is not Proven makes no money spendable: each prompts a lookup, and
// the provider's answer decides.

// unproven reports whether the evidence is a webhook that rests on a shared secret.
func (e *evidence) unproven() bool { return e.source == payment.FromWebhook && !e.Proven }

// screen takes out of a webhook what only a lookup may say of its operation, and prompts that lookup.
func (b *Batch) screen(op *Operation, e *evidence) {
	if op.ProviderSeq == 0 || e.answers != nil || e.source != payment.FromWebhook && e.Outcome != provider.Mentioned {
		return
	}
	failed := e.Record != nil && e.Record.State == provider.Failed
	if failed && op.Status == payment.Pending {
		op.NoticeCode = e.Code // a lookup may give no cause
	}
	switch {
	case failed && released(op.Status):
	case failed, op.Kind == payment.Deposit && e.unproven() && e.Record != nil:
		e.Record = nil
		if failed || op.Status == payment.Pending && len(e.Movements) == 0 {
			b.prompt(op)
		}
	case e.Outcome == provider.Mentioned, e.Outcome == provider.Unreadable:
		b.prompt(op)
	}
}

// prompt has an operation looked up at once, or as soon as the call that is out has been answered.
func (b *Batch) prompt(op *Operation) {
	op.PromptedAt, op.Waits = b.now, 0
	b.lookUp(op, 0)
}

// awaitConfirmation notes a Pix that would pay a deposit, and reports whether that is all there is to do with it.
// A second such Pix is not kept back, since a lookup may show only one of the two.
func (b *Batch) awaitConfirmation(op *Operation, seen *Movement, e *evidence) bool {
	if op.Announced != "" && op.Announced != seen.EndToEndID {
		return false
	}
	op.Announced = seen.EndToEndID
	if !op.isAt(e) && op.Status == payment.Pending {
		b.moveTo(op, e.at.row) // the lookup must ask the account that says that it was paid
	}
	b.prompt(op)
	return true
}

// followUp runs after a call's result. It sees to the lookups that a webhook has prompted.
func (b *Batch) followUp(op *Operation, e *evidence) {
	switch {
	case op.PromptedAt == 0:
	case e.answers.ClaimedAt < op.PromptedAt && (op.Status == payment.Pending || b.expectsMoney(op)):
		b.lookUp(op, 0) // the webhook came while this call was out
	case !e.answersLookup() || Failing(e.Outcome):
	case op.Status != payment.Pending && b.expectsMoney(op) && b.now.Sub(op.PromptedAt) < longestBackoff*e.at.PollInterval:
		b.lookUp(op, b.backoff(op, 0)) // lookups may lag behind webhooks, and nothing else would ask again
	default:
		op.PromptedAt, op.Announced = 0, ""
	}
}

// expectsMoney reports whether a webhook has announced money for an operation that no lookup has shown yet.
func (b *Batch) expectsMoney(op *Operation) bool {
	if op.Kind == payment.Deposit {
		return op.Announced != ""
	}
	if op.EndToEndID == "" {
		return false
	}
	return slices.ContainsFunc(b.returns.get(op.EndToEndID), func(r *Movement) bool { return r.Unconfirmed })
}

// keepAnnounced books to suspense the Pix that a webhook announced for a deposit which another Pix has now paid.
func (b *Batch) keepAnnounced(op *Operation, e *evidence) {
	id := op.Announced
	if id == "" || op.Status != payment.Succeeded {
		return
	}
	if op.Announced = ""; b.movement(id, payment.In) == nil {
		// Its time was not kept. The earliest possible is the safe one, should a rewind have lost what was done with it.
		since := earliest(op.CreatedAt, op.LostSince).UTC()
		second := e.movement(provider.Movement{EndToEndID: id, Direction: payment.In, Amount: op.Amount, At: since})
		second.OperationSeq, second.Unconfirmed = op.Seq, true
		b.suspend(second, op, payment.CaseSecondPix)
	}
}

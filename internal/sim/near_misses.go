package sim

import (
	"slices"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
)

// This file fails on steps that could lose money, even where luck has kept them from it. Such losses are too rare
// for a short run to show, so a run that is focused on history checks the steps themselves.

func (w *world) judgeFailure(op *core.Operation) {
	if w.Focus != OnHistory || !paysOut(op.Kind) || op.LostSince == 0 {
		return
	}
	if op.Failure == payment.ProviderRefused || op.Failure == payment.ProviderFailed && !w.sites[op.ProviderSeq-1].FailureUsesKey {
		fail("%s has failed, and a send that a rewind lost may still pay", op.Key)
	}
}

func (w *world) judgeResend(op *core.Operation, call *core.Call) {
	if w.Focus == OnHistory && op.LostSince != 0 && call.ClaimedAt.Sub(op.LostSince) >= w.siteNamed(call.Provider).KeyMemory/2 {
		fail("%s is sent, and the provider may have forgotten a send that a rewind lost", op.Key)
	}
}

// judgeObjections takes those of a resume that was rehearsed.
func (w *world) judgeObjections(resume *core.Resume) {
	g := &w.db.gateway
	objects := slices.ContainsFunc(resume.Objections, func(o payment.Objection) bool { return o.Reason == payment.WalletBelowZero })
	if w.Focus != OnHistory || !g.Recovering || g.Epoch != resume.Epoch || len(resume.Objections) == 0 || objects {
		return
	}
	for _, wallet := range wallets {
		if w.db.accounts[wallet].Balance < 0 && w.db.tally.sunk[wallet] {
			fail("%s went below zero in the recovery, and resume does not object", wallet)
		}
	}
}

// judgeCancel rehearses a cancel whose inquiry has been answered. It must not succeed on a lookup that failed, or
// while a forgotten request may still land.
func (w *world) judgeCancel(cancel core.Cancel) {
	answers := cancel.Inquiry().Answers
	unanswered := slices.ContainsFunc(answers, func(seen provider.Observation) bool { return seen.Outcome == provider.Unclear })
	found := slices.ContainsFunc(answers, func(seen provider.Observation) bool { return seen.Outcome == provider.Found })
	early := w.now < w.rules.LandedAt(&w.db.gateway)
	op := w.db.operation(cancel.Key)
	needsInquiry := op == nil && w.db.gateway.Recovering || op != nil && op.Unasked && op.Epoch == w.db.gateway.Epoch
	if needsInquiry && !found && (unanswered || early) && w.rehearse(&cancel).Refusals[0] == nil {
		fail("%s would be cancelled, and no lookup has shown that it will not be paid", cancel.Key)
	}
}

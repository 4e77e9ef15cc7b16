package sim

import (
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/sandbox/books"
)

// workCases has an admin look at every open case. Each decision is true as its batch forms.
func (w *world) workCases() {
	for _, seq := range w.db.openCases {
		id := row(w.db.cases, seq).ID
		if _, ok := w.decide(id); !ok {
			continue
		}
		var decision payment.ResolveRequest
		w.submit(&job{build: func() []core.Command {
			var ok bool
			if decision, ok = w.decide(id); !ok {
				return nil
			}
			decision.Reason = "checked against the statement"
			return []core.Command{must(core.NewResolve(id, decision, "admin"))}
		}, done: func(refusal error) {
			switch payment.CodeOf(refusal) {
			case "":
				w.reached[adminGoals[decision.Action]]++
			case payment.Conflict, payment.AlreadyResolved:
				w.tracef("admin: %s of case %d: %v", decision.Action, seq, refusal)
			default:
				fail("an admin's %s was refused: %v", decision.Action, refusal)
			}
		}, lost: func() {}})
	}
}

// decide gives the right answer to a case, if there is one yet.
func (w *world) decide(id uuid.UUID) (payment.ResolveRequest, bool) {
	c := row(w.db.cases, w.db.byCase[id])
	if c == nil || c.ResolvedAt != 0 || w.recovery != nil {
		return payment.ResolveRequest{}, false
	}
	switch actions := c.Type.Actions(); {
	case slices.Contains(actions, payment.Paid):
		return w.verdict(w.byKey[c.Key])
	case slices.Contains(actions, payment.Assign) && c.MovementSeq != 0:
		return w.placement(row(w.db.movements, c.MovementSeq))
	}
	// A case about a provider is left to close by itself, since operations may be waiting on it.
	waits := c.Type == payment.CaseProviderDown || c.Type == payment.CaseProviderNoBalance
	return payment.ResolveRequest{Action: payment.Dismiss}, !waits
}

// verdict says whether an operation was paid, once nothing more can happen under its key.
func (w *world) verdict(r *request) (payment.ResolveRequest, bool) {
	if !paysOut(r.content.Kind) {
		return payment.ResolveRequest{}, false // a charge is paid or expires
	}
	if record, paid := r.record(books.Paid); paid {
		return payment.ResolveRequest{Action: payment.Paid, EndToEndID: record.EndToEndID}, true
	}
	return payment.ResolveRequest{Action: payment.NotPaid}, r.quiet()
}

// quiet reports whether no send is on its way, and no payment in progress.
func (r *request) quiet() bool {
	if !paysOut(r.content.Kind) {
		return true
	}
	_, inProgress := r.record(books.Pending)
	return r.sendsOut == 0 && !inProgress
}

// placement says whose a movement in suspense is. What an operation or an original will claim is left to it.
func (w *world) placement(m *core.Movement) (payment.ResolveRequest, bool) {
	actual, _ := w.sites[m.ProviderSeq-1].books.Movement(m.EndToEndID)
	assign := payment.ResolveRequest{Action: payment.Assign, Wallet: payment.Business}
	switch {
	case actual.Original != "":
		return assign, false
	case actual.Key == "":
		assign.Wallet = holder(wallets[actual.ID%w.wallets])
		return assign, true
	}
	r := w.byKey[uuid.MustParse(actual.Key)]
	if r.content.Kind == payment.Deposit {
		assign.Wallet = holder(r.content.Wallet)
		return assign, w.db.operation(r.Key) != nil || released(r.told)
	}
	return assign, r.usurped
}

// pause stops sending for a while. Its resume names the epoch, so it cannot end a recovery.
func (w *world) pause() {
	if !w.strikes(0.3) || w.recovery != nil {
		return
	}
	era, epoch := w.era, w.db.gateway.Epoch
	w.insist(func() []core.Command {
		if w.era != era {
			return nil
		}
		return []core.Command{core.Pause{}}
	}, func(error) {
		w.reached[adminPauses]++
		w.after(20*time.Second, func() { w.insist(just(core.Resume{Epoch: epoch}), func(error) {}) })
	})
}

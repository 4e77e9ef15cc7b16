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
	w.workApprovals()
	for _, seq := range w.db.openCases {
		id := row(w.db.cases, seq).ID
		if _, ok := w.decide(id); !ok {
			if row(w.db.cases, seq).Type == payment.CaseRefusedInDoubt && w.strikes(0.1) && !w.blind() {
				w.giveUpHastily(id)
			}
			continue
		}
		if w.deciding[id] {
			continue
		}
		w.deciding[id] = true
		var decision payment.ResolveRequest
		w.inquire(func() core.Inquirer {
			fresh, ok := w.decide(id)
			if !ok || decision.Action != "" && fresh.Action != decision.Action {
				delete(w.deciding, id)
				return nil
			}
			decision = fresh
			// This admin can see the network, and so knows that nothing is on its way.
			fresh.Reason, fresh.MayStillPay = "checked against the statement", fresh.Action == payment.NotPaid
			return must(core.NewResolve(id, fresh, "admin"))
		}, func(_ core.Inquirer, refusal error) {
			delete(w.deciding, id)
			switch payment.CodeOf(refusal) {
			case "":
				w.reached[adminGoals[decision.Action]]++
			case payment.Conflict, payment.AlreadyResolved, payment.Unavailable, payment.NotFound:
				w.tracef("admin: %s of case %d: %v", decision.Action, seq, refusal)
			default:
				fail("an admin's %s was refused: %v", decision.Action, refusal)
			}
		})
	}
}

// giveUpHastily has an admin declare a payout not paid with no evidence, but stop at the warning that it may still pay.
func (w *world) giveUpHastily(id uuid.UUID) {
	w.inquire(func() core.Inquirer {
		return must(core.NewResolve(id, payment.ResolveRequest{Action: payment.NotPaid, Reason: "the statement is empty"}, "admin"))
	}, func(_ core.Inquirer, refusal error) {
		w.reach(adminIsWarned, payment.CodeOf(refusal) == payment.Conflict)
	})
}

// decide gives the right answer to a case, if there is one yet.
func (w *world) decide(id uuid.UUID) (payment.ResolveRequest, bool) {
	c := row(w.db.cases, w.db.byCase[id])
	if c == nil || c.ResolvedAt != 0 || w.db.gateway.Recovering && w.chance(0.7) {
		return payment.ResolveRequest{}, false
	}
	switch actions := c.Type.Actions(); {
	case slices.Contains(actions, payment.Paid):
		return w.verdict(w.byKey[c.Key])
	case slices.Contains(actions, payment.Assign) && c.MovementSeq != 0:
		return w.placement(row(w.db.movements, c.MovementSeq))
	}
	// A case about a provider is left to close by itself, since operations may be waiting on it.
	waits := c.Type == payment.CaseProviderDown || c.Type == payment.CaseProviderNoBalance || c.Type == payment.CaseBalanceDrift && !w.healed
	return payment.ResolveRequest{Action: payment.Dismiss}, !waits
}

// verdict says whether an operation was paid, once nothing more can happen under its key.
func (w *world) verdict(r *request) (payment.ResolveRequest, bool) {
	if !paysOut(r.content.Kind) {
		return payment.ResolveRequest{}, false // a charge is paid or expires
	}
	if record, paid := w.record(r, books.Paid); paid {
		// The gateway books it to the operation's account, so one that another has paid must wait for a list.
		op := w.db.operation(r.Key)
		_, atOwn := w.sites[op.ProviderSeq-1].books.Movement(record.EndToEndID)
		placeable := atOwn || w.db.movement(outward(record.EndToEndID)) != nil
		return payment.ResolveRequest{Action: payment.Paid, EndToEndID: record.EndToEndID}, placeable
	}
	return payment.ResolveRequest{Action: payment.NotPaid}, w.quiet(r)
}

// quiet reports whether no send is on its way, and no payment in progress.
func (w *world) quiet(r *request) bool {
	_, inProgress := w.record(r, books.Pending)
	return r.sendsOut == 0 && !inProgress
}

// placement says whose a movement in suspense is. What an operation or an original will claim is left to it.
func (w *world) placement(m *core.Movement) (payment.ResolveRequest, bool) {
	actual, _ := w.sites[m.ProviderSeq-1].books.Movement(m.EndToEndID)
	assign := payment.ResolveRequest{Action: payment.Assign, Wallet: payment.Business}
	r := w.requestUnder(actual.Key)
	switch {
	case actual.Original != "":
		// A return goes where its Pix went. A refund of ours is left to its key.
		original := w.db.movement(m.OriginalID())
		if original != nil && original.Account == payment.Suspense &&
			(m.Placement == payment.CaseSecondPix || m.Placement == payment.CasePaidAfterFailed && w.healed) {
			return payment.ResolveRequest{Action: payment.Dismiss}, true // it is set against its Pix already
		}
		if original == nil || original.Account == payment.Suspense {
			return assign, original != nil && original.Placement == "" // nobody will place that Pix
		}
		assign.Wallet = original.Account
		return assign, r == nil || m.OperationSeq != 0 || r.excused
	case r == nil:
		assign.Wallet = holder(wallets[actual.ID%w.wallets])
		return assign, true
	case r.usurped && (actual.Amount != r.content.Amount || actual.PixKey != payee):
		return assign, m.Key == r.Key
	}
	assign.Wallet = holder(r.content.Wallet)
	op := w.db.operation(r.Key)
	if r.content.Kind == payment.Deposit {
		return assign, op != nil || released(r.told)
	}
	// A withdrawal that a rewind has lost, and that nobody will repeat, is paid for by its own wallet.
	forgotten := op == nil && r.answered && m.Key == r.Key
	return assign, forgotten || op != nil && op.Status.Final() && op.EndToEndID != m.EndToEndID && (op.EndToEndID != "" || released(op.Status))
}

// workApprovals has an admin approve or reject what waits. The decision is made on a page that may be stale.
func (w *world) workApprovals() {
	for _, due := range w.db.due {
		op := row(w.db.operations, due.seq)
		if op.Stage() != payment.StageApproval || !w.healed && w.chance(0.7) {
			continue
		}
		r, shown := w.byKey[op.Key], op.Awaits
		if released(r.told) || w.chance(0.4) {
			w.tryCancel(r)
			if released(r.told) || w.chance(0.3) {
				continue // or else another admin approves it at the same time
			}
		}
		approve := must(core.NewApprove(r.Identity, payment.ApproveRequest{Reason: "still owed", Shown: shown}, "admin"))
		build := func() []core.Command {
			if released(r.told) {
				return nil
			}
			return []core.Command{approve}
		}
		for range pick(w, 1, 2) { // a second click
			w.submit(&job{build: build, lost: func() {}, done: func(refusal error) {
				if refusal == nil && approve.Ended != "" && approve.Ended != shown {
					fail("%s was approved as %s, and that ended %s", r.Key, shown, approve.Ended)
				}
			}})
		}
	}
}

// pause stops sending for a while. watchForRecovery ends it.
func (w *world) pause() {
	if !w.strikes(0.3) || w.db.gateway.Recovering {
		return
	}
	w.reached[adminPauses]++
	w.pausing++
	w.offline(core.Pause{All: w.chance(0.5)})
	w.after(20*time.Second, func() { w.pausing-- })
}

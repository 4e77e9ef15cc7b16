package sim

import (
	"context"
	"slices"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/sandbox/books"
)

// This file is what the backend and the operator do after a rewind. A careless operator resumes before the
// backend has caught up, or even begun to.

// planCatchUp has the backend go through what the database has lost: soon, or only long after.
func (w *world) planCatchUp() {
	wait := w.upTo(5 * time.Second)
	if w.chance(w.careless) {
		wait = w.upTo(pick(w, time.Minute, 10*time.Minute))
	}
	w.catchingUp++
	w.at(w.now.Add(wait), func() {
		at, spacing := w.now, pick(w, 0, 10*time.Millisecond, 100*time.Millisecond)
		// A careless backend sees to its payouts first, and to what funded them only later.
		var fundsLag time.Duration
		if w.chance(w.careless / 2) {
			fundsLag = 2 * time.Minute
		}
		for _, r := range w.requests {
			op := w.db.operation(r.Key)
			if !r.lost || r.bulk != nil || r.bySupport && r.answered || op != nil && op.Status.Final() {
				continue
			}
			at, r.answered = at.Add(spacing), false
			if paysOut(r.content.Kind) {
				w.at(at, func() { w.redo(r) })
			} else {
				w.at(at.Add(fundsLag), func() { w.redo(r) })
			}
		}
		for _, b := range w.bulks {
			w.giveAgain(b)
		}
		w.at(at, func() { w.catchingUp-- })
	})
}

// redo cancels what the caller was told had failed or been cancelled, and repeats the rest.
func (w *world) redo(r *request) {
	if released(r.told) {
		w.cancelReleased(r, func() { r.answered = true })
	} else {
		w.create(r)
	}
}

func (w *world) cancelReleased(r *request, done func()) {
	wasBlind := w.blind()
	w.cancelOnce(r, func(refusal error) {
		switch code := payment.CodeOf(refusal); {
		case code == payment.TooLate && r.exposed && (wasBlind || w.blind()):
			// With no sign of the rewind, the gateway takes a send that it remembers to be in doubt.
		case code == payment.TooLate && w.db.operation(r.Key) != nil && w.db.operation(r.Key).InDoubt > 0:
			// A send that the database remembers may still land. An admin decides it.
		case code == payment.Unavailable:
			w.after(20*time.Second, func() { w.cancelReleased(r, done) })
			return
		case code == payment.TooLate && paysOut(r.content.Kind) && !r.usurped && !w.anyForgets():
			// An open charge, someone else's payment under the key, or a key that may be forgotten is a fair reason.
			w.breach(r, "%s was %s before the rewind, and its cancel was refused: %v", r.Key, r.told, refusal)
		}
		w.reach(callerCancelsInRecovery, refusal == nil && w.db.gateway.Recovering)
		done()
	})
}

func (w *world) anyForgets() bool {
	return slices.ContainsFunc(w.sites, func(s *site) bool { return s.books.Traits().KeyMemory != 0 })
}

// attempt is one try at a resume.
type attempt struct {
	*world
	era      int64
	began    core.Time
	resume   core.Resume
	refusals int
}

// watchForRecovery has the operator see to a recovery, or to a pause that a snapshot brought back.
func (w *world) watchForRecovery() {
	g := &w.db.gateway
	early := w.chance(w.careless)
	if w.resuming || !g.Recovering && (!g.Paused || w.pausing > 0) || w.catchingUp > 0 && !early {
		return
	}
	w.reach(operatorResumesEarly, w.catchingUp > 0 && g.Recovering)
	w.resuming = true
	(&attempt{world: w}).begin()
}

func (a *attempt) begin() {
	a.era, a.began = a.world.era, a.now
	nothingLost := a.lostFrom == 0 && a.chance(0.7) || a.lostFrom != 0 && a.refusals == 0 && a.chance(a.careless/4)
	a.resume = core.Resume{Epoch: a.db.gateway.Epoch, NothingLost: nothingLost}
	if !a.db.gateway.Recovering {
		a.finish()
		return
	}
	if after := a.commandRules().CompareAfter(&a.db.gateway, nothingLost); a.now < after && !a.chance(a.careless) {
		a.at(after, a.begin)
		return
	}
	a.resume.ComparedAt = a.now
	ask := &core.AskAbout{}
	a.insist(func() []core.Command {
		ask = &core.AskAbout{Operations: a.openPayouts()}
		return []core.Command{ask}
	}, func(error) {
		results := []core.Command{core.Heartbeat{MaxAge: time.Hour}}
		for i := range ask.Calls {
			results = append(results, ask.Calls[i].Result(a.answer(ask.Calls[i].Questions())...))
		}
		a.insist(just(results...), func(error) { a.check(a.sites) })
	})
}

func (w *world) openPayouts() (ids []core.Identity) {
	for i := range w.db.operations {
		if op := &w.db.operations[i]; op.Status == payment.Pending && paysOut(op.Kind) {
			ids = append(ids, op.Identity)
		}
	}
	return ids
}

// check compares each account in turn. One that is taken to have no lists shows only its balance.
func (a *attempt) check(sites []*site) {
	if len(sites) == 0 {
		a.finish()
		return
	}
	s := sites[0]
	s.readBalance(!s.listless, func(reading *core.Reading) {
		check := payment.ProviderCheck{Provider: s.Name, Incomplete: "its list could not be read"}
		if reading != nil {
			check.Incomplete, check.Shortfall = "", reading.Shortfall
		}
		a.resume.Checks = append(a.resume.Checks, check)
		a.check(sites[1:])
	})
}

// finish resumes. An operator who is refused tries again, and in the end forces it; a careless one at once.
func (a *attempt) finish() {
	if a.world.era != a.era {
		a.resuming = false
		return
	}
	before := a.db.gateway
	a.judgeOutlook(a.resume)
	refusal := a.command(&a.resume)
	for _, objection := range a.resume.Objections {
		a.reach(objectionGoals[objection.Reason], true)
	}
	switch {
	case refusal == nil:
		a.resuming = false
		if before.Recovering {
			a.judgeResume(&before)
		}
	case a.resume.Overridden == nil && len(a.resume.Objections) > 0 && (a.refusals >= 2 || a.chance(a.careless)):
		a.resume.Overridden = a.resume.Objections
		a.after(5*time.Second, a.finish)
	default:
		a.tracef("resume: %v", refusal)
		a.refusals++
		a.after(20*time.Second, a.begin)
	}
}

// judgeOutlook requires that whatever would be sent at once after a resume has been shown as about to leave.
func (w *world) judgeOutlook(resume core.Resume) {
	outlook := &core.Outlook{Operations: w.openPayouts(), NothingLost: resume.NothingLost, Checks: resume.Checks}
	w.rehearse(outlook)
	w.rehearse(&resume)
	w.judgeObjections(&resume)
	resume.Overridden = resume.Objections
	commands := []core.Command{&resume}
	for _, s := range w.sites {
		commands = append(commands, &core.Claim{Provider: s.Name, Limit: w.Operations})
	}
	if done := w.rehearse(commands...); done.Refusals[0] != nil || done.Changes.Noticed != "" {
		return
	}
	for _, claim := range commands[1:] {
		for _, call := range claim.(*core.Claim).Calls {
			shown := slices.ContainsFunc(outlook.Leaving, func(op *core.Operation) bool { return op.Key == call.Order.Key })
			if call.Send && paysOut(call.Order.Kind) && !shown && outlook.Overdrawn.Count == 0 {
				fail("resume would send %s, and does not show it", call.Order.Key)
			}
		}
	}
}

func (w *world) rehearse(commands ...core.Command) *engine.Committed {
	return must(engine.Rehearse(context.Background(), transaction{world: w}, w.commandRules(), commands))
}

// judgeResume checks a recovery that has just ended, by the providers' books.
func (a *attempt) judgeResume(before *core.Gateway) {
	a.tracef("resumed: %+v", a.resume)
	covered := a.lostFrom != 0 && before.RewoundTo <= a.lostFrom && before.NoticedAt >= a.rewoundAt
	switch {
	case a.resume.NothingLost && a.lostFrom != 0 && before.Cause == payment.RecoveryBackup:
		fail("a backup was resumed as if nothing was lost")
	case a.resume.NothingLost:
		a.reach(operatorDeclaresNothingLost, a.lostFrom == 0)
	case covered:
		a.lostFrom = 0
		for _, r := range a.requests {
			r.exposed = false
		}
	}
	if a.resume.Overridden != nil {
		a.reached[operatorForces]++
		return
	}
	for _, wallet := range wallets {
		if balance := a.db.accounts[wallet].Balance; balance < 0 && a.db.tally.sunk[wallet] {
			fail("resumed, and %s went below zero in the recovery", wallet)
		}
	}
	for _, s := range a.sites {
		for _, m := range s.books.Movements(0) {
			held, at := a.db.movement(movementID(m)), core.TimeOf(m.At)
			if !s.listless && m.Type == books.PixSent && before.RewoundTo < at && at < a.began && (held == nil || held.Account == payment.Suspense) {
				fail("resumed, and no wallet has paid for %s, which left since the rewind", m.EndToEndID)
			}
		}
	}
}

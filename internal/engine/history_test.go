package engine_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/sandbox/books"
)

// These are the signs of a rewind, and its date, on a clock that the test moves.

func (w *world) gateway() core.Gateway { return must(w.Store().Gateway(w.ctx)) }

func (w *world) recovering(want payment.RecoveryCause) {
	w.t.Helper()
	if g := w.gateway(); g.Recovering != (want != "") || g.Recovering && g.Cause != want {
		w.t.Fatalf("recovering is %t with the cause %q, want the cause %q", g.Recovering, g.Cause, want)
	}
}

func (w *world) rewoundTo(want time.Time) {
	w.t.Helper()
	if got := w.gateway().RewoundTo.UTC(); !got.Equal(want) {
		w.t.Fatalf("the rewind is dated %s, want %s", got, want)
	}
}

// snapshot copies the database, and gives what puts it back with no word to the gateway. The mark goes back
// too, as in a snapshot of the whole disk. The node is left stopped.
func (w *world) snapshot() (putBack func()) {
	w.stop()
	database, mark := must(os.ReadFile(w.path)), must(os.ReadFile(w.path+"-mark"))
	w.start()
	return func() {
		w.stop()
		check(os.WriteFile(w.path, database, 0o600))
		check(os.WriteFile(w.path+"-mark", mark, 0o600))
		w.wait(time.Second)
	}
}

// command runs a command on a stopped gateway.
func (w *world) command(c core.Command) {
	db := must(store.Open(w.ctx, w.path, store.Options{Clock: w.clock}))
	defer db.Close()
	check(must(engine.Commit(w.ctx, db, core.Rules{GuardHistory: w.guarded, MaxDowntime: w.maxDowntime}, 1, []core.Command{c})).Refusals[0])
}

// serve lets time pass under a running node.
func (w *world) serve(span time.Duration) {
	for end := w.now.Add(span); w.now.Before(end); {
		w.wait(min(end.Sub(w.now), w.maxDowntime))
		w.do(core.Heartbeat{})
	}
}

func guarded(t *testing.T, traits books.Traits) *world {
	w := newWorld(t, traits)
	w.stop()
	w.guarded = true
	w.start()
	return w
}

func TestDowntimeIsASignOnlyPastItsLimitAndWhateverCommandsRan(t *testing.T) {
	w := guarded(t, books.Traits{})
	w.stop()
	w.wait(2 * w.maxDowntime)
	w.start()
	w.recovering("") // it held no operation
	w.fund("ana", 100)
	w.stop()
	w.wait(w.maxDowntime)
	w.start()
	w.recovering("")

	served := w.now
	w.stop()
	w.wait(w.maxDowntime)
	w.command(core.Pause{})
	w.wait(time.Second)
	w.start()
	w.recovering(payment.RecoveryDowntime)
	w.rewoundTo(served)
}

func TestAResumeOnAStoppedGatewayAccountsForItsDowntime(t *testing.T) {
	w := guarded(t, books.Traits{})
	w.fund("ana", 100)
	w.stop()
	w.wait(2 * w.maxDowntime)
	w.command(core.Recover{})
	db := must(store.Open(w.ctx, w.path, store.Options{Clock: w.clock}))
	resume := &core.Resume{Epoch: must(db.Gateway(w.ctx)).Epoch, ComparedAt: core.TimeOf(w.now),
		Overridden: []payment.Objection{{Reason: payment.AccountNotChecked, Provider: "main"}}}
	check(db.Close())
	w.command(resume)
	w.start()
	w.recovering("")
}

func TestALateSignIsDatedBeforeTheNodeStarted(t *testing.T) {
	for name, sign := range map[string]func(w *world, cursor string){
		"a cursor": func(w *world, cursor string) {
			refused(w.t, errOf(w.Events(w.ctx, payment.Paging{After: cursor}, 0)), payment.CursorLost)
		},
		"recover": func(w *world, _ string) { w.do(core.Recover{}) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, books.Traits{})
			w.serve(24 * time.Hour)
			w.fund("ana", 100)
			taken, putBack := w.now, w.snapshot()
			w.wait(time.Hour)
			w.fund("ana", 100)
			cursor := must(w.Events(w.ctx, payment.Paging{}, 0)).Next
			putBack()
			w.start()
			w.serve(time.Hour)
			w.stop()
			w.start()
			w.recovering("")
			sign(w, cursor)
			w.rewoundTo(taken)
		})
	}
}

func TestOnlyAnAuthenticCursorThatNoRecoveryAllowsForIsASign(t *testing.T) {
	w := newWorld(t, books.Traits{})
	w.fund("ana", 100)
	putBack := w.snapshot()
	w.wait(time.Second)
	w.fund("ana", 100)
	cursor := must(w.Events(w.ctx, payment.Paging{}, 0)).Next
	putBack()
	w.start()
	lost := func(cursor string) {
		refused(t, errOf(w.Events(w.ctx, payment.Paging{After: cursor}, 0)), payment.CursorLost)
	}
	unsigned, signature, _ := strings.Cut(cursor, ".")
	for _, madeUp := range []string{unsigned, unsigned + ".00", "e9-1." + signature} {
		lost(madeUp)
		w.recovering("")
	}
	lost(cursor)
	w.recovering(payment.RecoveryCursorLost)
	refused(t, w.Do(w.ctx, w.resuming(true)), payment.Conflict)
	w.resume()
	lost(cursor)
	w.recovering("")
}

func TestTheDateMovesOnlyBackUntilWaryTimeEnds(t *testing.T) {
	w := newWorld(t, books.Traits{})
	w.serve(24 * time.Hour)
	first := w.now
	w.do(core.Recover{})
	w.serve(time.Hour)
	w.do(core.Recover{AsOf: core.TimeOf(w.now)})
	w.rewoundTo(first)
	refused(t, w.Do(w.ctx, core.Recover{AsOf: core.TimeOf(w.now.Add(time.Second))}), payment.InvalidRequest)
	first = first.Add(-time.Hour)
	w.do(core.Recover{AsOf: core.TimeOf(first)})
	w.resume()

	w.serve(6 * 24 * time.Hour)
	w.do(core.Recover{})
	w.rewoundTo(first)
	w.resume()
	w.serve(7 * 24 * time.Hour)
	w.do(core.Recover{})
	w.rewoundTo(w.now)
}

func TestWhatWasConfirmedForOneRestoreDoesNotEndTheNext(t *testing.T) {
	w := funded(t, books.Traits{})
	restore := w.backUp()
	restore()
	confirmed := w.resuming(false)
	restore()
	refused(t, w.Do(w.ctx, confirmed), payment.Conflict)
}

func TestNothingLostLeavesNoDoubtAndNoWaryTime(t *testing.T) {
	w := funded(t, books.Traits{KeyMemory: 24 * time.Hour})
	w.do(core.Recover{})
	w.run(48 * time.Hour)
	w.is("w", "approval")
	w.do(w.resuming(true))
	w.settle()
	w.is("w", "SUCCEEDED")
	if g := w.gateway(); g.WaryUntil() != 0 {
		t.Errorf("it is wary until %s", g.WaryUntil().UTC())
	}
}

func TestNothingLostWithdrawsOnlyItsOwnRecoverysDoubt(t *testing.T) {
	w := funded(t, books.Traits{})
	w.backUp()()
	w.resume()
	w.do(core.Recover{})
	w.settle()
	w.do(w.resuming(true))
	w.settle()
	w.awaits("w", payment.Unconfirmed)
	w.sent(0)
}

func TestNothingLostIsRefusedOnceAProviderShowsAForgottenSend(t *testing.T) {
	w := funded(t, books.Traits{})
	putBack := w.snapshot()
	w.step()
	putBack()
	w.start()
	w.do(core.Recover{})
	w.settle()
	refused(t, w.Do(w.ctx, w.resuming(true)), payment.Conflict)
}

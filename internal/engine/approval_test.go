package engine_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox/books"
)

func (w *world) awaits(id string, want payment.ApprovalReason) { //nolint:unparam // the id makes each test read plainly
	w.t.Helper()
	if w.is(id, "approval"); w.get(id).Approval.Reason != want {
		w.t.Fatalf("%s waits as %s, want %s", id, w.get(id).Approval.Reason, want)
	}
}

func (w *world) approve(id, why string, shown payment.ApprovalReason) error {
	_, _, err := w.Approve(w.ctx, id, payment.ApproveRequest{Reason: why, Shown: shown}, "dora")
	return err
}

// spentTwice has "w" open at a backup, and ana's only 100 paid out as "paid" in the time that was lost.
func spentTwice(t *testing.T) *world {
	w := funded(t, books.Traits{KeyMemory: 24 * time.Hour})
	restore := w.backUp()
	must(w.Cancel(w.ctx, "w"))
	w.withdraw("paid", 100)
	w.step()
	restore()
	w.withdraw("paid", 100)
	w.resume()
	w.settle()
	return w
}

func TestNoPathSendsAPayoutThatWaits(t *testing.T) {
	w := spentTwice(t)
	must(w.Ask(w.ctx, "w"))
	w.settle()
	w.hear(provider.Observation{Outcome: provider.Mentioned, Key: w.key("w")})
	w.run(72 * time.Hour)
	w.awaits("w", payment.Unconfirmed)
	w.paidOut(1)
	w.cases()
	must(w.Cancel(w.ctx, "w"))
	w.has("ana", 0, 0)
}

func TestAnApprovalEndsOnlyTheReasonThatWasShown(t *testing.T) {
	for _, shown := range []payment.ApprovalReason{"", payment.Unconfirmed} {
		t.Run("shown "+string(shown), func(t *testing.T) {
			w := spentTwice(t)
			refused(t, w.approve("w", "owed", payment.Overdrawn), payment.Conflict)
			check(w.approve("w", "owed", shown))
			check(w.approve("w", "owed", shown)) // a second click
			w.settle()
			w.awaits("w", payment.Overdrawn)
			refused(t, w.approve("w", "from another tab", payment.Unconfirmed), payment.Conflict)
			check(w.approve("w", "we will collect it", ""))
			w.settle()
			check(w.approve("w", "we will collect it", ""))
			w.has("ana", -100, 0)
			refused(t, w.approve("paid", "owed", shown), payment.Conflict)
		})
	}
}

func TestARepeatAndFundsEndTheWaitWithNoAdmin(t *testing.T) {
	w := spentTwice(t)
	w.withdraw("w", 100)
	w.settle()
	w.awaits("w", payment.Overdrawn)
	w.fund("ana", 100)
	w.settle()
	w.is("w", "SUCCEEDED")
}

func TestAnApprovalThatARewindLostIsFoundOutByALookup(t *testing.T) {
	w := spentTwice(t)
	restore := w.backUp()
	check(w.approve("w", "owed", payment.Unconfirmed))
	check(w.approve("w", "owed", payment.Overdrawn))
	w.settle()
	restore()
	w.settle()
	w.is("w", "SUCCEEDED")
	w.paidOut(2)
}

func TestABalanceThatCoversOneOfTwoPayoutsLetsOneLeave(t *testing.T) {
	w := newWorld(t, books.Traits{})
	taken := w.deposit("d")
	w.fund("ana", 100)
	w.do(core.Pause{})
	w.withdraw("first", 100)
	w.withdraw("second", 100)
	must(w.books.Return(taken, 100))
	w.webhooks()
	w.resume()
	w.settle()
	w.paidOut(1)
	w.has("ana", -100, 100)
}

func TestWaitingPayoutsDelayNoOther(t *testing.T) {
	const many = 150 // over two claims' worth
	w := newWorld(t, books.Traits{})
	w.fund("ana", many+1)
	for i := range many {
		w.withdraw(fmt.Sprint("old-", i), 1)
	}
	w.backUp()()
	w.resume()
	w.settle()
	w.wait(time.Minute)
	w.withdraw("new", 1)
	w.step()
	w.step()
	w.is("new", "SUCCEEDED")
	w.sent(1)
	if waiting := must(w.Operations(w.ctx, payment.Filter{Stage: payment.StageApproval}, payment.Paging{Limit: 1000})).Data; len(waiting) != many {
		t.Errorf("%d are listed as waiting", len(waiting))
	}
}

func TestADraftFromBeforeARewindWaitsToo(t *testing.T) {
	w := funded(t, books.Traits{})
	w.adapter.Script(direct.Send, direct.LeftDraft)
	w.step()
	w.backUp()()
	w.resume()
	w.settle()
	w.awaits("w", payment.Unconfirmed)
	w.paidOut(0)
}

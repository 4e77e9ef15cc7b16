package engine_test

import (
	"testing"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/sandbox/books"
)

// These tests are about a recovery that meets something else: a late request, another account, an earlier recovery.

func TestARecoveryDoesNotMakeASendInDoubtCancellable(t *testing.T) {
	w := funded(t, books.Traits{KeyMemory: 24 * time.Hour})
	frozen := w.claim()[0]
	refused(t, errOf(w.Cancel(w.ctx, "w")), payment.TooLate)
	w.do(core.Recover{}) // or a failover: the claim is not lost
	w.settle()
	refused(t, errOf(w.Cancel(w.ctx, "w")), payment.TooLate)
	w.call(frozen) // five minutes late
	w.webhooks()
	w.is("w", "SUCCEEDED")
	w.cases()
}

func TestAResumeOnAStoppedSnapshotNoticesItsDowntime(t *testing.T) {
	w := guarded(t, books.Traits{})
	w.fund("ana", 100)
	w.do(core.Recover{})
	w.withdraw("w", 100)
	w.settle()
	putBack := w.snapshot()
	must(w.Cancel(w.ctx, "w"))
	w.resume()
	w.serve(72 * time.Hour)
	putBack()
	db := must(store.Open(w.ctx, w.path, store.Options{Clock: w.clock}))
	rules := w.Rules()
	rules.Serves = false
	resume := &core.Resume{Epoch: must(db.Gateway(w.ctx)).Epoch, Checks: []payment.ProviderCheck{{Provider: "main"}}, ComparedAt: core.TimeOf(w.now)}
	refused(t, must(engine.Commit(w.ctx, db, rules, 1, []core.Command{resume})).Refusals[0], payment.Conflict)
	check(db.Close())
	w.start()
	w.settle()
	w.paidOut(0)
}

func TestAResumeWaitsForLateRequests(t *testing.T) {
	w := guarded(t, books.Traits{})
	w.fund("ana", 100)
	restore := w.backUp()
	w.withdraw("w", 100)
	w.step() // the inquiry
	onItsWay := w.claim()[0]
	restore()
	w.withdraw("other", 100)
	w.reconcile()
	early := w.resuming(false)
	early.ComparedAt = core.TimeOf(w.now)
	refused(t, w.Do(w.ctx, early), payment.Conflict)
	w.wait(5 * time.Second)
	w.call(onItsWay)
	w.settle()
	w.reconcile()
	refused(t, w.Do(w.ctx, w.resuming(false)), payment.Conflict)
	w.paidOut(1)
}

func TestAPaidRecordAtAnotherAccountStopsTheSend(t *testing.T) {
	w := guarded(t, books.Traits{})
	other := w.addAccount()
	w.fund("ana", 100)
	w.sendDirectly(w.key("w").String(), 100, books.Pay)
	w.withdraw("w", 100)
	w.step() // asks only the default account
	w.webhooks()
	w.settle()
	if other.Calls(direct.Send) > 0 {
		t.Fatalf("sent to the second account after the first showed it paid: %s", w.get("w").Status)
	}
}

func TestAFailureReleasesNothingWhileAnotherAccountIsSilent(t *testing.T) {
	w := newWorld(t, books.Traits{})
	other := w.addAccount()
	w.fund("ana", 100)
	w.do(core.Recover{})
	w.sendDirectly(w.key("w").String(), 100, books.Pay)
	must(other.Books().Place(books.Order{Kind: books.Payout, Key: w.key("w").String(), Amount: 100, PixKey: payee}, books.Fail))
	w.withdraw("w", 100)
	w.adapter.Script(direct.Lookup, direct.ErrorBefore)
	w.settle()
	if got := w.get("w").Status; got != payment.Succeeded {
		t.Fatalf("w is %s, and was paid", got)
	}
}

func TestACursorLostBetweenTwoRecoveriesIsASign(t *testing.T) {
	for name, earlier := range map[string]bool{"control": false, "earlier recovery": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, books.Traits{})
			w.fund("ana", 100)
			if earlier {
				w.do(core.Recover{})
				w.resume()
			}
			w.serve(30 * 24 * time.Hour)
			putBack := w.snapshot()
			w.wait(time.Minute)
			w.withdraw("w", 100)
			w.step()
			cursor := must(w.Events(w.ctx, payment.Paging{}, 0)).Next
			putBack()
			w.start()
			w.serve(5 * time.Hour)
			w.do(core.Recover{}) // dated now: it does not reach the loss
			w.resume()
			refused(t, errOf(w.Events(w.ctx, payment.Paging{After: cursor}, 0)), payment.CursorLost)
			w.recovering(payment.RecoveryCursorLost)
		})
	}
}

func TestAWalletStillOwesAPayoutWithASendInDoubt(t *testing.T) {
	w := newWorld(t, books.Traits{})
	taken := w.deposit("d")
	w.fund("ana", 100)
	w.withdraw("first", 100)
	late := w.claim()[0]
	w.wait(time.Minute)
	lookup := w.claim()[0]
	w.withdraw("second", 100)
	must(w.books.Return(taken, 100))
	w.webhooks()
	w.do(w.result(lookup))
	w.settle()
	w.call(late)
	w.paidOut(1)
}

func TestAResumeBooksAReturnOlderThanTheRewind(t *testing.T) {
	w := newWorld(t, books.Traits{})
	taken := w.deposit("d")
	must(w.books.Return(taken, 100))
	w.serve(5 * time.Hour) // its webhook is late
	w.do(core.Recover{})
	w.webhooks()
	w.reconcile()
	w.do(w.resuming(true))
	w.withdraw("w", 100)
	w.settle()
	w.paidOut(0)
}

func TestAWalletBelowZeroObjectsToOneRecoveryAlone(t *testing.T) {
	w := newWorld(t, books.Traits{})
	w.do(core.Recover{})
	must(w.books.ReceivePix(books.Payment{Amount: 1}))
	w.resume()
	w.serve(8 * 24 * time.Hour)
	w.fund("ana", 100)
	w.withdraw("w", 100)
	w.adapter.Script(direct.Send, direct.Pending)
	w.step()
	must(w.books.PortalPayout(50, payee))
	w.reconcile()
	w.assign(payment.CaseUnmatchedPayout)
	w.serve(time.Hour)
	w.do(core.Recover{})
	must(w.books.Settle(books.Payout, w.key("w").String()))
	w.settle()
	resume := w.resuming(true)
	_ = w.Do(w.ctx, resume)
	resume.Overridden = resume.Objections
	w.do(resume)
	w.serve(30 * 24 * time.Hour)
	w.do(core.Recover{})
	if err := w.Do(w.ctx, w.resuming(true)); err != nil {
		t.Fatal(err)
	}
}

func batchRow(w *world, id string, epoch int64) *core.Create {
	c := must(w.Store().Secret().Withdrawal(withdrawal(id, 100)))
	c.Batch, c.BatchEpoch, c.AskFirst, c.GivenInRecovery = "payroll", epoch, true, true
	return c
}

func TestNothingLostWithdrawsTheDoubtOfABatch(t *testing.T) {
	w := newWorld(t, books.Traits{KeyMemory: 24 * time.Hour})
	w.fund("ana", 100)
	w.do(core.Recover{})
	w.resume()
	w.serve(60 * 24 * time.Hour)
	w.do(core.Recover{})
	epoch := w.gateway().Epoch
	w.do(w.resuming(true))
	w.do(batchRow(w, "row", epoch))
	w.settle()
	w.is("row", "SUCCEEDED")
}

func TestASecondRecoveryKeepsTheDoubtOfABatch(t *testing.T) {
	for name, second := range map[string]bool{"control": false, "second recovery": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, books.Traits{KeyMemory: 24 * time.Hour})
			w.fund("ana", 100)
			restore := w.backUp()
			w.withdraw("row", 100)
			w.step()
			restore()
			w.resume() // a provider with no lists
			w.serve(10 * 24 * time.Hour)
			if second {
				w.do(core.Recover{})
				w.resume()
			}
			w.do(batchRow(w, "row", w.gateway().Epoch))
			w.settle()
			w.paidOut(1)
		})
	}
}

func TestAnOldFailureInAListDoesNotStopAResend(t *testing.T) {
	w := guarded(t, books.Traits{KeyMemory: time.Hour})
	w.fund("ana", 100)
	w.sendDirectly(w.key("w").String(), 100, books.Fail)
	w.serve(2 * time.Hour)
	w.withdraw("w", 100)
	w.step()
	w.adapter.Script(direct.Send, direct.LostRequest)
	w.step()
	w.reconcile()
	w.run(3 * time.Hour)
	if op := w.get("w"); op.Status == payment.Pending {
		t.Fatalf("w is %s after %d sends; cases %v", op.Stage, w.adapter.Calls(direct.Send), len(must(w.Cases(w.ctx, false, payment.Paging{})).Data))
	}
}

func TestTheSameWordsApproveAgainAfterAnotherRecovery(t *testing.T) {
	w := funded(t, books.Traits{})
	w.backUp()()
	w.settle()
	check(w.approve("w", "owed", ""))
	w.do(core.Recover{})
	w.resume()
	w.settle()
	w.awaits("w", payment.Unconfirmed)
	check(w.approve("w", "owed", ""))
	w.settle()
	if op := w.get("w"); op.Status != payment.Succeeded {
		t.Fatalf("the approval was accepted, and w is at %s", op.Stage)
	}
}

func TestARefundIsHeldWhenALostOneHasUsedUpItsPix(t *testing.T) {
	w := newWorld(t, books.Traits{})
	taken := w.deposit("d")
	w.fund("ana", 100)
	restore := w.backUp()
	w.refund("lost", taken, 60)
	w.step()
	restore()
	w.refund("new", taken, 60)
	w.reconcile()
	w.resume()
	w.settle()
	w.is("new", "review")
	w.sent(2) // the charge, and the refund that was lost
}

func TestAPayoutOfAnEarlierIntegrationDoesNotHideAForgottenOne(t *testing.T) {
	w := guarded(t, books.Traits{})
	w.sendDirectly(w.key("old").String(), 5000, books.Pay)
	w.reading(0)
	w.fund("ana", 5100)
	w.withdraw("old", 5000)
	w.settle()
	restore := w.backUp()
	w.withdraw("w", 100)
	w.settle()
	restore()
	if got := w.reading(0).Shortfall; got != 100 {
		t.Fatalf("the balance is short by %d, want 100", got)
	}
}

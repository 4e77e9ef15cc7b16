package engine_test

import (
	"fmt"
	"math"
	"os"
	"testing"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox/books"
)

// backUp copies the database, and gives what brings that copy back.
func (w *world) backUp() (restore func()) {
	w.stop()
	backup := must(os.ReadFile(w.path))
	w.start()
	return func() {
		w.stop()
		check(os.WriteFile(w.path, backup, 0o600))
		w.wait(time.Second)
		w.start()
		w.do(core.Recover{})
	}
}

// resuming is a resume for which every account has been compared, and found in order.
func (w *world) resuming(nothingLost bool) *core.Resume {
	checks := []payment.ProviderCheck{{Provider: "main"}, {Provider: "other"}}
	return &core.Resume{Epoch: w.gateway().Epoch, NothingLost: nothingLost, Checks: checks, ComparedAt: math.MaxInt64}
}

func (w *world) resume() { w.do(w.resuming(false)) }

// benbjohnson/litestream#1083
func TestNothingIsPaidAgainAfterARestore(t *testing.T) {
	w := funded(t, books.Traits{})
	w.fund("ana", 50)
	restore := w.backUp()
	w.withdraw("w2", 50)
	w.step()
	before := w.events(payment.WithdrawalSucceeded, 2)
	cursor := must(w.Events(w.ctx, payment.Paging{}, 0)).Next

	restore()
	w.withdraw("w2", 50)
	w.settle()
	w.resume()
	w.settle()
	w.sent(2)
	w.has("ana", 0, 0)
	for i, again := range w.events(payment.WithdrawalSucceeded, 2) {
		if again.ID != before[i].ID {
			t.Errorf("event %d has another id", i)
		}
	}
	refused(t, errOf(w.Events(w.ctx, payment.Paging{After: cursor}, 0)), payment.CursorLost)
}

func TestInRecoveryNothingIsSentAndNoRefusalIsStored(t *testing.T) {
	w := funded(t, books.Traits{})
	w.backUp()()
	refused(t, errOf(w.Withdraw(w.ctx, withdrawal("more", 1))), payment.Unavailable)
	refused(t, errOf(w.Operation(w.ctx, "more", 0)), payment.NotFound)
	w.settle()
	w.sent(0)
	refused(t, w.Do(w.ctx, &core.Resume{}), payment.Conflict)
	w.resume()
	w.settle()
	w.awaits("w", payment.Unconfirmed)
	w.withdraw("w", 100)
	w.settle()
	w.paidOut(1)
}

func TestAnOldBackupLeadsToReviewAndNotToAResend(t *testing.T) {
	w := funded(t, books.Traits{KeyMemory: 24 * time.Hour})
	restore := w.backUp()
	w.step()
	w.wait(30 * time.Hour)
	restore()
	w.resume()
	w.settle()
	w.is("w", "review")
	w.paidOut(1)
}

func TestACancelInRecoveryAsksTheProvider(t *testing.T) {
	t.Run("queued in the backup, and paid since", func(t *testing.T) {
		w := funded(t, books.Traits{})
		restore := w.backUp()
		w.step()
		restore()
		w.adapter.Script(direct.Lookup, direct.ErrorBefore)
		refused(t, errOf(w.Cancel(w.ctx, "w")), payment.Unavailable)
		refused(t, errOf(w.Cancel(w.ctx, "w")), payment.TooLate)
		w.is("w", "SUCCEEDED")
	})
	t.Run("sending in the backup, and cancelled since", func(t *testing.T) {
		w := funded(t, books.Traits{})
		send := w.claim()[0]
		restore := w.backUp()
		w.adapter.Script(direct.Send, direct.NotSent)
		w.do(send.Result(w.call(send)))
		must(w.Cancel(w.ctx, "w"))
		restore()
		refused(t, errOf(w.Cancel(w.ctx, "w")), payment.TooLate) // that send could still land
		w.resume()
		w.withdraw("w", 100) // not even a repeat has it sent now
		w.settle()
		inDoubt := w.cases(payment.CaseCancelledInDoubt)[0]
		w.wait(24 * time.Hour)
		check(w.resolve(inDoubt, payment.ResolveRequest{Action: payment.NotPaid}))
		w.has("ana", 100, 0)
		w.paidOut(0)
	})
	t.Run("not in the backup", func(t *testing.T) {
		w := newWorld(t, books.Traits{})
		w.fund("ana", 100)
		restore := w.backUp()
		w.withdraw("paid", 60)
		w.withdraw("failed", 60)
		w.step()
		released := w.events(payment.WithdrawalFailed, 1)[0].ID
		restore()
		refused(t, errOf(w.Cancel(w.ctx, "paid")), payment.TooLate)
		w.wait(2 * time.Minute)
		must(w.Cancel(w.ctx, "failed"))
		w.withdraw("paid", 60)
		w.withdraw("failed", 60)
		w.has("ana", 40, 0)
		if w.events(payment.WithdrawalCancelled, 1)[0].ID != released {
			t.Fatal("a consumer would release the hold twice")
		}
	})
}

func TestASendInFlightAtTheRestoreIsNeverFailed(t *testing.T) {
	w := newWorld(t, books.Traits{ValidatesFirst: true})
	w.fund("ana", 100)
	restore := w.backUp()
	w.withdraw("w", 100)
	inFlight := w.claim()[0]
	restore()
	w.withdraw("w", 100)
	w.settle()
	w.resume()
	w.adapter.Script(direct.Send, direct.Refused)
	w.settle()
	w.is("w", "review")
	w.call(inFlight)
	w.settle()
	w.is("w", "SUCCEEDED")
	w.paidOut(1)
}

func TestInRecoveryAPayoutWaitsForItsOperationAndIsNotAssigned(t *testing.T) {
	w := newWorld(t, books.Traits{})
	w.fund("ana", 100)
	restore := w.backUp()
	w.withdraw("w", 100)
	w.step()
	restore()
	w.reconcile()
	refused(t, w.resolve(w.cases(payment.CaseUnmatchedPayout)[0], payment.ResolveRequest{Action: payment.Assign, Wallet: "ana"}), payment.Conflict)
	w.withdraw("w", 100)
	w.is("w", "SUCCEEDED")
	w.cases()
}

func TestAPaidRefundCanBeRepeatedHoweverItsReturnWasFound(t *testing.T) {
	for name, find := range map[string]func(w *world, r books.Movement){
		"listed": func(w *world, _ books.Movement) { w.reconcile() },
		"with no key": func(w *world, r books.Movement) {
			w.hear(moved(provider.Movement{EndToEndID: r.EndToEndID, Direction: payment.Out, Amount: r.Amount, Original: r.Original}))
		},
		"with no original": func(w *world, r books.Movement) {
			w.hear(w.record("r", provider.Record{Kind: payment.Refund, State: provider.Paid, Amount: r.Amount, EndToEndID: r.EndToEndID}))
		},
	} {
		for _, amount := range []pix.Amount{100, 7} {
			t.Run(fmt.Sprint(name, ", of a Pix of ", amount.Decimal()), func(t *testing.T) {
				w := newWorld(t, books.Traits{})
				restore := w.backUp()
				deposit := payment.DepositRequest{ExternalID: "d", Amount: 100, Wallet: "ana"}
				w.charge(deposit)
				w.step()
				original := w.pay("d", books.Payment{Amount: amount}).EndToEndID
				w.webhooks()
				w.refund("r", original, amount)
				w.step()

				restore()
				find(w, w.books.Returns(original)[0])
				w.charge(deposit)
				w.settle()
				w.refund("r", original, amount)
				w.settle()
				w.is("r", "SUCCEEDED")
				w.has("ana", 0, 0)
				w.has(payment.Suspense, 0, 0)
				if amount == deposit.Amount { // a Pix that fits no deposit keeps its case, in case it had been assigned
					w.cases()
				}
			})
		}
	}
}

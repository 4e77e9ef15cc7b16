package reconcile_test

import (
	"testing"
	"time"

	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/internal/reconcile"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox/books"
)

func TestWhatTheProviderLacksIsADifferenceUntilItShowsIt(t *testing.T) {
	eachStyle(t, func(t *testing.T, s style) {
		w := newWorld(t, s)
		sent, received := w.withdraw(10), w.pay(w.charge(20))
		w.webhooks()
		w.withdraw(30)
		w.hide(sent.EndToEndID, received.EndToEndID)
		w.wait(time.Second)
		w.expect(w.run(), "missing_at_provider 10", "missing_at_provider 20")
		w.expectSettled("missing_at_provider 10", "missing_at_provider 20")
		equal(t, "status", w.get(sent.ExternalID).Status, payment.Succeeded)

		w.hide(sent.EndToEndID)
		w.resolve(w.expect(w.run(), "missing_at_provider 10").Differences[0], payment.Dismiss, "")
		w.expectSettled()
	})
}

func TestMoneyWithNoKeyIsMissingOnlyAfterTwoListings(t *testing.T) {
	w := newWorld(t, lists)
	slipped, gone := w.stray(10), w.stray(20)
	back := must(w.books.Return(w.withdraw(90).EndToEndID, 30))
	w.webhooks()
	w.wait(time.Second)
	slips := 1
	w.edit = func(seen *provider.Observation) bool {
		if idOf(seen) == slipped.EndToEndID {
			slips--
			return slips < 0
		}
		return idOf(seen) != gone.EndToEndID && idOf(seen) != back.EndToEndID
	}
	w.expect(w.run(), "missed_credit 10", "missed_credit 20", "missing_at_provider 20", "missing_at_provider 30")
}

func TestAWithdrawalWithNoEndToEndIDIsCheckedByItsKey(t *testing.T) {
	eachStyle(t, func(t *testing.T, s style) {
		w := newWorld(t, s)
		w.Script(direct.Send, direct.LostReply)
		sent := w.withdraw(10)
		check(w.Observe(w.ctx, "main", []provider.Observation{{Outcome: provider.Found, Key: sent.ProviderKey,
			Record: &provider.Record{Kind: payment.Withdrawal, State: provider.Paid}}}))
		w.hide(w.books.Movements(0)[0].EndToEndID)
		w.wait(time.Second)
		w.expect(w.run(), "missing_at_provider 10")
		w.hide()
		w.expect(w.run())
		w.expectSettled()
	})
}

func TestAnotherStatusOrAmountIsReportedAsThatAlone(t *testing.T) {
	eachStyle(t, func(t *testing.T, s style) {
		w := newWorld(t, s)
		failed, changed := w.withdraw(10), w.withdraw(20)
		w.edit = func(seen *provider.Observation) bool {
			switch seen.Key {
			case failed.ProviderKey:
				seen.Record.State = provider.Failed
			case changed.ProviderKey:
				seen.Record.Amount = 21
			}
			return true
		}
		w.wait(time.Second)
		for _, f := range w.expect(w.run(), "other_status 10", "other_amount 21").Differences {
			if f.Cause == reconcile.OtherAmount {
				equal(t, "our amount", f.Expected, 20)
			}
		}
	})
}

func TestTheEdgesOfAPeriodAccuseNothing(t *testing.T) {
	eachStyle(t, func(t *testing.T, s style) {
		t.Parallel()
		w := prepare(t, books.Traits{KeyMemory: time.Hour}).start(sqlite(t), s)
		w.waitUntilHour(20)
		received := w.pay(w.charge(100))
		w.webhooks()
		w.Script(direct.Send, direct.Pending)
		w.withdraw(10)
		eve := w.now()

		// The payout was ordered, and the returned Pix made, the day before. Its key is then forgotten.
		w.waitUntilHour(3)
		w.Heal()
		must(w.Refund(w.ctx, payment.RefundRequest{ExternalID: "refund", EndToEndID: received.EndToEndID, Amount: 40}))
		w.webhooks()
		w.step()
		w.wait(2 * time.Hour)

		for at, want := range map[time.Time]reconcile.Day{eve: {In: 100, InCount: 1}, w.now(): {Out: 50, OutCount: 2}} {
			want.Date = at.UTC().Add(-3 * time.Hour).Format(time.DateOnly)
			from, to, err := reconcile.Period(want.Date, want.Date, w.now())
			check(err)
			report := w.expect(must(w.reconciler.Run(w.ctx, reconcile.Request{Provider: "main", From: from, To: to})))
			if len(report.Days) != 1 || report.Days[0] != want {
				t.Errorf("want %+v, got %+v", want, report.Days)
			}
		}
		w.expect(w.scheduled())
	})
}

func TestAProviderIsGivenTimeToShowAPayment(t *testing.T) {
	eachStyle(t, func(t *testing.T, s style) {
		w := newWorld(t, s)
		sent := w.withdraw(10)
		w.hide(sent.EndToEndID)
		w.reconciler.Clock = func() time.Time { return sent.UpdatedAt.Add(time.Millisecond) }
		w.expect(w.scheduled())
		w.reconciler.Clock = w.now
		w.wait(time.Second)
		w.expect(w.scheduled(), "missing_at_provider 10")
	})
}

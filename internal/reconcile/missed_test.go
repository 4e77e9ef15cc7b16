package reconcile_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/internal/pgtest"
	"github.com/pixonce/pixonce/internal/reconcile"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox/books"
)

const day = 24 * time.Hour

func TestEachKindOfMissedMoneyOnBothDatabases(t *testing.T) {
	t.Parallel()
	pgtest.Each(t, func(t *testing.T, database string) {
		w := prepare(t, books.Traits{}).start(database, lists)
		must(w.books.Return(w.withdraw(900).EndToEndID, 200))
		denied := w.withdraw(11)
		right, wrong := w.charge(100), w.charge(100)
		w.Script(direct.Send, direct.LostReply)
		w.withdraw(700)
		w.pay(right)
		must(w.books.PayCharge(wrong.ProviderKey.String(), books.Payment{Amount: 1}))
		w.stray(30)
		must(w.books.PortalPayout(40, payee))
		must(w.books.ChargeFee(5))
		w.hide(denied.EndToEndID)
		w.wait(time.Second)

		want := []string{"other_amount 1", "missed_credit 30", "unknown_payout 40", "balance_drift -5", "missing_at_provider 11"}
		report := w.expect(w.run(), want...)
		equal(t, "repairs", fmt.Sprint(brief(report.Repairs)), "[missed_credit 100 missed_credit 200 other_status 700]")
		var in, out pix.Amount
		for _, d := range report.Days {
			in, out = in+d.In, out+d.Out
		}
		equal(t, "in", in, 200+100+1+30)
		equal(t, "out", out, 700+900+11+40)
		w.expectSettled(want...)

		for _, f := range must(reconcile.ReportByID(w.ctx, w.Store(), report.ID)).Differences {
			w.resolve(f, payment.Dismiss, "")
		}
		w.expectSettled()
		w.expect(w.scheduled())
	})
}

func TestOneUnreadableRowInAHundredStopsNothing(t *testing.T) {
	w := newWorld(t, lists)
	var spoiled pix.EndToEndID
	var charges []payment.Operation
	for range 100 {
		charges = append(charges, w.charge(10))
	}
	for i, charge := range charges {
		if paid := w.pay(charge); i == 50 {
			spoiled = paid.EndToEndID
		}
	}
	w.edit = func(seen *provider.Observation) bool {
		if idOf(seen) == spoiled {
			*seen = provider.Observation{Outcome: provider.Unreadable, Detail: `{"valor": "0,10"}`}
		}
		return true
	}
	for _, repairs := range []int{99, 0} {
		// The row's money is in the balance, and that is a difference too.
		equal(t, "repairs", w.expect(w.run(), "unreadable_row 0", "balance_drift 10").RepairCount, repairs)
		equal(t, "credited", w.balance("ana"), 990)
	}
}

func TestAPixWithNoChargeGoesToSuspenseOnceAndIsAssignedOnce(t *testing.T) {
	w := newWorld(t, lists)
	w.stray(500)
	found := w.expect(w.scheduled(), "missed_credit 500").Differences[0]
	w.expectSettled("missed_credit 500")
	equal(t, "suspense", w.balance(payment.Suspense), 500)
	w.resolve(found, payment.Assign, "ana")
	w.resolve(found, payment.Assign, "ana")
	w.expectSettled()
	equal(t, "assigned", w.balance("ana"), 500)
}

func TestAFraudReturnOnDaySixtyIsFoundUnderItsOriginalsDate(t *testing.T) {
	w := newWorld(t, lists)
	paid := w.pay(w.charge(100))
	w.webhooks()
	must(w.Transfer(w.ctx, payment.TransferRequest{ExternalID: "spent", From: "ana", To: payment.Business, Amount: 100}))
	w.wait(60 * day)
	w.expect(w.scheduled())
	must(w.books.Return(paid.EndToEndID, 0))

	// The next run sees only that the balance fell, which makes the one after look deep.
	w.wait(5 * time.Minute)
	equal(t, "drift", w.expect(w.scheduled()).Balance.Drift, -100)
	w.wait(5 * time.Minute)
	w.expect(w.scheduled(), "unrequested_return 100")
	equal(t, "wallet", w.balance("ana"), -100)
	w.expectSettled("unrequested_return 100")
}

func TestReturnsAreListedHourlyEvenIfTheBalanceHidesThem(t *testing.T) {
	w := newWorld(t, lists)
	sent := w.withdraw(100)
	w.wait(80 * day)
	w.scheduled()
	must(w.books.Return(sent.EndToEndID, 0))
	must(w.books.ChargeFee(100))
	w.wait(50 * time.Minute)
	equal(t, "repairs within the hour", w.scheduled().RepairCount, 0)
	w.wait(11 * time.Minute)
	equal(t, "repairs after it", w.scheduled().RepairCount, 1)
}

func TestAWithdrawalIsBookedAlikeHoweverItSettles(t *testing.T) {
	eachStyle(t, func(t *testing.T, s style) {
		w := newWorld(t, s)
		ways := []struct {
			fault  direct.Fault
			settle func()
		}{
			{direct.None, func() {}},
			{direct.LostReply, w.webhooks},
			{direct.LostReply, func() { w.wait(time.Second); w.step() }},
			{direct.LostReply, func() { equal(t, "repairs", w.expect(w.run()).RepairCount, 1) }},
		}
		for _, way := range ways {
			w.Script(direct.Send, way.fault)
			w.withdraw(250)
			way.settle()
		}
		events := must(w.Events(w.ctx, payment.Paging{}, 0)).Data
		entries := must(w.Entries(w.ctx, payment.Business, payment.Paging{})).Data
		slices.Reverse(entries)
		if len(events) != len(ways) || len(entries) != len(ways) {
			t.Fatalf("events %+v, entries %+v", events, entries)
		}
		for i, paid := range w.books.Movements(0) {
			e, entry := events[i], entries[i]
			equal(t, "event", fmt.Sprint(e.Type, e.Operation.EndToEndID, e.Movement.Wallet, e.Movement.Amount, e.Movement.MovedAt.UnixMicro()),
				fmt.Sprint(payment.WithdrawalSucceeded, paid.EndToEndID, payment.Business, paid.Amount, paid.At.UnixMicro()))
			equal(t, "entry", fmt.Sprint(entry.Amount, entry.Counterparty, entry.EndToEndID), fmt.Sprint(-paid.Amount, "@provider:main", paid.EndToEndID))
		}
	})
}

func TestDowntimeLeavesNoGap(t *testing.T) {
	w := newWorld(t, lists)
	var want []string
	for amount := range pix.Amount(40) {
		w.wait(3 * time.Hour)
		want = append(want, fmt.Sprint("missed_credit ", int64(w.stray(amount+1).Amount)))
	}
	// A run for today alone must not move the watermark over the days before.
	today := must(w.reconciler.Run(w.ctx, reconcile.Request{Provider: "main", From: w.now().Add(-time.Hour)}))
	equal(t, "balance compared across a gap", w.expect(today, "missed_credit 40").Balance != nil, false)
	w.expect(w.scheduled(), want...)
	w.wait(20 * time.Minute)
	w.scheduled()
	equal(t, "rows listed once it has caught up", w.scheduled().Listed, 0)
}

func TestAWindowThatFailsHidesNoOtherAndIsListedAgain(t *testing.T) {
	w := newWorld(t, lists)
	w.wait(day)
	lost := w.stray(1)
	w.wait(day)
	w.stray(2)
	w.beforePage = func(window provider.Window) error {
		if window.From.Before(lost.At) && window.To.After(lost.At) {
			return errors.New("HTTP 500 \x1b[2J")
		}
		return nil
	}
	for range 2 {
		report := w.scheduled()
		if text := report.Text(); report.Complete || report.Balance != nil || !strings.Contains(text, "INCOMPLETE") || strings.Contains(text, "\x1b") {
			t.Fatalf("%q", text)
		}
		equal(t, "found beyond it", fmt.Sprint(brief(report.Differences)), "[missed_credit 2]")
	}
	w.beforePage = nil
	w.expect(w.scheduled(), "missed_credit 1", "missed_credit 2")
}

func TestHistoryFromBeforeOurBooksIsLeftAloneUnlessAskedFor(t *testing.T) {
	t.Parallel()
	w := prepare(t, books.Traits{})
	old := w.stray(1000)
	must(w.books.Return(old.EndToEndID, 100))
	w.wait(10 * day)
	w.stray(20)
	w.wait(10 * time.Minute)
	w.start(sqlite(t), lists)
	equal(t, "suspense", w.balance(payment.Suspense), 0)

	must(w.books.Return(old.EndToEndID, 7))
	w.expect(w.run(), "unknown_payout 7")

	// That money was in the first balance, so booking it is no drift.
	all := must(w.reconciler.Run(w.ctx, reconcile.Request{Provider: "main", From: old.At.Add(-time.Hour)}))
	w.expect(all, "missed_credit 1000", "missed_credit 20", "unrequested_return 100", "unrequested_return 7")
	equal(t, "drift", all.Balance.Drift, 0)
}

func TestWithNoListsEachOperationIsAskedAboutOnlyWhileItMayChange(t *testing.T) {
	w := newWorld(t, lookups)
	for range 20 {
		w.withdraw(10)
	}
	late := w.charge(300)
	w.wait(2 * time.Hour)
	w.step()
	equal(t, "status", w.get(late.ExternalID).Status, payment.Expired)
	open := w.charge(50)
	w.wait(time.Minute)
	equal(t, "ended and open", w.expect(w.scheduled()).LookedUp, 22)
	equal(t, "open alone", w.expect(w.scheduled()).LookedUp, 1)

	w.pay(late)
	w.pay(open)
	w.wait(time.Hour)
	equal(t, "repairs", fmt.Sprint(brief(w.expect(w.scheduled()).Repairs)), "[missed_credit 300 missed_credit 50]")
	w.expectSettled()
	w.wait(2 * day)
	w.scheduled()
	w.wait(2 * day)
	equal(t, "lookups with nothing recent", w.scheduled().LookedUp, 0)
}

func TestAKeyThatIsNeverAnsweredIsAskedAboutForADay(t *testing.T) {
	w := newWorld(t, lookups)
	cursed := w.withdraw(1)
	w.withdraw(2)
	w.withdraw(3)
	w.edit = func(seen *provider.Observation) bool {
		if seen.Key == cursed.ProviderKey {
			*seen = provider.Observation{Outcome: provider.Unclear}
		}
		return true
	}
	for range 3 {
		w.wait(10 * time.Hour)
		equal(t, "complete", w.scheduled().Complete, false)
	}
	equal(t, "lookups", w.expect(w.scheduled()).LookedUp, 0)
}

func TestAnOutageCostsFewLookupsAndSkipsNone(t *testing.T) {
	w := newWorld(t, lookups)
	for i := range 300 {
		must(w.Withdraw(w.ctx, payment.WithdrawalRequest{ExternalID: fmt.Sprint("w", i), Amount: 1, PixKey: payee}))
	}
	w.step()
	w.wait(time.Minute)
	w.edit = func(seen *provider.Observation) bool {
		*seen = provider.Observation{Outcome: provider.Unclear}
		return true
	}
	if report := w.scheduled(); report.Complete || report.DifferenceCount > 0 || w.Calls(direct.Lookup) > 100 {
		t.Fatalf("after %d lookups:\n%s", w.Calls(direct.Lookup), report.Text())
	}
	w.edit = nil
	equal(t, "lookups", w.expect(w.scheduled()).LookedUp, 300)
}

func TestAProviderThatAsksUsToWaitIsNoErrorOfOurs(t *testing.T) {
	for name, pagesFirst := range map[string]bool{"before a listing": false, "between its pages": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, lists)
			w.stray(1)
			w.wait(time.Second)
			throttle := func(provider.Window) error {
				w.retryAfter = time.Hour
				w.Engine.Lookup(w.ctx, "main", provider.Order{})
				return nil
			}
			if w.beforePage = throttle; !pagesFirst {
				check(throttle(provider.Window{}))
			}
			if report := w.run(); report.Complete || !strings.HasPrefix(report.Problems[0].Message, "the provider's list") {
				t.Errorf("got:\n%s", report.Text())
			}
		})
	}
}

package reconcile_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox/books"
)

func TestFeesAndTopUpsAreExplainedOnce(t *testing.T) {
	eachStyle(t, func(t *testing.T, s style) {
		w := newWorld(t, s)
		must(w.books.TopUp(5000))
		w.expect(w.scheduled())
		w.wait(5 * time.Minute)
		w.resolve(w.expect(w.scheduled(), "balance_drift 5000").Differences[0], payment.Assign, payment.Business)
		equal(t, "business", w.balance(payment.Business), 5000)
		w.expect(w.run())

		must(w.books.ChargeFee(30))
		w.expect(w.run(), "balance_drift -30")
		must(w.books.ChargeFee(12))
		w.resolve(w.expect(w.run(), "balance_drift -42").Differences[0], payment.Dismiss, "")
		w.expect(w.run())
	})
}

func TestFeesWithinTheCeilingAreNoDrift(t *testing.T) {
	t.Parallel()
	w := prepare(t, books.Traits{})
	w.fee = core.Fee{Fixed: 50, BasisPoints: 100}
	w.start(sqlite(t), lookups)
	for _, fee := range []pix.Amount{150, 1, 80} {
		w.withdraw(10_000)
		must(w.books.ChargeFee(fee))
		w.expect(w.run())
	}
	w.withdraw(10_000)
	must(w.books.ChargeFee(151))
	w.expect(w.run(), "balance_drift -1")
}

// trade moves money at the provider, of which we may hear nothing.
func (w *world) trade(random *rand.Rand) {
	for range 1 + random.IntN(3) {
		amount := pix.Amount(100 + random.IntN(1000))
		switch random.IntN(6) {
		case 0, 1:
			w.pay(w.charge(amount))
		case 2:
			w.charge(amount)
		case 3:
			w.Script(direct.Send, []direct.Fault{direct.None, direct.LostReply, direct.Pending}[random.IntN(3)])
			w.withdraw(amount)
		case 4:
			w.Heal()
		case 5:
			w.webhooks()
		}
	}
}

func TestTrafficAroundEachReadingRaisesNoAlarmAndHidesNoReportedDrift(t *testing.T) {
	eachStyle(t, func(t *testing.T, s style) {
		w := newWorld(t, s)
		random := rand.New(rand.NewPCG(1, 2))
		busy := func(read func()) {
			w.trade(random)
			read()
			w.trade(random)
		}
		w.onBalance = busy
		for range 25 {
			w.wait(time.Minute)
			equal(t, "drift", w.expect(w.scheduled()).Balance.Drift, 0)
		}

		w.onBalance = nil
		w.Heal()
		w.expect(w.run())
		w.expectSettled()
		must(w.books.ChargeFee(3))
		found := w.expect(w.run(), "balance_drift -3").Differences[0]
		w.onBalance = busy
		for range 10 {
			w.wait(time.Minute)
			equal(t, "case", w.expect(w.scheduled(), "balance_drift -3").Differences[0].CaseID, found.CaseID)
		}
	})
}

func TestAPayoutThatFailsDuringTheReadingIsNoDrift(t *testing.T) {
	w := newWorld(t, lookups)
	w.Script(direct.Send, direct.Pending)
	sent := w.withdraw(100)
	w.onBalance = func(read func()) {
		read()
		must(w.books.Fail(books.Payout, sent.ProviderKey.String(), ""))
	}
	equal(t, "drift", w.expect(w.scheduled()).Balance.Drift, 0)
}

func TestADriftClosesWhenItsMoneyIsBooked(t *testing.T) {
	w := newWorld(t, lookups)
	w.stray(70)
	w.expect(w.run(), "balance_drift 70")
	w.webhooks()
	w.expect(w.run(), "missed_credit 70")
}

func TestABalanceThatCannotBeReadLeavesTheRunIncomplete(t *testing.T) {
	w := newWorld(t, lookups)
	w.pay(w.charge(10))
	w.Script(direct.Balance, direct.ErrorBefore, direct.ErrorBefore, direct.ErrorBefore)
	if report := w.run(); report.Clean() || report.Balance != nil || report.RepairCount != 1 {
		t.Error(report.Text())
	}
}

func TestAKeyThatIsNeverAnsweredHidesNoDriftAndMakesNone(t *testing.T) {
	charge := func(w *world) payment.Operation { return w.charge(500) }
	for name, open := range map[string]func(*world) payment.Operation{
		"unpaid charge": charge,
		"paid charge": func(w *world) payment.Operation {
			op := charge(w)
			w.pay(op)
			return op
		},
		"payout in progress": func(w *world) payment.Operation {
			w.Script(direct.Send, direct.Pending)
			return w.withdraw(500)
		},
		"paid payout": func(w *world) payment.Operation {
			w.Script(direct.Send, direct.LostReply)
			return w.withdraw(500)
		},
		"ended payout": func(w *world) payment.Operation { return w.withdraw(500) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, lookups)
			w.deaf = open(w).ProviderKey
			expect := func(differences int) {
				t.Helper()
				w.scheduled()
				w.wait(5 * time.Minute)
				if report := w.scheduled(); report.Complete || report.Balance == nil || report.DifferenceCount != differences {
					t.Fatalf("want %d differences, got:\n%s", differences, report.Text())
				}
			}
			expect(0)
			must(w.books.ChargeFee(2000))
			expect(1)

			w.deaf = uuid.Nil
			w.Heal()
			w.run()
			w.expect(w.run(), "balance_drift -2000")
		})
	}
}

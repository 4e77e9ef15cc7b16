package reconcile_test

import (
	"flag"
	"runtime"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/internal/reconcile"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox/books"
)

var movements = flag.Int("movements", 6000, "the size of the large day; the full one is 100000")

// tradeADay makes half withdrawals and half paid deposits, spread over 20 hours.
func (w *world) tradeADay(count int) {
	const round = 500
	for range count / round {
		var creates []core.Command
		var charges []string
		for i := range pix.Amount(round / 2) {
			charges = append(charges, uuid.NewString())
			creates = append(creates,
				must(w.Store().Secret().Withdrawal(payment.WithdrawalRequest{ExternalID: uuid.NewString(), Amount: 1000 + i, PixKey: payee})),
				must(w.Store().Secret().Deposit(payment.DepositRequest{ExternalID: charges[i], Amount: 2000 + i, Wallet: "ana"})))
		}
		must(w.DoAll(w.ctx, creates))
		w.step()
		for _, key := range charges {
			must(w.books.PayCharge(key, books.Payment{}))
		}
		w.webhooks()
		w.wait(20 * time.Hour / time.Duration(count/round))
	}
}

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // the second empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// It is not parallel, so that the heap is its own.
func TestALargeDayWithFivePlantedDifferencesReportsThoseFive(t *testing.T) {
	w := prepare(t, books.Traits{}).start(sqlite(t), lists)
	w.waitUntilHour(1)
	w.tradeADay(*movements)
	changed, failed := w.withdraw(20), w.withdraw(30)
	w.stray(40)
	must(w.books.PortalPayout(50, payee))
	must(w.books.ChargeFee(60))
	w.edit = func(seen *provider.Observation) bool {
		switch seen.Key {
		case changed.ProviderKey:
			seen.Record.Amount = 21
		case failed.ProviderKey:
			seen.Record.State = provider.Failed
		}
		return true
	}
	w.wait(time.Minute)
	want := []string{"other_amount 21", "other_status 30", "missed_credit 40", "unknown_payout 50", "balance_drift -60"}

	began := time.Now()
	report := w.expect(w.run(), want...)
	took := time.Since(began)
	today := report.Days[len(report.Days)-1]
	equal(t, "movements", int(today.InCount+today.OutCount), *movements+4)
	equal(t, "repairs", report.RepairCount, 0)
	equal(t, "lookups", w.Calls(direct.Lookup), 1)

	pages, before, peak := 0, liveHeap(), int64(0)
	w.expect(must(w.reconciler.Run(w.ctx, reconcile.Request{Provider: "main", Progress: func(reconcile.Progress) {
		if pages++; pages%(*movements/1000) == 0 {
			peak = max(peak, liveHeap()-before)
		}
	}})), want...)
	t.Logf("%d movements in %v, with at most %d KiB more on the heap", *movements, took, peak>>10)
	if peak > 1<<20 {
		t.Errorf("the run held %d KiB", peak>>10)
	}
}

package reconcile_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/lease"
	"github.com/pixonce/pixonce/internal/logtest"
	"github.com/pixonce/pixonce/internal/pgtest"
	"github.com/pixonce/pixonce/internal/reconcile"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox/books"
)

func TestNodesTakeTurnsAndAStalledProviderHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	pgtest.Each(t, func(t *testing.T, database string) {
		const every = 30 * time.Millisecond
		ctx, stop := context.WithCancel(t.Context())
		stalled := direct.New(books.New(books.Options{}), direct.Options{Account: "stalled", Faults: func(direct.Call) direct.Fault {
			<-ctx.Done()
			return direct.ErrorBefore
		}})
		working := direct.New(books.New(books.Options{}), direct.Options{})
		var nodes sync.WaitGroup
		var db *store.Store
		for range 3 {
			db = must(store.Open(ctx, database, store.Options{}))
			node := engine.Start(engine.Config{Store: db, Logger: quiet, Providers: []engine.Provider{{Name: "stalled", Adapter: stalled}, {Name: "main", Adapter: working}}})
			defer db.Close()
			defer node.Close()
			check(node.Do(ctx, core.Bind{}))
			nodes.Go(func() { (&reconcile.Reconciler{Engine: node}).Schedule(ctx, every, quiet) })
		}
		defer nodes.Wait()
		defer stop()

		var reports []reconcile.Report
		for deadline := time.Now().Add(time.Minute); len(reports) < 6; time.Sleep(every) {
			if reports = must(reconcile.Reports(ctx, db, payment.Paging{})).Data; time.Now().After(deadline) {
				t.Fatalf("only %d runs", len(reports))
			}
		}
		equal(t, "calls to the stalled provider", stalled.Calls(direct.List), 1)
		equal(t, "baseline", reports[len(reports)-1].Balance.Baseline, true)
		for i, report := range reports[1:] {
			if gap := reports[i].StartedAt.Sub(report.FinishedAt); report.Provider != "main" || gap < every {
				t.Errorf("a run of %s began %v after the last", report.Provider, gap)
			}
		}
	})
}

func TestWhatAFailingAdapterQuotesStaysOutOfTheLog(t *testing.T) {
	const quoted = "529.982.247-25"
	refusal := errors.New("the provider answered " + quoted)
	for name, spoil := range map[string]func(*fickle){
		"list":    func(f *fickle) { f.beforePage = func(provider.Window) error { return refusal } },
		"balance": func(f *fickle) { f.balanceErr = refusal },
		"panic":   func(f *fickle) { f.onBalance = func(func()) { panic(refusal) } },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, lists)
			w.stray(1)
			spoil(w.fickle)
			var logs logtest.Buffer
			ctx, stop := context.WithTimeout(w.ctx, time.Minute)
			var schedule sync.WaitGroup
			schedule.Go(func() { w.reconciler.Schedule(ctx, time.Hour, slog.New(slog.NewJSONHandler(&logs, nil))) })
			for logs.String() == "" && ctx.Err() == nil {
				time.Sleep(time.Millisecond)
			}
			stop()
			schedule.Wait()
			if text := logs.String(); !strings.Contains(text, "reconciliation") || strings.Contains(text, quoted) {
				t.Errorf("the log has %q", text)
			}
			// A panic must not keep the lease, or no node would reconcile again.
			held := must(lease.Hold(w.ctx, w.Store(), "reconcile/"+w.Traits().Account, time.Minute, func(context.Context) error { return nil }))
			equal(t, "the lease is free", held, true)
		})
	}
}

func TestStoredReportsAreCappedAndQuietOnesPruned(t *testing.T) {
	w := newWorld(t, lists)
	for range reconcile.MaxStoredFindings + 5 {
		w.stray(1)
	}
	w.wait(time.Second)
	eventful, uneventful := w.scheduled(), w.scheduled()
	stored := must(reconcile.ReportByID(w.ctx, w.Store(), uneventful.ID))
	equal(t, "listed", len(stored.Differences), reconcile.MaxStoredFindings)
	equal(t, "counted", stored.DifferenceCount, reconcile.MaxStoredFindings+5)

	w.wait(2 * day)
	latest := w.scheduled()
	var kept []int64
	for paging := (payment.Paging{Limit: 2}); ; {
		page := must(reconcile.Reports(w.ctx, w.Store(), paging))
		for _, report := range page.Data {
			kept = append(kept, report.ID)
		}
		if paging.After = page.Next; page.Next == "" {
			break
		}
	}
	equal(t, "kept", fmt.Sprint(kept), fmt.Sprint([]int64{latest.ID, eventful.ID, 1}))
	_, err := reconcile.ReportByID(w.ctx, w.Store(), uneventful.ID)
	equal(t, "a pruned one", payment.CodeOf(err), payment.NotFound)
}

func TestPeriodTakesBrasiliaDaysWithBothEnds(t *testing.T) {
	now := time.Date(2027, 1, 5, 1, 0, 0, 0, time.UTC)
	from, to, err := reconcile.Period("2026-12-31", "2026-12-31", now)
	equal(t, "period", fmt.Sprint(from.UTC(), to.UTC(), err), "2026-12-31 03:00:00 +0000 UTC 2027-01-01 03:00:00 +0000 UTC <nil>")
	for _, bad := range [][3]string{
		{"31/12/2026", "", "from: must be a date"}, {"", "2026-02-30", "to: must be a date"}, {"0026-01-01", "", "from: must be a date"},
		{"2026-12-31", "2026-12-30", "to: is before"}, {"2027-01-05", "", "from: has not begun"},
	} {
		if _, _, err := reconcile.Period(bad[0], bad[1], now); err == nil || !strings.HasPrefix(err.Error(), bad[2]) {
			t.Errorf("%q: %v", bad, err)
		}
	}
}

func TestCSVSaysWhatIsLeftOutAndRunsNoFormula(t *testing.T) {
	var out strings.Builder
	check(reconcile.WriteCSV(&out, []reconcile.Report{{
		Provider: "main", Problems: []reconcile.Shortfall{{Message: "no list", Detail: "raw"}}, Days: []reconcile.Day{{Date: "2027-01-04", In: 123456, InCount: 2}},
		Differences: []reconcile.Finding{{Date: "2027-01-04", Cause: reconcile.BalanceDrift, Amount: -5, ExternalID: "=1+1", CaseID: "c"}}, DifferenceCount: 3,
	}}))
	equal(t, "csv", out.String(), "\uFEFF"+`provider;date;row;cause;direction;amount;count;expected;endToEndId;externalId;event;case;note
main;;incomplete;;;;1;;;;;;no list
main;2027-01-04;total;;in;1234,56;2;;;;;;
main;2027-01-04;total;;out;0,00;0;;;;;;
main;2027-01-04;difference;balance_drift;;-0,05;1;;;'=1+1;;c;
main;;difference;;;;2;;;;;;more, not listed
`)
}

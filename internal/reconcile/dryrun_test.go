package reconcile_test

import (
	"database/sql"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/internal/pgtest"
	"github.com/pixonce/pixonce/internal/reconcile"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/sandbox"
	"github.com/pixonce/pixonce/sandbox/books"
)

func (w *world) dryRun(from time.Time) reconcile.Report {
	return must(w.reconciler.Run(w.ctx, reconcile.Request{Provider: "main", From: from, DryRun: true}))
}

// foresee checks that a dry run commits nothing and finds what the real run after it does. It gives
// the real report.
func (w *world) foresee(from time.Time) reconcile.Report {
	w.t.Helper()
	before := must(w.Store().Gateway(w.ctx))
	openBefore := map[string]bool{}
	cases, _, err := w.Store().OpenCases(w.ctx, 0, 1000)
	check(err)
	for _, c := range cases {
		openBefore[c.ID] = true
	}

	dry := w.dryRun(from)
	equal(w.t, "the gateway's row", must(w.Store().Gateway(w.ctx)), before)
	equal(w.t, "a dry run", dry.DryRun, true)
	for i, f := range dry.Differences {
		equal(w.t, fmt.Sprint("whether it would open the case for ", f.Cause), f.WouldOpen, !openBefore[f.CaseID])
		dry.Differences[i].WouldOpen = false
	}

	check(w.Do(w.ctx, core.Bind{}))
	found := must(w.reconciler.Run(w.ctx, reconcile.Request{Provider: "main", From: from}))
	if foreseen, done := findings(dry), findings(found); !reflect.DeepEqual(foreseen, done) {
		w.t.Fatalf("the dry run gave\n%s\nand the real one\n%s", dry.Text(), found.Text())
	}
	return found
}

// findings is a report without what depends on the moment of its run.
func findings(r reconcile.Report) reconcile.Report {
	found := reconcile.Report{Complete: r.Complete, Problems: r.Problems, Balance: r.Balance,
		Repairs: r.Repairs, RepairCount: r.RepairCount, DifferenceCount: r.DifferenceCount}
	for _, f := range r.Differences {
		if f.Cause == reconcile.BalanceDrift {
			f.CaseID = "" // it is made from the time
		}
		found.Differences = append(found.Differences, f)
	}
	for _, d := range r.Days {
		if d != (reconcile.Day{Date: d.Date}) {
			found.Days = append(found.Days, d)
		}
	}
	return found
}

// dump gives every row of a SQLite database.
func dump(t *testing.T, path string) string {
	db := must(sql.Open("sqlite", path))
	defer db.Close()
	var tables string
	check(db.QueryRow(`SELECT group_concat(name) FROM sqlite_master WHERE type = 'table'`).Scan(&tables))
	var text strings.Builder
	for table := range strings.SplitSeq(tables, ",") {
		var columns, rows string
		check(db.QueryRow(`SELECT group_concat('quote("' || name || '")', ' || '' '' || ') FROM pragma_table_info($1)`, table).Scan(&columns))
		check(db.QueryRowContext(t.Context(), fmt.Sprintf(`SELECT COALESCE(group_concat(%s), '') FROM %s`, columns, table)).Scan(&rows))
		fmt.Fprintln(&text, table, rows)
	}
	return text.String()
}

func (w *world) expectNoWrite(database string, from time.Time) {
	w.t.Helper()
	before := dump(w.t, database)
	w.dryRun(from)
	equal(w.t, "the database", dump(w.t, database), before)
}

func TestADryRunFindsWhatTheRealRunDoesInEachDialect(t *testing.T) {
	for dialect, want := range map[string][]string{
		"lbpay": {"balance_drift -35"},
		"efi":   {"missed_credit 30", "unknown_payout 40", "unrequested_return 20", "balance_drift -5"},
		"woovi": {"missed_credit 30", "unknown_payout 40", "unrequested_return 20", "balance_drift -5"},
	} {
		t.Run(dialect, func(t *testing.T) {
			w, box, adapter := prepareHTTP(t, dialect, nil, nil)
			database := sqlite(t)
			w.startWith(database, adapter)
			check(box.SetFaults(sandbox.Plan{Next: []sandbox.Fault{sandbox.LostReply}}))
			sent := w.withdraw(700)
			for range 3 { // some dialects take several calls to settle a payout
				w.wait(time.Second)
				w.expect(w.foresee(time.Time{}))
				w.step()
			}
			equal(t, "the withdrawal", w.get(sent.ExternalID).Status, payment.Succeeded)
			w.expect(w.foresee(time.Time{}))

			w.charge(100)
			must(w.books.Return(w.payLatest().EndToEndID, 20))
			w.stray(30)
			must(w.books.PortalPayout(40, payee))
			must(w.books.ChargeFee(5))
			w.wait(time.Second)

			w.expectNoWrite(database, time.Time{})
			equal(t, "the first repair", w.foresee(time.Time{}).Repairs[0].Event, payment.DepositSucceeded)
			w.expect(w.foresee(time.Time{}), want...) // with no lists, the drift shows only at this quieter reading
			must(w.books.TopUp(5))
			w.foresee(time.Time{}) // its case is open already, and changes or closes
		})
	}
}

func TestADryRunOfAnAccountThatTheDatabaseDoesNotKnow(t *testing.T) {
	for dialect, want := range map[string][]string{
		"lbpay": nil,
		"efi":   {"missed_credit 100", "missed_credit 30", "unknown_payout 40", "unrequested_return 60"},
		"woovi": {"missed_credit 100", "missed_credit 30", "unknown_payout 40", "unknown_payout 60"},
	} {
		t.Run(dialect, func(t *testing.T) {
			w, _, adapter := prepareHTTP(t, dialect, nil, nil)
			from := w.now().Add(-time.Hour)
			sale := w.stray(100)
			w.wait(2 * day)
			w.stray(30)
			must(w.books.PortalPayout(40, payee))
			must(w.books.Return(sale.EndToEndID, 60))
			w.wait(day)

			database := sqlite(t)
			w.open(database, adapter)
			w.expectNoWrite(database, from)
			equal(t, "the baseline", w.expect(w.foresee(from), want...).Balance.Baseline, true)
		})
	}
}

func TestADryRunCarriesEachPageIntoTheNextOnBothDatabases(t *testing.T) {
	for name, database := range map[string]func(*testing.T) string{
		"sqlite": sqlite, "postgres": func(t *testing.T) string { return pgtest.URL(t) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := prepare(t, books.Traits{})
			w.fickle.Adapter = direct.New(w.books, direct.Options{PageSize: 1})
			w.start(database(t), lists)
			charge := w.charge(100)
			must(w.books.Return(w.pay(charge).EndToEndID, 60))
			w.pay(charge) // a second Pix, which only the first keeps from settling the charge
			must(w.books.Return(w.stray(30).EndToEndID, 30))
			w.wait(time.Second)
			w.expect(w.foresee(time.Time{}), "unrequested_return 60", "missed_credit 100", "unrequested_return 30")
		})
	}
}

func TestADryRunCallsMissingOnlyWhatIs(t *testing.T) {
	eachStyle(t, func(t *testing.T, s style) {
		w := newWorld(t, s)
		hidden := w.withdraw(700)
		w.withdraw(800)
		w.pay(w.charge(100))
		w.wait(time.Second)
		w.hide(hidden.EndToEndID)
		w.expect(w.foresee(time.Time{}), "missing_at_provider 700")
		w.edit = nil
		w.expect(w.foresee(time.Time{}))
	})
}

func TestADryRunBesideAServerCountsNothingTwiceAndShowsNoFalseDrift(t *testing.T) {
	w := newWorld(t, lists)
	w.pay(w.charge(100))
	w.stray(30)
	w.onBalance = func(read func()) {
		w.webhooks() // the server books what the dry run has already found
		w.withdraw(700)
		read()
	}
	report := w.dryRun(time.Time{})
	var in, out int64
	for _, d := range report.Days {
		in, out = in+int64(d.In), out+int64(d.Out)
	}
	equal(t, "money in and out", [2]int64{in, out}, [2]int64{130, 700})
	equal(t, "differences", fmt.Sprint(brief(report.Differences)), "[missed_credit 30]")
	if report.Balance != nil || report.Complete || !strings.Contains(report.Problems[0].Message, "a server made payments") {
		t.Error(report.Text())
	}
	equal(t, "suspense", w.balance(payment.Suspense), 30)
}

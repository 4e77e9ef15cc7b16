package reconcile_test

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"log/slog"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/reconcile"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox/books"
)

const payee = "bia@example.com"

var quiet = slog.New(slog.DiscardHandler)

// world is a gateway and a provider's books. Nothing dispatches and no webhook arrives unless the
// test does it, so whatever else is booked was booked by reconciliation.
type world struct {
	*engine.Engine
	t          *testing.T
	ctx        context.Context
	reconciler *reconcile.Reconciler
	books      *books.Books
	// fickle is the adapter, unless the test brings its own.
	*fickle
	// ahead is how far the clock has been moved. It otherwise runs as the real one does.
	ahead atomic.Int64
	fee   core.Fee
}

// fickle is a provider whose answers a test can spoil.
type fickle struct {
	*direct.Adapter
	// edit changes or drops each row and lookup, and beforePage may fail each page.
	edit       func(*provider.Observation) (keep bool)
	beforePage func(provider.Window) error
	onBalance  func(read func())
	balanceErr error
	// deaf is a key whose lookups all fail.
	deaf uuid.UUID
	// retryAfter, if set, is the wait that every lookup asks for.
	retryAfter time.Duration
}

func (f *fickle) List(ctx context.Context, window provider.Window) iter.Seq2[[]provider.Observation, error] {
	return func(yield func([]provider.Observation, error) bool) {
		for page, err := range f.Adapter.List(ctx, window) {
			if err == nil && f.beforePage != nil {
				err = f.beforePage(window)
			}
			var kept []provider.Observation
			for _, row := range page {
				if f.edit == nil || f.edit(&row) {
					kept = append(kept, row)
				}
			}
			if !yield(kept, err) {
				return
			}
		}
	}
}

func (f *fickle) Lookup(ctx context.Context, order provider.Order) provider.Observation {
	if f.retryAfter > 0 {
		return provider.Observation{Outcome: provider.Unavailable, RetryAfter: f.retryAfter}
	}
	if order.Key == f.deaf {
		return provider.Observation{Outcome: provider.Unclear}
	}
	seen := f.Adapter.Lookup(ctx, order)
	if f.edit != nil && !f.edit(&seen) {
		return provider.Observation{Outcome: provider.NoSuchKey}
	}
	return seen
}

func (f *fickle) Balance(ctx context.Context) (balance pix.Amount, err error) {
	read := func() { balance, err = f.Adapter.Balance(ctx) }
	if f.onBalance == nil {
		read()
	} else {
		f.onBalance(read)
	}
	return balance, cmp.Or(f.balanceErr, err)
}

// hide makes the provider deny these Pix.
func (f *fickle) hide(ids ...pix.EndToEndID) {
	f.edit = func(seen *provider.Observation) bool { return !slices.Contains(ids, idOf(seen)) }
}

func idOf(seen *provider.Observation) pix.EndToEndID {
	if len(seen.Movements) > 0 {
		return seen.Movements[0].EndToEndID
	} else if seen.Record != nil {
		return seen.Record.EndToEndID
	}
	return ""
}

type listless struct {
	provider.Adapter
	provider.BalanceReader
}

// style is what the provider offers.
type style string

const (
	lists   style = "lists"
	lookups style = "lookups"
)

func eachStyle(t *testing.T, test func(*testing.T, style)) {
	for _, s := range []style{lists, lookups} {
		t.Run(string(s), func(t *testing.T) { test(t, s) })
	}
}

func newWorld(t *testing.T, s style) *world {
	t.Parallel()
	return prepare(t, books.Traits{}).start(sqlite(t), s)
}

func sqlite(t *testing.T) string { return filepath.Join(t.TempDir(), "pixonce.db") }

func prepare(t *testing.T, traits books.Traits) *world {
	w := &world{t: t, ctx: t.Context()}
	w.books = books.New(books.Options{Now: w.now, Traits: traits})
	w.fickle = &fickle{Adapter: direct.New(w.books, direct.Options{})}
	return w
}

func (w *world) start(database string, s style) *world {
	if s == lookups {
		return w.startWith(database, listless{w.fickle, w.fickle})
	}
	return w.startWith(database, w.fickle)
}

// startWith also makes the first run, as a gateway does when it starts.
func (w *world) startWith(database string, adapter provider.Adapter) *world {
	w.open(database, adapter)
	check(w.Do(w.ctx, core.Bind{}))
	if first := w.run(); !first.Clean() || first.Balance == nil || !first.Balance.Baseline {
		w.t.Fatalf("the first run: %s", first.Text())
	}
	return w
}

// open leaves the database as it is before the first `serve`.
func (w *world) open(database string, adapter provider.Adapter) {
	db := must(store.Open(w.ctx, database, store.Options{Clock: w.now}))
	w.Engine = engine.Start(engine.Config{Store: db, Logger: quiet,
		Providers: []engine.Provider{{Name: "main", Adapter: adapter, PollInterval: time.Millisecond, Timeout: time.Minute, FeeOut: w.fee}}})
	w.t.Cleanup(func() {
		if verdict, err := db.Verify(context.Background()); err != nil || len(verdict.Violations) > 0 {
			w.t.Errorf("verify: %v %v", verdict.Violations, err)
		}
		w.Close()
		check(db.Close())
	})
	w.reconciler = &reconcile.Reconciler{Engine: w.Engine, Clock: w.now}
}

func (w *world) now() time.Time { return time.Now().Add(time.Duration(w.ahead.Load())) }

func (w *world) wait(d time.Duration) { w.ahead.Add(int64(d)) }

// waitUntilHour moves on to the next time that Brasília's clocks show an hour.
func (w *world) waitUntilHour(hour int) {
	w.wait(core.StartOfDay(core.TimeOf(w.now()).Day() + 1).Add(time.Duration(hour) * time.Hour).UTC().Sub(w.now()))
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// step claims, makes and records the calls that are due now.
func (w *world) step() {
	claim := &core.Claim{Provider: "main", Limit: 1000}
	check(w.Do(w.ctx, claim))
	var results []core.Command
	for _, c := range claim.Calls {
		results = append(results, c.Result(engine.Place(w.ctx, w.Engine.Adapter("main"), c.Send, c.Order)))
	}
	must(w.DoAll(w.ctx, results))
}

func (w *world) webhooks() { check(w.Observe(w.ctx, "main", w.Webhooks())) }

func (w *world) get(id string) payment.Operation { return must(w.Operation(w.ctx, id, 0)) }

func (w *world) withdraw(amount pix.Amount) payment.Operation {
	id := uuid.NewString()
	must(w.Withdraw(w.ctx, payment.WithdrawalRequest{ExternalID: id, Amount: amount, PixKey: payee}))
	w.step()
	return w.get(id)
}

func (w *world) charge(amount pix.Amount) payment.Operation {
	id := uuid.NewString()
	check(w.Do(w.ctx, must(w.Store().Secret().Deposit(payment.DepositRequest{ExternalID: id, Amount: amount, Wallet: "ana"}))))
	w.step()
	return w.get(id)
}

func (w *world) pay(charge payment.Operation) books.Movement {
	return must(w.books.PayCharge(charge.ProviderKey.String(), books.Payment{}))
}

func (w *world) stray(amount pix.Amount) books.Movement {
	return must(w.books.ReceivePix(books.Payment{Amount: amount}))
}

func (w *world) balance(account string) pix.Amount { return must(w.Wallet(w.ctx, account)).Available }

func (w *world) resolve(f reconcile.Finding, action payment.Action, wallet string) {
	_, _, err := w.Resolve(w.ctx, f.CaseID, payment.ResolveRequest{Action: action, Wallet: wallet, Reason: "explained"}, "admin")
	check(err)
}

func (w *world) run() reconcile.Report {
	return must(w.reconciler.Run(w.ctx, reconcile.Request{Provider: "main"}))
}

func (w *world) scheduled() reconcile.Report { return must(w.reconciler.RunScheduled(w.ctx, "main")) }

// expect checks that a report is complete, and has these differences, each as "cause centavos".
func (w *world) expect(report reconcile.Report, differences ...string) reconcile.Report {
	w.t.Helper()
	slices.Sort(differences)
	if !report.Complete || !slices.Equal(brief(report.Differences), differences) || report.Clean() != (len(differences) == 0) {
		w.t.Fatalf("want the differences %q, got:\n%s", differences, report.Text())
	}
	return report
}

func brief(findings []reconcile.Finding) (lines []string) {
	for _, f := range findings {
		lines = append(lines, fmt.Sprint(f.Cause, " ", int64(f.Amount)))
	}
	slices.Sort(lines)
	return lines
}

// expectSettled checks that another run changes nothing, and that we hold each Pix that the provider does.
func (w *world) expectSettled(differences ...string) {
	w.t.Helper()
	before := must(w.Store().Gateway(w.ctx))
	again := w.expect(w.run(), differences...)
	after := must(w.Store().Gateway(w.ctx))
	if again.RepairCount > 0 || after.LastEvent != before.LastEvent || after.LastMovement != before.LastMovement {
		w.t.Errorf("a second run changed the books:\n%s", again.Text())
	}
	moved, _ := w.books.ListMovements(books.AnyPix, books.Query{})
	var net pix.Amount
	for _, m := range moved {
		net += m.Signed()
	}
	equal(w.t, "movements", after.LastMovement, int64(len(moved)))
	equal(w.t, "the provider's account", w.balance(payment.ProviderAccount("main")), -net)
}

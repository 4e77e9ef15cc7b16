package engine_test

import (
	"context"
	"log/slog"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox/books"
)

const payee = "bia@example.com"

var quiet = slog.New(slog.DiscardHandler)

// world is a gateway on a real SQLite file, and a provider with its own books. The test takes each
// worker's steps itself and moves the clock, so it can put a crash or a freeze between any two.
type world struct {
	*engine.Engine
	t       *testing.T
	ctx     context.Context
	path    string
	now     time.Time
	books   *books.Books
	adapter *direct.Adapter
	// other, if set, is a second account, and the default.
	other       *direct.Adapter
	guarded     bool
	maxDowntime time.Duration
}

func newWorld(t *testing.T, traits books.Traits) *world {
	t.Parallel()
	w := &world{t: t, ctx: t.Context(), path: filepath.Join(t.TempDir(), "pixonce.db"), now: time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)}
	w.maxDowntime = 6 * time.Hour
	w.books = books.New(books.Options{Now: w.clock, Traits: traits})
	w.adapter = direct.New(w.books, direct.Options{})
	w.start()
	t.Cleanup(func() {
		verdict, err := w.Store().Verify(context.Background())
		if err != nil || len(verdict.Violations) > 0 {
			t.Errorf("verify: %v %v", verdict.Violations, err)
		}
		w.stop()
	})
	return w
}

func (w *world) clock() time.Time { return w.now }

func (w *world) start() {
	db := must(store.Open(w.ctx, w.path, store.Options{Clock: w.clock}))
	providers := []engine.Provider{{Name: "main", Adapter: w.adapter}}
	if w.other != nil {
		providers = slices.Insert(providers, 0, engine.Provider{Name: "other", Adapter: w.other})
	}
	w.Engine = engine.Start(engine.Config{Store: db, Logger: quiet, Providers: providers,
		Serves: true, GuardHistory: w.guarded, MaxDowntime: w.maxDowntime})
	w.do(core.Bind{})
}

func (w *world) stop() {
	w.Close()
	check(w.Store().Close())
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

func (w *world) do(command core.Command) { check(w.Do(w.ctx, command)) }

func (w *world) wait(d time.Duration) { w.now = w.now.Add(d) }

func (w *world) claim() (calls []core.Call) {
	for _, policy := range w.Rules().Providers {
		c := &core.Claim{Provider: policy.Name, Limit: 64}
		w.do(c)
		calls = append(calls, c.Calls...)
	}
	return calls
}

func (w *world) call(c core.Call) provider.Observation {
	return engine.Place(w.ctx, w.adapter, c.Send, c.Order)
}

// result makes a call or an inquiry, and gives the command that records it.
func (w *world) result(c core.Call) *core.Observe {
	var answers []provider.Observation
	for _, question := range c.Questions() {
		answers = append(answers, engine.Place(w.ctx, w.Adapter(question.Provider), c.Send, question.Order))
	}
	return c.Result(answers...)
}

// step claims, makes and records the calls that are due now.
func (w *world) step() int {
	calls := w.claim()
	for _, c := range calls {
		w.do(w.result(c))
	}
	return len(calls)
}

// next waits out any backoff or claim, and takes one step.
func (w *world) next() {
	w.wait(time.Minute)
	w.step()
}

// run works through a span of time.
func (w *world) run(span time.Duration) {
	for end := w.now.Add(span); w.now.Before(end); w.wait(max(span/40, time.Minute)) {
		for due := true; due; {
			due = w.step() > 0
		}
	}
}

func (w *world) settle() { w.run(5 * time.Minute) }

func (w *world) hear(observations ...provider.Observation) {
	check(w.Observe(w.ctx, "main", observations))
}

// list shows records as the provider's own lists do, which count for more than a webhook.
func (w *world) list(observations ...provider.Observation) {
	w.do(&core.Observe{Provider: "main", Source: payment.FromReconciliation, Observations: observations})
}

func (w *world) webhooks() { w.hear(w.adapter.Webhooks()...) }

func (w *world) reconcile() {
	for page, err := range w.adapter.List(w.ctx, provider.Window{From: w.now.AddDate(-1, 0, 0), To: w.now.Add(time.Hour)}) {
		check(err)
		w.do(&core.Observe{Provider: "main", Source: payment.FromReconciliation, Observations: page})
	}
}

func (w *world) fund(wallet string, amount pix.Amount) {
	must(w.Transfer(w.ctx, payment.TransferRequest{ExternalID: uuid.NewString(), From: payment.Business, To: wallet, Amount: amount}))
}

func withdrawal(id string, amount pix.Amount) payment.WithdrawalRequest {
	return payment.WithdrawalRequest{ExternalID: id, Amount: amount, PixKey: payee, Wallet: "ana"}
}

func (w *world) withdraw(id string, amount pix.Amount) payment.Receipt {
	return must(w.Withdraw(w.ctx, withdrawal(id, amount)))
}

// funded makes a world in which ana has 100 and is withdrawing it as "w".
func funded(t *testing.T, traits books.Traits) *world {
	w := newWorld(t, traits)
	w.fund("ana", 100)
	w.withdraw("w", 100)
	return w
}

func (w *world) charge(r payment.DepositRequest) {
	w.do(must(w.Store().Secret().Deposit(r)))
}

// deposit has a charge of 100 for ana made and paid, and its webhook heard.
func (w *world) deposit(id string) pix.EndToEndID {
	w.charge(payment.DepositRequest{ExternalID: id, Amount: 100, Wallet: "ana"})
	w.step()
	paid := must(w.books.PayCharge(w.key(id).String(), books.Payment{}))
	w.webhooks()
	return paid.EndToEndID
}

func (w *world) refund(id string, original pix.EndToEndID, amount pix.Amount) payment.Receipt {
	return must(w.Refund(w.ctx, payment.RefundRequest{ExternalID: id, EndToEndID: original, Amount: amount}))
}

func (w *world) key(id string) uuid.UUID { return must(w.Store().Secret().Identify(id)).Key }

func (w *world) get(id string) payment.Operation { return must(w.Operation(w.ctx, id, 0)) }

func (w *world) record(id string, r provider.Record) provider.Observation {
	return provider.Observation{Outcome: provider.Found, Key: w.key(id), Record: &r}
}

// is checks an operation's stage while it is pending, and its status after that.
func (w *world) is(id, want string) {
	w.t.Helper()
	op := w.get(id)
	got := string(op.Status)
	if op.Status == payment.Pending {
		got = string(op.Stage)
	}
	if got != want {
		w.t.Fatalf("%s is %s, want %s; timeline %+v", id, got, want, must(w.Timeline(w.ctx, id, payment.Paging{})).Data)
	}
}

func (w *world) has(account string, available, held pix.Amount) {
	w.t.Helper()
	if got := must(w.Wallet(w.ctx, account)); got.Available != available || got.Held != held {
		w.t.Fatalf("%s has %d and holds %d, want %d and %d", account, got.Available, got.Held, available, held)
	}
}

// paidOut checks, by the provider's own books, how many payouts and refunds were made.
func (w *world) paidOut(want int) {
	w.t.Helper()
	got := 0
	for _, m := range w.books.Movements(0) {
		if m.Direction == books.Out && m.Key != "" {
			got++
		}
	}
	if got != want {
		w.t.Fatalf("the provider paid %d times, want %d", got, want)
	}
}

func (w *world) sent(want int) {
	w.t.Helper()
	if got := w.adapter.Calls(direct.Send); got != want {
		w.t.Fatalf("%d sends, want %d", got, want)
	}
}

// cases checks the types of the open cases, and gives them.
func (w *world) cases(want ...payment.CaseType) []payment.Case {
	w.t.Helper()
	open := must(w.Cases(w.ctx, false, payment.Paging{})).Data
	var got []payment.CaseType
	for _, c := range open {
		got = append(got, c.Type)
	}
	if !slices.Equal(got, want) {
		w.t.Fatalf("open cases are %v, want %v", got, want)
	}
	return open
}

func (w *world) resolve(c payment.Case, r payment.ResolveRequest) error {
	r.Reason = "checked the statement"
	_, _, err := w.Resolve(w.ctx, c.ID, r, "dora")
	return err
}

// events checks how many events of a type there are, and gives them.
func (w *world) events(kind payment.EventType, want int) []payment.Event {
	w.t.Helper()
	all := must(w.Events(w.ctx, payment.Paging{Limit: payment.MaxPageSize}, 0)).Data
	found := slices.DeleteFunc(all, func(e payment.Event) bool { return e.Type != kind })
	if len(found) != want {
		w.t.Fatalf("%d %s events, want %d", len(found), kind, want)
	}
	return found
}

func refused(t *testing.T, err error, want payment.Code) {
	t.Helper()
	if got := payment.CodeOf(err); got != want {
		t.Fatalf("got %q (%v), want %q", got, err, want)
	}
}

func errOf[T any](_ T, err error) error { return err }

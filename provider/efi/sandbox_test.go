package efi_test

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/apipix"
	"github.com/pixonce/pixonce/provider/efi"
	"github.com/pixonce/pixonce/sandbox"
	"github.com/pixonce/pixonce/sandbox/books"
)

// rig is an adapter on the sandbox, with its webhook registered.
type rig struct {
	*efi.Adapter
	sandbox *sandbox.Sandbox

	mu       sync.Mutex
	heard    []provider.Observation
	messages [][]byte
}

func newRig(t *testing.T, wrap func(http.Handler) http.Handler) *rig {
	r := &rig{sandbox: must(sandbox.New(sandbox.Options{Dialect: "efi", ClientID: "shop", ClientSecret: "hunter2"}))}
	server := httptest.NewServer(wrap(r.sandbox))
	r.Adapter = mustNew(t, config(server.URL))
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body := must(io.ReadAll(request.Body))
		observations, err := r.ReadWebhook(request, body)
		if err != nil || request.URL.Path != "/webhooks/main" {
			t.Errorf("callback to %s: %v", request.URL.Path, err)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.heard, r.messages = append(r.heard, observations...), append(r.messages, body)
	}))
	t.Cleanup(func() { _ = r.sandbox.Close(); server.Close(); receiver.Close() })
	if err := r.RegisterWebhook(t.Context(), receiver.URL+"/webhooks/main"); err != nil {
		t.Fatal(err)
	}
	return r
}

func unwrapped(handler http.Handler) http.Handler { return handler }

func (r *rig) place(t *testing.T, order provider.Order, fault sandbox.Fault, want provider.State) provider.Order {
	t.Helper()
	if err := r.sandbox.SetFaults(sandbox.Plan{Next: []sandbox.Fault{fault}}); err != nil {
		t.Fatal(err)
	}
	order.Key = uuid.New()
	if got := r.Lookup(t.Context(), order); got.Outcome != provider.NoSuchKey {
		t.Fatalf("before the send: %+v", got)
	}
	for _, outcome := range []provider.Outcome{provider.Found, provider.Duplicate} {
		if got := r.Send(t.Context(), order); got.Outcome != outcome {
			t.Fatalf("send: %+v", got)
		}
	}
	if got := r.Lookup(t.Context(), order); got.Record == nil || got.Record.State != want || got.Record.Amount != order.Amount {
		t.Fatalf("lookup: %+v", got)
	}
	return order
}

// playEverything moves money in every way that comes with a webhook.
func (r *rig) playEverything(t *testing.T) {
	ledger := r.sandbox.Books()
	paid := r.place(t, withdrawal, sandbox.None, provider.Paid)
	r.place(t, withdrawal, sandbox.Failed, provider.Failed)
	stuck := r.place(t, withdrawal, sandbox.Stuck, provider.InProgress)
	must(ledger.Fail(books.Payout, apipix.Spell(stuck.Key), "AC03"))
	sent, _ := ledger.Lookup(books.Payout, apipix.Spell(paid.Key))
	must(ledger.Return(sent.EndToEndID, 200))
	must(ledger.Return(sent.EndToEndID, 200))

	charge := provider.Order{Kind: payment.Deposit, Amount: 10000, ExpiresIn: time.Hour, Description: "Order 7"}
	r.place(t, charge, sandbox.Failed, provider.Failed)
	charge = r.place(t, charge, sandbox.None, provider.InProgress)
	received := must(ledger.PayCharge(apipix.Spell(charge.Key), books.Payment{}))
	must(ledger.PayCharge(apipix.Spell(charge.Key), books.Payment{Amount: 1}))
	refund := provider.Order{Kind: payment.Refund, Amount: 3000, Original: received.EndToEndID}
	r.place(t, refund, sandbox.None, provider.Paid)
	r.place(t, refund, sandbox.Failed, provider.Failed)
	r.place(t, refund, sandbox.Stuck, provider.InProgress)
	must(ledger.Return(received.EndToEndID, 500))
	if got := r.Lookup(t.Context(), charge); len(got.Movements) != 3 || got.Record.State != provider.Paid {
		t.Fatalf("the paid charge: %+v", got)
	}
	if err := r.sandbox.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func (r *rig) list(t *testing.T, onlyReturned bool) (rows []provider.Observation) {
	window := provider.Window{From: time.Now().Add(-time.Hour), To: time.Now().Add(time.Hour), OnlyReturned: onlyReturned}
	for page, err := range r.List(t.Context(), window) {
		if err != nil {
			t.Fatal(err)
		}
		rows = append(rows, page...)
	}
	return rows
}

// moneyIn gives each movement that the observations prove, signed, by its id.
func moneyIn(t *testing.T, observations []provider.Observation) map[pix.EndToEndID]pix.Amount {
	money := map[pix.EndToEndID]pix.Amount{}
	for _, seen := range observations {
		if seen.Outcome != provider.Found {
			t.Errorf("not understood: %+v", seen)
		}
		if seen.Record != nil && seen.Record.State == provider.Paid {
			money[seen.Record.EndToEndID] = -seen.Record.Amount
		}
		for _, moved := range seen.Movements {
			if money[moved.EndToEndID] = moved.Amount; moved.Direction == payment.Out {
				money[moved.EndToEndID] = -moved.Amount
			}
		}
	}
	return money
}

func (r *rig) wantTheBooks(t *testing.T, observations []provider.Observation) {
	t.Helper()
	want := map[pix.EndToEndID]pix.Amount{}
	for _, moved := range r.sandbox.Books().Movements(0) {
		want[moved.EndToEndID] = moved.Signed()
	}
	if got := moneyIn(t, observations); !maps.Equal(got, want) {
		t.Errorf("got %v\nthe books have %v", got, want)
	}
}

func TestWebhooksAndListsEachTellTheBooks(t *testing.T) {
	r := newRig(t, unwrapped)
	r.playEverything(t)
	r.wantTheBooks(t, r.heard)

	must(r.sandbox.Books().PortalPayout(700, "seller@example.com"))
	for range 2100 {
		must(r.sandbox.Books().ReceivePix(books.Payment{Amount: 1}))
	}
	r.wantTheBooks(t, r.list(t, false))
	if returned := moneyIn(t, r.list(t, true)); len(returned) != 6 {
		t.Errorf("two Pix with two returns each gave %v", returned)
	}
	if balance, err := r.Balance(t.Context()); balance != r.sandbox.Books().Available() || err != nil {
		t.Errorf("balance %d, %v", balance, err)
	}
}

func TestWrongSecretSendsNothing(t *testing.T) {
	provided := must(sandbox.New(sandbox.Options{Dialect: "efi"}))
	defer provided.Close()
	server := httptest.NewServer(provided)
	defer server.Close()
	got := mustNew(t, config(server.URL)).Send(t.Context(), withdrawal)
	if got.Outcome != provider.NotSent || len(provided.Books().Movements(0)) != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestReturnsOfPayoutsAreListedWithOrWithoutTheFilter(t *testing.T) {
	for _, filter := range []string{"taken", "refused", "ignored"} {
		r := newRig(t, func(bank http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
				if query := request.URL.Query(); filter == "ignored" {
					query.Del("devolucaoPresente")
					request.URL.RawQuery = query.Encode()
				}
				bank.ServeHTTP(w, request)
			})
		})
		if filter == "refused" {
			must(0, r.sandbox.SetQuirks(sandbox.NoReturnFilter))
		}
		held := r.sandbox.Books()
		must(held.PortalPayout(100, "kept@example.com"))
		back := must(held.Return(must(held.PortalPayout(200, "returned@example.com")).EndToEndID, 0))

		var rows []provider.Observation
		window := provider.Window{From: time.Now().Add(-time.Hour), To: time.Now().Add(time.Hour), OnlyReturned: true}
		for page, err := range r.List(t.Context(), window) {
			rows = append(rows, must(page, err)...)
		}
		if len(rows) != 1 || len(rows[0].Movements) != 2 || rows[0].Movements[1].EndToEndID != back.EndToEndID {
			t.Errorf("with the filter %s: %+v", filter, rows)
		}
	}
}

func TestAnEmptyKeyBucketTurnsAwayOnlyPayouts(t *testing.T) {
	r := newRig(t, func(bank http.Handler) http.Handler { return bank })
	must(0, r.sandbox.SetQuirks(sandbox.EmptyKeyBucket))
	if seen := r.Send(t.Context(), withdrawal); seen.Outcome != provider.Unavailable || seen.RetryAfter == 0 {
		t.Errorf("the payout: %+v", seen)
	}
	if seen := r.Send(t.Context(), provider.Order{Kind: payment.Deposit, Key: key, Amount: 1}); seen.Outcome != provider.Found {
		t.Errorf("the charge: %+v", seen)
	}
}

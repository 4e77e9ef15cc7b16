package reconcile_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/efi"
	"github.com/pixonce/pixonce/provider/lbpay"
	"github.com/pixonce/pixonce/provider/woovi"
	"github.com/pixonce/pixonce/sandbox"
	"github.com/pixonce/pixonce/sandbox/books"
)

// overHTTP is a world whose provider is the sandbox, through a real adapter. It sends no webhook.
// The hook sees each request first.
func overHTTP(t *testing.T, dialect string, clock func() time.Time, hook func(*http.Request)) (*world, *sandbox.Sandbox) {
	w, box, adapter := prepareHTTP(t, dialect, clock, hook)
	return w.startWith(sqlite(t), adapter), box
}

// prepareHTTP is overHTTP before there is a gateway.
func prepareHTTP(t *testing.T, dialect string, clock func() time.Time, hook func(*http.Request)) (*world, *sandbox.Sandbox, provider.Adapter) {
	t.Parallel()
	w := &world{t: t, ctx: t.Context()}
	if clock == nil {
		clock = w.now
	}
	box := must(sandbox.New(sandbox.Options{Dialect: dialect, Now: clock}))
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if hook != nil {
			hook(r)
		}
		box.ServeHTTP(out, r)
	}))
	t.Cleanup(func() {
		server.Close()
		check(box.Close())
	})
	const own, word = "shop@example.com", "sandbox"
	var adapter provider.Adapter
	switch dialect {
	case "lbpay":
		adapter = must(lbpay.New(lbpay.Config{URL: server.URL, ClientID: word, ClientSecret: word, WebhookUser: word, WebhookPassword: word, PixKey: own}))
	case "efi":
		adapter = must(efi.New(efi.Config{URL: server.URL, ClientID: word, ClientSecret: word, PixKey: own, WebhookSecret: strings.Repeat(word, 5)}))
	default:
		adapter = must(woovi.New(woovi.Config{URL: server.URL, AppID: word, AccountID: word, WebhookSecret: word}))
	}
	w.books = box.Books()
	return w, box, adapter
}

// payLatest pays the newest charge, however the dialect spells its key.
func (w *world) payLatest() books.Movement {
	charges, _ := w.books.ListRecords(books.Charge, books.Query{})
	return must(w.books.PayCharge(charges[len(charges)-1].Key, books.Payment{}))
}

func TestEachDialect(t *testing.T) {
	for dialect, want := range map[string][]string{
		"lbpay": {"balance_drift -15"}, // all that has no key shows in the balance alone
		"efi":   {"missed_credit 30", "unknown_payout 40", "balance_drift -5"},
		"woovi": {"missed_credit 30", "unknown_payout 40", "balance_drift -5"},
	} {
		t.Run(dialect, func(t *testing.T) {
			w, box := overHTTP(t, dialect, nil, nil)
			check(box.SetFaults(sandbox.Plan{Next: []sandbox.Fault{sandbox.LostReply}}))
			sent := w.withdraw(700)
			equal(t, "before", sent.Status, payment.Pending)
			w.charge(100)
			paid := w.payLatest()
			w.wait(time.Second)
			w.step()
			w.step()
			w.expect(w.run())
			must(w.Refund(w.ctx, payment.RefundRequest{ExternalID: "refund", EndToEndID: paid.EndToEndID, Amount: 25}))
			w.step()
			w.charge(200)
			w.payLatest()
			w.wait(time.Second)
			w.expect(w.run())
			w.expectSettled()
			equal(t, "after", w.get(sent.ExternalID).Status, payment.Succeeded)
			equal(t, "wallet", w.balance("ana"), 275)

			w.stray(30)
			must(w.books.PortalPayout(40, payee))
			must(w.books.ChargeFee(5))
			check(box.SetFaults(sandbox.Plan{NextReads: []sandbox.Fault{sandbox.ErrorBefore, sandbox.None, sandbox.Garbage}}))
			w.wait(time.Second)
			w.expect(w.run(), want...)

			box.SetOutage(true)
			if report := w.run(); report.Complete || report.DifferenceCount != len(want) {
				t.Error(report.Text())
			}
		})
	}
}

func TestAReturnWithNoWebhookThroughEachListingDialect(t *testing.T) {
	for _, dialect := range []string{"efi", "woovi"} {
		t.Run(dialect, func(t *testing.T) {
			w, _ := overHTTP(t, dialect, nil, nil)
			w.charge(100)
			paid := w.payLatest()
			w.expect(w.run())
			w.wait(60 * day)
			w.expect(w.scheduled())
			must(w.books.Return(paid.EndToEndID, 60))
			w.wait(time.Second)
			w.expect(w.run(), "unrequested_return 60")
			equal(t, "wallet", w.balance("ana"), 40)
			w.expectSettled("unrequested_return 60")
		})
	}
}

func TestPixThatShareATimestampAcrossPages(t *testing.T) {
	for dialect, paging := range map[string]string{"efi": "paginacao.paginaAtual", "woovi": "skip"} {
		t.Run(dialect, func(t *testing.T) {
			instant := time.Now().Truncate(time.Second)
			var stuck atomic.Bool
			var insert atomic.Pointer[books.Books]
			w, _ := overHTTP(t, dialect, func() time.Time { return instant }, func(r *http.Request) {
				query := r.URL.Query()
				if query.Has("paginacao.itensPorPagina") {
					query.Set("paginacao.itensPorPagina", "100")
				}
				if query.Has(paging) && query.Get(paging) != "0" {
					if stuck.Load() {
						query.Set(paging, "0")
					} else if b := insert.Swap(nil); b != nil {
						must(b.ReceivePix(books.Payment{Amount: 1}))
					}
				}
				r.URL.RawQuery = query.Encode()
			})
			for range 250 {
				w.stray(1)
			}
			stuck.Store(true)
			if report := w.run(); report.Complete || !strings.Contains(fmt.Sprint(report.Problems), "incomplete") {
				t.Fatalf("with paging that does not advance: %+v", report.Problems)
			}

			stuck.Store(false)
			insert.Store(w.books)
			report := w.run()
			equal(t, "complete", report.Complete, true)
			equal(t, "differences", report.DifferenceCount, 251)
			equal(t, "suspense", w.balance(payment.Suspense), 251)
			w.expectSettled(brief(report.Differences)...)
		})
	}
}

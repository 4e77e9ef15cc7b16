package woovi_test

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/woovi"
	"github.com/pixonce/pixonce/sandbox"
	"github.com/pixonce/pixonce/sandbox/books"
)

func TestLookupOnABusyAccount(t *testing.T) {
	const lost = "00000000-0000-4000-8000-000000000001"
	for kind, held := range map[payment.Kind]books.Kind{payment.Withdrawal: books.Payout, payment.Deposit: books.Charge, payment.Refund: books.Refund} {
		s := newSandbox(t, sandbox.Options{Now: ticking(time.Hour, time.Second)})
		original := must(s.Books().ReceivePix(books.Payment{Amount: 1_000_000})).EndToEndID
		for id, i := keyText, 0; i < 700; id, i = uuid.NewString(), i+1 {
			must(s.Books().Place(books.Order{Kind: held, Key: id, Amount: 100, PixKey: payee.Value, Original: original}, books.Pay))
		}
		// A fault gives the error of a lookup of one entry, or nothing to let it through.
		type fault func(id string, call int64) string
		sound := func(string, int64) string { return "" }
		for name, test := range map[string]struct {
			key   string
			bare  bool
			fault fault
			want  provider.Outcome
			lists bool
		}{
			"a lost request":             {key: lost, fault: sound, want: provider.NoSuchKey},
			"a bare key after a restore": {key: lost, bare: true, fault: sound, want: provider.NoSuchKey},
			"every lookup fails alike":   {key: keyText, fault: func(string, int64) string { return "Erro" }, want: provider.Found, lists: true},
			"only our key fails": {key: keyText, want: provider.Found, lists: true, fault: func(id string, _ int64) string {
				return map[string]string{keyText: "Erro"}[id]
			}},
			"a fault that passes": {key: keyText, want: provider.Found, lists: true, fault: func(_ string, call int64) string {
				return map[bool]string{true: "Erro"}[call <= 3]
			}},
		} {
			var calls atomic.Int64
			adapter := must(woovi.New(configFor(serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				call, path := calls.Add(1), strings.Split(r.URL.Path, "/")
				if len(path) == 5 && test.fault(path[4], call) != "" {
					w.WriteHeader(http.StatusBadRequest)
					_, _ = io.WriteString(w, `{"error":"`+test.fault(path[4], call)+`"}`)
					return
				}
				s.ServeHTTP(w, r)
			})))))
			order := provider.Order{Kind: kind, Key: uuid.MustParse(test.key), Since: time.Now().Add(-2 * time.Hour)}
			if !test.bare {
				order.Amount = 100
			}
			if seen := adapter.Lookup(t.Context(), order); seen.Outcome != test.want || (calls.Load() > 5) != test.lists {
				t.Errorf("%s, %s: got %q in %d calls", kind, name, tell(seen), calls.Load())
			}
		}
	}
}

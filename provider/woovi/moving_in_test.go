package woovi_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/woovi"
	"github.com/pixonce/pixonce/sandbox"
	"github.com/pixonce/pixonce/sandbox/books"
)

const ninetyDays = 90 * 24 * time.Hour

func counted(t *testing.T, handler http.Handler) (*woovi.Adapter, *atomic.Int64) {
	calls := new(atomic.Int64)
	return must(woovi.New(configFor(serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		handler.ServeHTTP(w, r)
	}))))), calls
}

func TestCostOfALookupThatReachesBackNinetyDays(t *testing.T) {
	for kind, held := range map[payment.Kind]books.Kind{payment.Withdrawal: books.Payout, payment.Refund: books.Refund} {
		for rows, callsIfUnknown := range map[int]int64{50: 2, 3000: 5} {
			s := newSandbox(t, sandbox.Options{Now: ticking(80*24*time.Hour, time.Minute)})
			original := must(s.Books().ReceivePix(books.Payment{Amount: 1_000_000})).EndToEndID
			for i := range rows {
				order := books.Order{Kind: held, Key: fmt.Sprint("old:", i), Amount: 1, PixKey: payee.Value, Original: original}
				must(s.Books().Place(order, books.Pay))
				if kind == payment.Withdrawal && rows > 100 {
					must(s.Books().PortalPayout(1, payee.Value))
				}
			}
			if kind == payment.Withdrawal {
				must(s.Books().PortalPayout(1, payee.Value)) // This puts one last on the first page.
			}
			adapter, calls := counted(t, s)
			// The spelling "o" is also part of the error's text.
			for spelling, want := range map[string]provider.Outcome{
				"": provider.NoSuchKey, "saque1001": provider.NoSuchKey, "o": provider.NoSuchKey, "old:0": provider.Found,
			} {
				for _, amount := range []pix.Amount{0, 1} {
					calls.Store(0)
					order := provider.Order{Kind: kind, Key: key, Spelling: spelling, Amount: amount, Since: time.Now().Add(-ninetyDays)}
					seen, wantCalls := adapter.Lookup(t.Context(), order), callsIfUnknown
					if want == provider.Found {
						wantCalls = 1
					}
					if seen.Outcome != want || calls.Load() != wantCalls {
						t.Errorf("%s %q among %d: %s in %d calls, want %d", kind, spelling, rows, tell(seen), calls.Load(), wantCalls)
					}
				}
			}
		}
	}
}

func TestSendApprovesAnotherSystemsDraft(t *testing.T) {
	for drafted, wantMovements := range map[pix.Amount]int{100: 1, 101: 0} {
		s := newSandbox(t, sandbox.Options{})
		must(s.Books().Place(books.Order{Kind: books.Payout, Key: "saque:1001", Amount: drafted, PixKey: payee.Value}, books.KeepDraft))
		adapter, order := must(woovi.New(configFor(serve(t, s)))), orderOf(payment.Withdrawal)
		order.Spelling = "saque:1001"
		for range 2 {
			if seen := adapter.Send(t.Context(), order); seen.Record == nil || seen.Record.Amount != drafted {
				t.Errorf("a draft of %s: Send said %s", drafted, tell(seen))
			}
		}
		if moved := s.Books().Movements(0); len(moved) != wantMovements || (len(moved) > 0 && moved[0].Key != order.Spelling) {
			t.Errorf("a draft of %s: the books have %+v", drafted, moved)
		}
	}
}

func TestSpellingThatNamesSomethingElse(t *testing.T) {
	paid := func(id string) string { return strings.Replace(confirmed, "KEY", id, 1) }
	withCustomer := strings.Replace(paid("other"), "{", `{"customer":{"correlationID":"1001"},`, 1)
	const unknown = `400 {"error":"not found"}`
	for name, test := range map[string]struct{ lookup, rows, want string }{
		"Woovi's own id for another payment": {paid("other"), paid("other"), "no_such_key"},
		"that, and our payment's key too":    {paid("other"), paid("other") + "," + paid("1001"), "found KEY withdrawal paid 1.00 E1"},
		"a customer of another payment":      {unknown, withCustomer, "no_such_key"},
		"a row of an unknown shape":          {unknown, `{"correlationID":"1001"}`, "unreadable KEY"},
		"an empty reply":                     {`{}`, "", "unclear"},
	} {
		order := orderOf(payment.Withdrawal)
		order.Spelling = "1001"
		m := newMock(t, script{"GET /payment/1001": test.lookup, "GET /payment": lastPage("payments", test.rows)})
		if got := tell(m.Lookup(t.Context(), order)); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestListGivesOurPayoutsAndRefundsUnderTheirKeys(t *testing.T) {
	s := newSandbox(t, sandbox.Options{Now: ticking(time.Hour, 10*time.Millisecond)})
	must(s.Books().Place(books.Order{Kind: books.Charge, Key: "sale-1", Amount: 1000}, books.Pay))
	originals := []pix.EndToEndID{
		must(s.Books().PayCharge("sale-1", books.Payment{})).EndToEndID,
		must(s.Books().ReceivePix(books.Payment{Amount: 1000})).EndToEndID,
	}
	ours := map[pix.EndToEndID]string{}
	for i := range 150 {
		for _, kind := range []books.Kind{books.Payout, books.Refund} {
			order := books.Order{Kind: kind, Key: uuid.NewString(), Amount: 1, PixKey: payee.Value}
			if kind == books.Refund {
				order.Original = originals[i%2]
			}
			ours[must(s.Books().Place(order, books.Pay)).EndToEndID] = order.Key
		}
	}
	// Woovi's schema has no returnIdentification, so a list without it must give the same keys.
	withoutReturnIDs := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/v1/refund" {
			w = renaming{w, "returnIdentification"}
		}
		s.ServeHTTP(w, r)
	})
	for _, handler := range []http.Handler{s, withoutReturnIDs} {
		listed := map[pix.EndToEndID]bool{}
		for _, seen := range must(listAll(t, must(woovi.New(configFor(serve(t, handler)))), today())) {
			if seen.Record != nil && ours[seen.Record.EndToEndID] == seen.Key.String() {
				listed[seen.Record.EndToEndID] = true
			} else if seen.Movements[0].Direction == payment.Out {
				t.Fatalf("listed with no key: %s", tell(seen))
			}
		}
		if len(listed) != len(ours) {
			t.Errorf("%d of %d were listed under their keys", len(listed), len(ours))
		}
	}
}

// renaming hides a field of a reply, and keeps the reply's length.
type renaming struct {
	http.ResponseWriter
	field string
}

func (r renaming) Write(body []byte) (int, error) {
	return io.WriteString(r.ResponseWriter, strings.ReplaceAll(string(body), r.field, strings.Repeat("x", len(r.field))))
}

func TestFindPixReadsEachSortOfTransaction(t *testing.T) {
	for name, test := range map[string]struct{ line, payments, want string }{
		"a Pix from another bank": {line: line("PAYMENT", "E1", inward), want: "found in 1.00 E1"},
		"a Pix from inside Woovi": {line: line("PAYMENT", "E1", internal), want: "found in 1.00 E1"},
		"a payout inside Woovi":   {line: line("PAYMENT", "E1", internal), payments: confirmed, want: "no_such_key"},
		"a payout, as a PAYMENT":  {line: line("PAYMENT", "E1", outward), want: "no_such_key"},
		"a held Pix":              {line: strings.Replace(line("PAYMENT", "E1"), "CONFIRMED", "IN_PROCESSING", 1), want: "unclear"},
		"a malformed amount":      {line: strings.Replace(line("PAYMENT", "E1"), "100", "1.5", 1), want: "unreadable"},
		"an unknown type":         {line: line("CASHBACK", "E1"), want: "unreadable"},
		"another transaction":     {line: line("PAYMENT", "E2", inward), want: "unclear"},
	} {
		m := newMock(t, script{"GET /transaction/E1": `{"transaction":` + test.line + `}`, "GET /payment": lastPage("payments", test.payments)})
		if got := tell(m.FindPix(t.Context(), "E1")...); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestFindPixOnABusyAccountBelievesNoErrorByItself(t *testing.T) {
	s := newSandbox(t, sandbox.Options{})
	oldest := must(s.Books().ReceivePix(books.Payment{Amount: 1})).EndToEndID
	for range 300 {
		must(s.Books().ReceivePix(books.Payment{Amount: 1}))
	}
	adapter, calls := counted(t, s)
	if got := tell(adapter.FindPix(t.Context(), "E1")...); got != "no_such_key" || calls.Load() != 5 {
		t.Errorf("an unknown Pix: got %q in %d calls", got, calls.Load())
	}
	for _, failing := range []string{"/transaction/", "/transaction/" + string(oldest)} {
		adapter, _ := counted(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.Contains(r.URL.Path, failing) {
				http.Error(w, `{"error":"Erro"}`, http.StatusBadRequest)
				return
			}
			s.ServeHTTP(w, r)
		}))
		if got := tell(adapter.FindPix(t.Context(), oldest)...); got != "unclear" {
			t.Errorf("with %s failing: got %q", failing, got)
		}
	}
}

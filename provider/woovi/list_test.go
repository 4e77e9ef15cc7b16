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

const (
	outward  = `"debitParty":{"psp":{"id":"54811417"}},"creditParty":{"psp":{"id":"1"}}`
	inward   = `"debitParty":{"psp":{"id":"1"}},"creditParty":{"psp":{"id":"54811417"}}`
	internal = `"debitParty":{"psp":{"id":"54811417"}},"creditParty":{"psp":{"id":"54811417"}}`
	ofCharge = `"charge":{"correlationID":"KEY"}`
)

func line(kind, id string, more ...string) string {
	return fmt.Sprintf(`{%s}`, strings.Join(append([]string{`"type":"` + kind + `","endToEndId":"` + id + `","status":"CONFIRMED","value":100`}, more...), ","))
}

func TestListReadsEachSortOfRow(t *testing.T) {
	ourRefund := `{"correlationID":"KEY","returnIdentification":"D1"}`
	for name, test := range map[string]struct{ row, payments, refunds, want string }{
		"a charge's Pix":              {row: line("PAYMENT", "E1", ofCharge), want: "found KEY in 1.00 E1"},
		"a Pix since refunded":        {row: strings.Replace(line("PAYMENT", "E1"), "CONFIRMED", "REFUNDED", 1), want: "found in 1.00 E1"},
		"a held Pix":                  {row: strings.Replace(line("PAYMENT", "E1"), "CONFIRMED", "IN_PROCESSING", 1)},
		"a fee":                       {row: `{"type":"FEE","value":-85}`},
		"our payout":                  {row: line("WITHDRAW", "E1"), payments: confirmed, want: "found KEY withdrawal paid 1.00 E1"},
		"our payout, as a PAYMENT":    {row: line("PAYMENT", "E1", outward), payments: confirmed, want: "found KEY withdrawal paid 1.00 E1"},
		"our payout, inside Woovi":    {row: line("PAYMENT", "E1", internal), payments: confirmed, want: "found KEY withdrawal paid 1.00 E1"},
		"our payout, no parties":      {row: line("PAYMENT", "E1"), payments: confirmed, want: "found KEY withdrawal paid 1.00 E1"},
		"a Pix from inside Woovi":     {row: line("PAYMENT", "E1", internal), want: "found in 1.00 E1"},
		"a withdrawal by hand":        {row: line("WITHDRAW", "E1"), want: "found out 1.00 E1"},
		"a Pix sent by hand":          {row: line("PAYMENT", "E1", outward), want: "found out 1.00 E1"},
		"another system's payout":     {row: line("WITHDRAW", "E1"), payments: strings.Replace(confirmed, "KEY", "order-1", 1), want: "found out 1.00 E1"},
		"our refund":                  {row: line("REFUND", "D1", ofCharge), refunds: ourRefund, want: "found KEY refund paid 1.00 D1 E0"},
		"a fraud return":              {row: line("REFUND", "D2", ofCharge), refunds: ourRefund, want: "found out 1.00 D2 E0"},
		"a payout come back":          {row: line("REFUND", "D1", inward, `"withdraw":{"endToEndId":"E0"}`), want: "found in 1.00 D1 E0"},
		"parties only when asked":     {row: line("REFUND", "D3"), want: "found out 1.00 D3"},
		"a return of no direction":    {row: line("REFUND", "D1", internal), want: "unreadable"},
		"an unknown type":             {row: line("CASHBACK", "E1"), want: "unreadable"},
		"a debit undone":              {row: line("REVERSAL", "E1", inward)},
		"a reversal that is a return": {row: line("REVERSAL", "D1", inward, `"withdraw":{"endToEndId":"E0"}`), want: "found in 1.00 D1 E0"},
		"a bad row beside a good":     {row: strings.Replace(line("PAYMENT", "E1", ofCharge), "100", "1.5", 1) + "," + line("PAYMENT", "E2", inward), want: "unreadable KEY; found in 1.00 E2"},
		"a row that is no object":     {row: `"E1"`, want: "unreadable"},
		"a Pix with a value of nil":   {row: strings.Replace(line("PAYMENT", "E1"), "100", "null", 1), want: "unreadable"},
	} {
		seen, err := listAll(t, newMock(t, script{
			"GET /transaction":        lastPage("transactions", test.row),
			"GET /transaction?charge": lastPage("transactions", line("PAYMENT", "E0", ofCharge)),
			"GET /transaction/D3":     `{"transaction":` + line("REFUND", "D3", outward) + `}`,
			"GET /payment":            lastPage("payments", test.payments),
			"GET /refund":             lastPage("refunds", test.refunds),
		}), today())
		if got := tell(seen...); got != test.want || err != nil {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, test.want)
		}
	}
}

func TestListSaysWhenPagingDoesNotAdvance(t *testing.T) {
	for name, page := range map[string]string{
		"the same page":  `{"pageInfo":{"hasNextPage":true},"transactions":[` + line("PAYMENT", "E1") + `]}`,
		"an empty page":  `{"pageInfo":{"hasNextPage":true},"transactions":[]}`,
		"skip is frozen": `{"pageInfo":{"hasNextPage":true,"skip":0},"transactions":[` + line("PAYMENT", "E1") + `]}`,
	} {
		_, err := listAll(t, newMock(t, script{"GET /transaction": page}), today())
		if err == nil || !strings.Contains(err.Error(), "incomplete: paging does not advance") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// ticking is a clock that starts in the past and moves on by a step at each reading.
func ticking(ago, step time.Duration) func() time.Time {
	start, ticks := time.Now().Add(-ago), new(atomic.Int64)
	return func() time.Time { return start.Add(time.Duration(ticks.Add(1)) * step) }
}

func TestListStaysUnderAnyCapOnSkip(t *testing.T) {
	const rows = 2500
	s := newSandbox(t, sandbox.Options{Now: ticking(time.Hour, 100*time.Millisecond)})
	for range rows {
		must(s.Books().ReceivePix(books.Payment{Amount: 1}))
	}
	for _, limit := range []int{0, 500, 1000} {
		var calls atomic.Int64
		adapter := must(woovi.New(configFor(serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var skip int
			_, _ = fmt.Sscan(r.URL.Query().Get("skip"), &skip)
			if calls.Add(1); skip > limit {
				w.WriteHeader(http.StatusBadRequest)
				_, _ = io.WriteString(w, `{"error":"skip is too large"}`)
				return
			}
			s.ServeHTTP(w, r)
		})))))
		seen, err := listAll(t, adapter, today())
		ids := map[pix.EndToEndID]bool{}
		for _, row := range seen {
			ids[row.Movements[0].EndToEndID] = true
		}
		if err != nil || len(ids) != rows || calls.Load() > 8*rows/100 {
			t.Errorf("skip up to %d: %d of %d rows in %d calls, error %v", limit, len(ids), rows, calls.Load(), err)
		}
	}
}

func TestListKeepsTheKeyOfAPayoutDraftedBeforeTheWindow(t *testing.T) {
	var late atomic.Bool
	s := newSandbox(t, sandbox.Options{Now: func() time.Time {
		if late.Load() {
			return time.Now()
		}
		return time.Now().Add(-30 * time.Hour)
	}})
	must(s.Books().Place(books.Order{Kind: books.Payout, Key: keyText, Amount: 100, PixKey: payee.Value}, books.KeepDraft))
	late.Store(true)
	paid := must(s.Books().Approve(books.Payout, keyText, books.Pay))
	seen, err := listAll(t, must(woovi.New(configFor(serve(t, s)))), today())
	if got, want := tell(seen...), "found KEY withdrawal paid 1.00 "+string(paid.EndToEndID); got != want || err != nil {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}

func TestUnknownRefundDoesNotReadAllOfHistory(t *testing.T) {
	s := newSandbox(t, sandbox.Options{Now: ticking(24*time.Hour, time.Second)})
	original := must(s.Books().ReceivePix(books.Payment{Amount: 1000})).EndToEndID
	for range 1000 {
		must(s.Books().Place(books.Order{Kind: books.Refund, Key: uuid.NewString(), Amount: 1, Original: original}, books.Pay))
	}
	var calls atomic.Int64
	adapter := must(woovi.New(configFor(serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		s.ServeHTTP(w, r)
	})))))
	order := orderOf(payment.Refund)
	for since, want := range map[time.Time]int64{order.Since: 3, {}: 5} {
		calls.Store(0)
		order.Since = since
		if seen := adapter.Lookup(t.Context(), order); seen.Outcome != provider.NoSuchKey || calls.Load() != want {
			t.Errorf("since %s: %s after %d calls, want %d", since, tell(seen), calls.Load(), want)
		}
	}
}

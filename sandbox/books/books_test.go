package books_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox/books"
)

var start = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func newBooks(traits books.Traits) (*books.Books, *time.Time) {
	now := start
	return books.New(books.Options{Now: func() time.Time { return now }, Traits: traits, Opening: 1000}), &now
}

func payout(key string, amount pix.Amount) books.Order {
	return books.Order{Kind: books.Payout, Key: key, Amount: amount, PixKey: "ana@example.com"}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errOf[T any](_ T, err error) error { return err }

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func Example() {
	b := books.New(books.Options{})
	order := books.Order{Kind: books.Payout, Key: "k1", Amount: 2500, PixKey: "ana@example.com"}
	_, _ = b.Place(order, books.Pay)
	first, err := b.Place(order, books.Pay)
	fmt.Println(first.State, err)
	fmt.Println(len(b.Movements(0)), "movement")
	// Output:
	// paid the key is already used
	// 1 movement
}

func TestConcurrentReplaysPayOnce(t *testing.T) {
	b, _ := newBooks(books.Traits{})
	var group sync.WaitGroup
	for i := range 50 {
		group.Go(func() { _, _ = b.Place(payout("k", pix.Amount(100+i)), books.Pay) })
	}
	group.Wait()
	equal(t, len(b.Movements(0)), 1)
	equal(t, b.Balance(), 1000-b.History(books.Payout, "k")[0].Amount)
}

func TestTraitsDecideAReplay(t *testing.T) {
	for name, c := range map[string]struct {
		traits      books.Traits
		first, next books.Course
		wait        time.Duration
		want        error
	}{
		"deduplicates first":      {books.Traits{}, books.Pay, books.Refuse, 0, books.ErrDuplicate},
		"validates first":         {books.Traits{ValidatesFirst: true}, books.Pay, books.Refuse, 0, books.ErrInvalid},
		"checks funds first":      {books.Traits{ValidatesFirst: true}, books.Pay, books.LackFunds, 0, books.ErrNoBalance},
		"valid replay":            {books.Traits{ValidatesFirst: true}, books.Pay, books.Pay, 0, books.ErrDuplicate},
		"still remembers":         {books.Traits{KeyMemory: time.Hour}, books.Pay, books.Pay, time.Hour, books.ErrDuplicate},
		"forgets":                 {books.Traits{KeyMemory: time.Hour}, books.Pay, books.Pay, time.Hour + 1, nil},
		"remembers what is open":  {books.Traits{KeyMemory: time.Hour}, books.Hold, books.Pay, 2 * time.Hour, books.ErrDuplicate},
		"a failure uses the key":  {books.Traits{}, books.Fail, books.Pay, 0, books.ErrDuplicate},
		"a failure frees the key": {books.Traits{FailureFreesKey: true}, books.Fail, books.Pay, 0, nil},
		"a refusal uses no key":   {books.Traits{}, books.Refuse, books.Pay, 0, nil},
	} {
		t.Run(name, func(t *testing.T) {
			b, now := newBooks(c.traits)
			_, _ = b.Place(payout("k", 100), c.first)
			*now = now.Add(c.wait)
			is(t, errOf(b.Place(payout("k", 100), c.next)), c.want)
		})
	}
}

func TestPendingReservesFundsAndClosesOnce(t *testing.T) {
	b, _ := newBooks(books.Traits{})
	must(b.Place(payout("a", 600), books.Hold))
	must(b.Place(payout("b", 300), books.Hold))
	is(t, errOf(b.Place(payout("c", 101), books.Pay)), books.ErrNoBalance)
	equal(t, [2]pix.Amount{b.Balance(), b.Available()}, [2]pix.Amount{1000, 100})
	must(b.Settle(books.Payout, "a"))
	equal(t, must(b.Fail(books.Payout, "b", "AC03")).FailureCode, "AC03")
	is(t, errOf(b.Settle(books.Payout, "a")), books.ErrWrongState)
	is(t, errOf(b.Settle(books.Payout, "b")), books.ErrWrongState)
	is(t, errOf(b.Fail(books.Payout, "a", "")), books.ErrWrongState)
	is(t, errOf(b.Settle(books.Payout, "c")), books.ErrNotFound)
	equal(t, [2]pix.Amount{b.Balance(), b.Available()}, [2]pix.Amount{400, 400})
	equal(t, len(b.Pending()), 0)
	equal(t, len(b.Notices(0)), 2)
}

func TestADraftSurvivesARefusedApproval(t *testing.T) {
	b, _ := newBooks(books.Traits{})
	must(b.Place(payout("k", 1500), books.KeepDraft))
	is(t, errOf(b.Approve(books.Payout, "k", books.Pay)), books.ErrNoBalance)
	must(b.TopUp(600))
	equal(t, must(b.Approve(books.Payout, "k", books.Pay)).State, books.Paid)
	is(t, errOf(b.Approve(books.Payout, "k", books.Pay)), books.ErrWrongState)
	equal(t, b.Balance(), 100)
}

func TestBadOrdersChangeNothing(t *testing.T) {
	b, _ := newBooks(books.Traits{})
	for _, order := range []books.Order{
		payout("", 1), payout("k", 0), payout("k", -1), payout("k", pix.MaxAmount+1),
		{Kind: books.Payout, Key: "k", Amount: 1},
		{Kind: "loan", Key: "k", Amount: 1},
		{Kind: books.Charge, Key: "k", Amount: 1, ExpiresIn: -1},
		{Kind: books.Refund, Key: "k", Amount: 1, Original: "E1"},
	} {
		is(t, errOf(b.Place(order, books.Pay)), books.ErrInvalid)
	}
	_, stored := b.Record(1)
	equal(t, stored, false)
}

func TestAChargeExpiresAndIsStillPaidTwice(t *testing.T) {
	b, now := newBooks(books.Traits{})
	charge := must(b.Place(books.Order{Kind: books.Charge, Key: "c", Amount: 100, TaxID: "12345678909", ExpiresIn: time.Minute}, books.Pay))
	equal(t, must(pix.ParseBRCode(charge.BRCode)).Amount, 100)
	*now = now.Add(time.Minute)
	first := must(b.PayCharge("c", books.Payment{}))
	second := must(b.PayCharge("c", books.Payment{Amount: 1, Payer: books.DefaultPayer}))
	equal(t, first.Payer, "12345678909")
	equal(t, slices.Equal(b.Payments(charge.ID), []books.Movement{first, second}), true)
	equal(t, b.Balance(), 1101)

	notices := b.Notices(0)
	equal(t, len(notices), 3)
	equal(t, notices[0].Record.State, books.Expired)
	equal(t, notices[2].Record.EndToEndID, first.EndToEndID)
	equal(t, notices[2].Movement, second)

	must(b.Place(books.Order{Kind: books.Charge, Key: "rejected", Amount: 1}, books.Fail))
	is(t, errOf(b.PayCharge("rejected", books.Payment{})), books.ErrWrongState)
}

func TestRefundsAndReturnsShareOneCap(t *testing.T) {
	b, now := newBooks(books.Traits{})
	received := must(b.ReceivePix(books.Payment{Amount: 100})).EndToEndID
	refund := func(key string, amount pix.Amount, course books.Course) error {
		return errOf(b.Place(books.Order{Kind: books.Refund, Key: key, Amount: amount, Original: received}, course))
	}
	is(t, refund("failed", 100, books.Fail), nil)
	is(t, refund("pending", 50, books.Hold), nil)
	equal(t, must(b.Return(received, 30)).Direction, books.Out)
	is(t, refund("too much", 21, books.Pay), books.ErrInvalid)
	*now = now.Add(pix.RefundWindow + 1)
	is(t, refund("too late", 1, books.Pay), books.ErrInvalid)
	rest := must(b.Return(received, 0))
	equal(t, rest.Amount, 20)
	is(t, errOf(b.Return(received, 0)), books.ErrInvalid)
	is(t, errOf(b.Return(rest.EndToEndID, 1)), books.ErrNotFound)

	sent := must(b.PortalPayout(40, "ana@example.com"))
	back := must(b.Return(sent.EndToEndID, 15))
	equal(t, back.Type, books.ReturnReceived)
	equal(t, back.EndToEndID[0], 'D')
	is(t, errOf(b.Return(sent.EndToEndID, 26)), books.ErrInvalid)
	is(t, errOf(b.Return(sent.EndToEndID, -1)), books.ErrInvalid)
}

func TestListsPageThroughAWindow(t *testing.T) {
	b, now := newBooks(books.Traits{})
	for i := range 10 {
		*now = start.Add(time.Duration(i/2) * time.Second)
		must(b.Place(payout(strconv.Itoa(i), 1), books.Pay))
		must(b.ChargeFee(1))
	}
	query := books.Query{From: start.Add(time.Second), To: start.Add(3 * time.Second), Offset: 4, Limit: 4}
	records, total := b.ListRecords(books.Payout, query)
	equal(t, fmt.Sprint(len(records), total, records[0].Key, records[1].Key), "2 667")
	movements, total := b.ListMovements(books.AnyPix, query)
	equal(t, [2]int{len(movements), total}, [2]int{2, 6})
	equal(t, len(b.Movements(18)), 2)
	equal(t, len(b.Movements(99)), 0)
}

func BenchmarkPayout(b *testing.B) {
	ledger := books.New(books.Options{})
	for i := 0; b.Loop(); i++ {
		must(ledger.Place(payout(strconv.Itoa(i), 100), books.Pay))
	}
}

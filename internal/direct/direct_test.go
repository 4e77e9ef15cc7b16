package direct_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox/books"
)

var ctx = context.Background()

func order(kind payment.Kind) provider.Order {
	return provider.Order{Kind: kind, Key: uuid.New(), Amount: 100, PixKey: pix.Key{Type: pix.KeyEmail, Value: "ana@example.com"}}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func Example() {
	adapter := direct.New(books.New(books.Options{}), direct.Options{})
	adapter.Script(direct.Send, direct.LostReply)
	withdrawal := order(payment.Withdrawal)
	fmt.Println(adapter.Send(ctx, withdrawal).Outcome == provider.Unclear)
	fmt.Println(adapter.Lookup(ctx, withdrawal).Record.State == provider.Paid)
	// Output:
	// true
	// true
}

func TestEachFaultOfASend(t *testing.T) {
	for fault, c := range map[direct.Fault]struct {
		outcome              provider.Outcome
		paid, healed, resent int
	}{
		direct.None:        {provider.Found, 1, 1, 1},
		direct.NotSent:     {provider.NotSent, 0, 0, 1},
		direct.LostRequest: {provider.Unclear, 0, 0, 1},
		direct.LostReply:   {provider.Unclear, 1, 1, 1},
		direct.ErrorBefore: {provider.Unclear, 0, 0, 1},
		direct.ErrorAfter:  {provider.Unclear, 1, 1, 1},
		direct.RateLimited: {provider.Unavailable, 0, 0, 1},
		direct.LateRequest: {provider.Unclear, 0, 1, 1},
		direct.NoBalance:   {provider.NoBalance, 0, 0, 1},
		direct.Refused:     {provider.Refused, 0, 0, 1},
		direct.Pending:     {provider.Found, 0, 1, 1},
		direct.Failed:      {provider.Found, 0, 0, 0},
		direct.LeftDraft:   {provider.Found, 0, 0, 1},
	} {
		t.Run(string(fault), func(t *testing.T) {
			b := books.New(books.Options{})
			adapter, withdrawal := direct.New(b, direct.Options{}), order(payment.Withdrawal)
			adapter.Script(direct.Send, fault)
			equal(t, adapter.Send(ctx, withdrawal).Outcome, c.outcome)
			equal(t, len(b.Movements(0)), c.paid)
			adapter.Heal()
			equal(t, len(b.Movements(0)), c.healed)
			equal(t, adapter.Send(ctx, withdrawal).Outcome, provider.Found)
			equal(t, len(b.Movements(0)), c.resent)
			equal(t, adapter.Calls(direct.Send), 2)
		})
	}
}

func TestALateRequestPaysAgainOnceItsKeyIsForgotten(t *testing.T) {
	now := time.Now()
	b := books.New(books.Options{Now: func() time.Time { return now }, Traits: books.Traits{KeyMemory: time.Hour, FailureFreesKey: true}})
	adapter, withdrawal := direct.New(b, direct.Options{DuplicateIsError: true}), order(payment.Withdrawal)
	equal(t, adapter.Traits().KeyMemory, time.Hour)
	equal(t, adapter.Traits().FailureUsesKey, false)
	adapter.Script(direct.Send, direct.LateRequest, direct.LateRequest)
	for range 3 {
		adapter.Send(ctx, withdrawal)
	}
	equal(t, adapter.Land(1, direct.None).Outcome, provider.Duplicate)
	now = now.Add(2 * time.Hour)
	equal(t, adapter.Lookup(ctx, withdrawal).Outcome, provider.NoSuchKey)
	adapter.Land(0, direct.None)
	equal(t, len(adapter.Late()), 0)
	equal(t, len(b.Movements(0)), 2)
}

func TestTheHookSpoilsReads(t *testing.T) {
	faults := map[direct.Method]direct.Fault{direct.Lookup: direct.LaggingLookup, direct.List: direct.ErrorBefore, direct.Balance: direct.LostReply}
	adapter := direct.New(books.New(books.Options{}), direct.Options{Faults: func(c direct.Call) direct.Fault { return faults[c.Method] }})
	withdrawal := order(payment.Withdrawal)
	adapter.Send(ctx, withdrawal)
	equal(t, adapter.Lookup(ctx, withdrawal).Outcome, provider.NoSuchKey)
	_, err := adapter.Balance(ctx)
	equal(t, err != nil, true)
	failures := 0
	for rows, err := range adapter.List(ctx, provider.Window{}) {
		equal(t, err != nil && rows == nil, true)
		failures++
	}
	equal(t, failures, 1)
}

// money sums, by id, what a gateway would book from the observations.
func money(all []provider.Observation) map[pix.EndToEndID]pix.Amount {
	moved := map[pix.EndToEndID]pix.Amount{}
	for _, seen := range all {
		if r := seen.Record; r != nil && r.State == provider.Paid && r.Kind != payment.Deposit {
			moved[r.EndToEndID] -= r.Amount
		}
		for _, m := range seen.Movements {
			moved[m.EndToEndID] += map[payment.Direction]pix.Amount{payment.In: m.Amount, payment.Out: -m.Amount}[m.Direction]
		}
	}
	return moved
}

func TestWebhooksAndListsEachShowAllTheMoneyOnce(t *testing.T) {
	start := time.Now()
	now := start
	b := books.New(books.Options{Now: func() time.Time { return now }})
	adapter := direct.New(b, direct.Options{PageSize: 2})
	list := func(window provider.Window) (all []provider.Observation) {
		for rows, err := range adapter.List(ctx, window) {
			equal(t, err, nil)
			all = append(all, rows...)
		}
		return all
	}
	deposit, refund := order(payment.Deposit), order(payment.Refund)
	sent := adapter.Send(ctx, order(payment.Withdrawal)).Record.EndToEndID
	adapter.Send(ctx, deposit)
	first, _ := b.PayCharge(deposit.Key.String(), books.Payment{})
	_, _ = b.PayCharge(deposit.Key.String(), books.Payment{Amount: 7})
	stray, _ := b.ReceivePix(books.Payment{Amount: 9})
	_, _ = b.PortalPayout(11, "bia@example.com")
	now = now.Add(time.Hour)
	refund.Original = first.EndToEndID
	adapter.Send(ctx, refund)
	_, _ = b.Return(sent, 30)
	_, _ = b.Return(stray.EndToEndID, 0)

	want := map[pix.EndToEndID]pix.Amount{}
	for _, m := range b.Movements(0) {
		want[m.EndToEndID] = m.Signed()
	}
	equal(t, len(want), 8)
	equal(t, fmt.Sprint(money(adapter.Webhooks())), fmt.Sprint(want))
	equal(t, len(adapter.Webhooks()), 0)
	equal(t, fmt.Sprint(money(list(provider.Window{From: start, To: start}))), fmt.Sprint(want))
	equal(t, len(money(list(provider.Window{From: start, To: start, OnlyReturned: true}))), 6)
	equal(t, len(list(provider.Window{From: now, To: now})), 0)
	equal(t, len(adapter.Lookup(ctx, deposit).Movements), 2)
}

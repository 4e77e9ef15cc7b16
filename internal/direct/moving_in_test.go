package direct_test

import (
	"testing"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox/books"
)

func TestASpelledOrderHasARecordUnderItsSpelling(t *testing.T) {
	b := books.New(books.Options{})
	adapter, withdrawal := direct.New(b, direct.Options{}), order(payment.Withdrawal)
	equal(t, len(adapter.Spellings(payment.Withdrawal, withdrawal.Key.String(), withdrawal.Key)), 0)
	withdrawal.Spelling = adapter.Spellings(payment.Withdrawal, "saque1001", withdrawal.Key)[0]
	equal(t, adapter.Lookup(ctx, withdrawal).Outcome, provider.NoSuchKey)
	equal(t, adapter.Send(ctx, withdrawal).Record.State, provider.Paid)
	seen := adapter.Lookup(ctx, withdrawal)
	equal(t, seen.Record.State, provider.Paid)
	equal(t, len(seen.Movements), 0)
	equal(t, len(b.History(books.Payout, "saque1001")), 1)
	withdrawal.Spelling = ""
	equal(t, adapter.Lookup(ctx, withdrawal).Outcome, provider.NoSuchKey)
}

func TestFindPixGivesThePixWithItsChargeAndReturns(t *testing.T) {
	b := books.New(books.Options{})
	adapter := direct.New(b, direct.Options{})
	_, err := b.Place(books.Order{Kind: books.Charge, Key: "sale-1", Amount: 500}, books.Pay)
	equal(t, err, nil)
	paid, err := b.PayCharge("sale-1", books.Payment{})
	equal(t, err, nil)
	refund := provider.Order{Kind: payment.Refund, Key: uuid.New(), Amount: 100, Original: paid.EndToEndID}
	adapter.Send(ctx, refund)
	back, err := b.Return(paid.EndToEndID, 50)
	equal(t, err, nil)

	adapter.Script(direct.Lookup, direct.LostReply)
	equal(t, adapter.FindPix(ctx, paid.EndToEndID)[0].Outcome, provider.Unclear)
	equal(t, adapter.FindPix(ctx, back.EndToEndID)[0].Outcome, provider.NoSuchKey)
	seen := adapter.FindPix(ctx, paid.EndToEndID)
	equal(t, len(seen), 3)
	equal(t, seen[0].Movements[0].ChargeID, "sale-1")
	equal(t, seen[1].Key, refund.Key)
	equal(t, seen[2].Movements[0].EndToEndID, back.EndToEndID)
}

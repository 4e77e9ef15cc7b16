package engine_test

import (
	"testing"

	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox/books"
)

// These are faults that the simulator found, kept as short stories on the real store.

func TestARefundThatARestorePutOverItsCapIsNotSent(t *testing.T) {
	w := newWorld(t, books.Traits{})
	w.fund("ana", 100)
	original := w.deposit("d")
	restore := w.backUp()
	w.refund("paid", original, 60)
	w.step()

	restore()
	w.refund("late", original, 60)
	w.reconcile()
	w.refund("paid", original, 60)
	w.resume()
	w.settle()
	w.sent(2)
	w.is("late", "review")
	check(w.resolve(w.cases(payment.CaseRefundOverCap)[0], payment.ResolveRequest{Action: payment.NotPaid}))
	w.has("ana", 140, 0)
}

func TestAPaymentToAnotherPayeeIsNotAdoptedThoughFirstSeenWithoutOne(t *testing.T) {
	w := newWorld(t, books.Traits{})
	w.fund("ana", 100)
	other := must(w.books.Place(books.Order{Kind: direct.Kind(payment.Withdrawal), Key: w.key("w").String(), Amount: 100, PixKey: "other@example.com"}, books.Pay))
	w.hear(provider.Observation{Outcome: provider.Found, Movements: []provider.Movement{{EndToEndID: other.EndToEndID, Direction: payment.Out, Amount: 100}}})
	w.reconcile()
	w.withdraw("w", 100)
	w.is("w", "review")
}

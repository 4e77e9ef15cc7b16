package engine_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox/books"
)

// blnkfinance/blnk#374
func TestRefundsAreCappedUnderConcurrency(t *testing.T) {
	w := newWorld(t, books.Traits{})
	whole, raced := w.deposit("d1"), w.deposit("d2")
	w.fund("ana", 1000)
	atOnce(3, func(int) { w.refund("r", whole, 100) })
	atOnce(2, func(i int) { w.refund(fmt.Sprint("r", i), raced, 60) })
	w.settle()
	w.webhooks()
	w.reconcile()
	w.has("ana", 1040, 0)
	w.paidOut(2)
	if got := w.events(payment.RefundFailed, 1)[0].Operation.Failure.Code; got != payment.RefundExceedsDeposit {
		t.Fatalf("failure is %s", got)
	}
	if got := w.get("r"); got.OriginalEndToEndID != whole || got.EndToEndID[0] != 'D' {
		t.Fatalf("got %+v", got)
	}
	w.cases()

	w.adapter.Script(direct.Send, direct.Failed)
	w.refund("fails", raced, 40)
	w.settle()
	w.wait(91 * 24 * time.Hour)
	if got := w.refund("late", raced, 40).Failure; got == nil || got.Code != payment.RefundWindowClosed {
		t.Fatalf("failure is %+v", got)
	}
	refused(t, errOf(w.Refund(w.ctx, payment.RefundRequest{ExternalID: "x", EndToEndID: "E0", Amount: 1})), payment.NotFound)
}

// formancehq/payments#750, bacen/pix-api#354
func TestAReturnIsDebitedOnceInAnyOrder(t *testing.T) {
	received := provider.Movement{EndToEndID: "E1", Direction: payment.In, Amount: 100}
	returned := provider.Movement{EndToEndID: "D1", Direction: payment.Out, Amount: 30, Original: "E1"}
	for i, messages := range [][][]provider.Movement{
		{{received}, {received, returned}, {received, returned, returned}},
		{{received, returned, returned}, {received}},
		{{returned}, {returned, received}, {received}},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			w := charged(t)
			for _, movements := range append(messages, messages...) {
				seen := moved(movements...)
				seen.Key = w.key("d")
				w.hear(seen)
			}
			w.has("ana", 70, 0)
			w.has(payment.Suspense, 0, 0)
			w.events(payment.DepositReturned, 1)
			w.cases(payment.CaseUnrequestedReturn)
			if got := w.refund("r", "E1", 71).Failure; got == nil || got.Code != payment.RefundExceedsDeposit {
				t.Fatalf("the return did not count towards the cap: %+v", got)
			}
		})
	}
}

// bacen/pix-api#126
func TestAFraudReturnIsDebitedEvenBelowZero(t *testing.T) {
	w := newWorld(t, books.Traits{})
	original := w.deposit("d")
	w.withdraw("w", 100)
	w.step()
	w.wait(60 * 24 * time.Hour)
	must(w.books.Return(original, 0))
	w.reconcile()
	w.has("ana", -100, 0)
	w.cases(payment.CaseUnrequestedReturn)
}

func TestAWithdrawalComesBackInParts(t *testing.T) {
	w := funded(t, books.Traits{})
	w.step()
	must(w.books.Return(w.get("w").EndToEndID, 30))
	must(w.books.Return(w.get("w").EndToEndID, 70))
	w.webhooks()
	w.reconcile()
	w.is("w", "SUCCEEDED")
	w.has("ana", 100, 0)
	if got := w.events(payment.WithdrawalReturned, 2)[0]; got.Operation.ExternalID != "w" || got.Movement.Amount != 30 || got.Movement.Wallet != "ana" {
		t.Fatalf("got %+v", got)
	}
	w.cases()
}

func TestAReturnThatMayBeOurRefundWaitsForItsLink(t *testing.T) {
	for course, cases := range map[books.Course][]payment.CaseType{books.Pay: nil, books.Fail: {payment.CaseUnrequestedReturn}} {
		t.Run(fmt.Sprint(course), func(t *testing.T) {
			w := newWorld(t, books.Traits{})
			original := w.deposit("d")
			w.refund("r", original, 30)
			w.adapter.Script(direct.Send, direct.Pending)
			w.step()
			var id pix.EndToEndID
			if course == books.Pay {
				id = must(w.books.Settle(books.Refund, w.key("r").String())).EndToEndID
			} else {
				must(w.books.Fail(books.Refund, w.key("r").String(), ""))
				id = must(w.books.Return(original, 30)).EndToEndID
			}
			w.hear(moved(provider.Movement{EndToEndID: id, Direction: payment.Out, Amount: 30, Original: original}))
			w.has("ana", 70, 30)
			w.has(payment.Suspense, -30, 0)
			w.settle()
			w.has("ana", 70, 0)
			w.has(payment.Suspense, 0, 0)
			w.cases(cases...)
		})
	}
}

func TestAPixIsAssignedWholeAndItsReturnsFollowIt(t *testing.T) {
	w := newWorld(t, books.Traits{})
	stray := must(w.books.ReceivePix(books.Payment{Amount: 100})).EndToEndID
	w.webhooks()
	open, assign := w.cases(payment.CaseUnmatchedPix)[0], payment.ResolveRequest{Action: payment.Assign, Wallet: "ana"}
	w.refund("r", stray, 25)
	refused(t, w.resolve(open, assign), payment.Conflict)
	w.settle()
	must(w.books.Return(stray, 15))
	w.webhooks()
	w.events(payment.DepositReturned, 0)
	check(w.resolve(open, assign))
	w.has("ana", 60, 0)
	w.has(payment.Suspense, 0, 0)
	for i, want := range []pix.Amount{100, -25, -15} {
		if got := w.events(payment.PixAssigned, 3)[i].Effects[0].Amount; got != want {
			t.Errorf("event %d assigns %d, want %d", i, got, want)
		}
	}
}

func TestAReturnFirstShownAsAPlainPixIsLinkedLater(t *testing.T) {
	t.Run("our refund", func(t *testing.T) {
		w := newWorld(t, books.Traits{})
		original := w.deposit("d")
		w.refund("r", original, 40)
		w.adapter.Script(direct.Send, direct.LostReply)
		w.step()
		w.hear(moved(provider.Movement{EndToEndID: w.books.Returns(original)[0].EndToEndID, Direction: payment.Out, Amount: 40}))
		w.settle()
		w.is("r", "SUCCEEDED")
		w.has("ana", 60, 0)
		w.cases()
		w.fund("ana", 100)
		w.refund("over", original, 61)
		w.is("over", "FAILED")
	})
	t.Run("a fraud claim", func(t *testing.T) {
		w := newWorld(t, books.Traits{})
		original := w.deposit("d")
		w.hear(moved(provider.Movement{EndToEndID: must(w.books.Return(original, 0)).EndToEndID, Direction: payment.Out, Amount: 100}))
		w.webhooks()
		w.has("ana", 0, 0)
		w.has(payment.Suspense, 0, 0)
		w.cases(payment.CaseUnrequestedReturn)
	})
}

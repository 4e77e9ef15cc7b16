package engine_test

import (
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox/books"
)

// charged makes a world with an open charge "d" of 100 for ana, which only one person may pay.
func charged(t *testing.T) *world {
	w := newWorld(t, books.Traits{})
	w.charge(payment.DepositRequest{ExternalID: "d", Amount: 100, Wallet: "ana", TaxID: books.DefaultPayer, ExpiresIn: 3600})
	w.step()
	return w
}

func (w *world) pay(id string, p books.Payment) books.Movement {
	return must(w.books.PayCharge(w.key(id).String(), p))
}

func moved(movements ...provider.Movement) provider.Observation {
	return provider.Observation{Outcome: provider.Found, Movements: movements}
}

func TestAPixIsCreditedOnceHoweverOftenItIsReported(t *testing.T) {
	w := charged(t)
	w.is("d", "processing")
	must(pix.ParseBRCode(w.get("d").BRCode))
	w.pay("d", books.Payment{})
	hooks := w.adapter.Webhooks()
	atOnce(10, func(int) { w.hear(append(hooks, hooks...)...) })
	w.reconcile()
	w.is("d", "SUCCEEDED")
	w.has("ana", 100, 0)
	w.events(payment.DepositSucceeded, 1)
	w.cases()

	hooks[0].Movements[0].Amount = 1000
	w.hear(hooks[0], hooks[0])
	w.has("ana", 100, 0)
	w.cases(payment.CaseAmountConflict)
}

func TestPollingAloneCreditsADeposit(t *testing.T) {
	w := charged(t)
	w.run(30 * time.Minute)
	w.cases()
	w.pay("d", books.Payment{})
	w.settle()
	w.has("ana", 100, 0)
}

func TestADepositExpiresOnlyByALookupAfterItsDeadline(t *testing.T) {
	w := charged(t)
	w.wait(time.Hour - time.Second)
	early := w.claim()[0]
	unpaid := w.call(early)
	w.wait(2 * time.Second)
	w.do(early.Result(unpaid))
	w.is("d", "processing")
	w.next()
	w.is("d", "EXPIRED")

	w.pay("d", books.Payment{})
	w.webhooks()
	w.is("d", "SUCCEEDED")
	w.has("ana", 100, 0)
	if then := w.events(payment.DepositExpired, 1)[0].Operation; then.Status != payment.Expired || then.EndToEndID != "" {
		t.Fatalf("the earlier event now shows %+v", then)
	}
}

func TestARefusedChargeFailsWithNoReview(t *testing.T) {
	w := newWorld(t, books.Traits{ValidatesFirst: true})
	w.charge(payment.DepositRequest{ExternalID: "d", Amount: 100})
	w.adapter.Script(direct.Send, direct.LostRequest, direct.Refused)
	w.settle()
	w.is("d", "FAILED")
	w.cases()
}

// bacen/pix-api#312 and #522
func TestMoneyThatFitsNoDepositWaitsInSuspenseAndIsAssignedOnce(t *testing.T) {
	for cause, arrive := range map[payment.CaseType]func(*world) books.Movement{
		payment.CaseWrongAmount:  func(w *world) books.Movement { return w.pay("d", books.Payment{Amount: 1}) },
		payment.CaseWrongPayer:   func(w *world) books.Movement { return w.pay("d", books.Payment{Payer: "12345678909"}) },
		payment.CaseUnmatchedPix: func(w *world) books.Movement { return must(w.books.ReceivePix(books.Payment{Amount: 7})) },
		payment.CaseSecondPix: func(w *world) books.Movement {
			w.pay("d", books.Payment{})
			return w.pay("d", books.Payment{})
		},
	} {
		t.Run(string(cause), func(t *testing.T) {
			w := charged(t)
			m := arrive(w)
			w.reconcile()
			w.webhooks()
			w.settle()
			w.has(payment.Suspense, m.Amount, 0)
			w.events(payment.PixUnmatched, 1)
			if cause != payment.CaseSecondPix {
				w.is("d", "processing")
			}

			open := w.cases(cause)[0]
			atOnce(5, func(int) { check(w.resolve(open, payment.ResolveRequest{Action: payment.Assign, Wallet: "bia"})) })
			refused(t, w.resolve(open, payment.ResolveRequest{Action: payment.Assign, Wallet: "eva"}), payment.AlreadyResolved)
			w.reconcile()
			w.has("bia", m.Amount, 0)
			w.has(payment.Suspense, 0, 0)
			w.events(payment.PixAssigned, 1)
		})
	}
}

func TestWhatCannotBeReadIsKeptOnceAndPromptsALookup(t *testing.T) {
	w := charged(t)
	w.pay("d", books.Payment{})
	garbled := provider.Observation{Outcome: provider.Unreadable, Key: w.key("d"), Detail: "{\"valor\": \"1,98\"\x00\xff}"}
	w.hear(garbled, garbled)
	if got := w.cases(payment.CaseUnreadableMessage)[0].Evidence; got != `{"valor": "1,98"??}` {
		t.Fatalf("the evidence is %q", got)
	}
	w.step()
	w.has("ana", 100, 0)
}

func TestAnAdaptersImpossibleMovementIsNeverBooked(t *testing.T) {
	w := newWorld(t, books.Traits{})
	for i, m := range []provider.Movement{
		{EndToEndID: "E1", Direction: payment.In}, {EndToEndID: "E1", Direction: payment.In, Amount: -5},
		{EndToEndID: "E1", Direction: payment.In, Amount: pix.MaxAmount + 1}, {EndToEndID: "E1", Amount: 5},
		{Direction: payment.In, Amount: 5}, {EndToEndID: "E\x00", Direction: payment.In, Amount: 5},
	} {
		w.hear(moved(m))
		w.events(payment.CaseOpened, i+1)
	}
	w.has(payment.Suspense, 0, 0)
}

func TestALaterCreateAdoptsWhatMovedUnderItsKey(t *testing.T) {
	w := newWorld(t, books.Traits{})
	in, out := uuid.NewString(), uuid.NewString()
	must(w.books.Place(books.Order{Kind: books.Charge, Key: in, Amount: 100}, books.Pay))
	must(w.books.Return(w.pay(in, books.Payment{}).EndToEndID, 10))
	must(w.books.Place(books.Order{Kind: books.Payout, Key: out, Amount: 40, PixKey: payee}, books.Pay))
	w.webhooks()
	w.has(payment.Suspense, 50, 0)
	refused(t, errOf(w.Cancel(w.ctx, out)), payment.TooLate)

	for range 2 {
		w.withdraw(out, 40)
		w.charge(payment.DepositRequest{ExternalID: in, Amount: 100, Wallet: "ana"})
	}
	w.settle()
	w.is(in, "SUCCEEDED")
	w.is(out, "SUCCEEDED")
	w.has("ana", 50, 0)
	w.has(payment.Suspense, 0, 0)
	w.sent(0)
	w.cases(payment.CaseUnrequestedReturn)
}

func under(key uuid.UUID, m provider.Movement) provider.Observation {
	seen := moved(m)
	seen.Key = key
	return seen
}

func TestASightThatMasksThePayerDoesNotUndoOneThatShowedAnother(t *testing.T) {
	masked := provider.Movement{EndToEndID: "E1", Direction: payment.In, Amount: 100}
	shown := masked
	shown.Payer = "12345678909"
	for name, first := range map[string][]provider.Observation{"first under the key": nil, "first with no key": {moved(masked)}} {
		t.Run(name, func(t *testing.T) {
			w := charged(t)
			w.hear(append(first, under(w.key("d"), shown), under(w.key("d"), masked))...)
			w.has("ana", 0, 0)
			w.has(payment.Suspense, 100, 0)
		})
	}
}

func TestADepositThatAdoptsAMisfitStillExpires(t *testing.T) {
	w := newWorld(t, books.Traits{})
	w.hear(under(w.key("d"), provider.Movement{EndToEndID: "E1", Direction: payment.In, Amount: 7}))
	w.charge(payment.DepositRequest{ExternalID: "d", Amount: 100, Wallet: "ana"})
	w.run(2 * time.Hour)
	w.is("d", "EXPIRED")
}

func TestAPayoutAssignedBeforeItsOperationCameCanStillBeDeclaredPaid(t *testing.T) {
	w := newWorld(t, books.Traits{})
	w.fund("ana", 100)
	paid := must(w.books.Place(books.Order{Kind: books.Payout, Key: w.key("w").String(), Amount: 100, PixKey: payee}, books.Pay))
	w.webhooks()
	check(w.resolve(w.cases(payment.CaseUnmatchedPayout)[0], payment.ResolveRequest{Action: payment.Assign, Wallet: "bia"}))
	w.withdraw("w", 100)
	check(w.resolve(w.cases(payment.CaseRecordMismatch)[0], payment.ResolveRequest{Action: payment.Paid, EndToEndID: paid.EndToEndID}))
	w.is("w", "SUCCEEDED")
	w.has("ana", 0, 0)
	w.has(payment.Suspense, 0, 0)
	w.sent(0)
	// A consumer will capture the withdrawal, so it must be told to take the first debit back.
	if undone := w.events(payment.PixAssigned, 2)[1].Movement; undone.Direction != payment.In || undone.Amount != 100 || undone.Wallet != "bia" {
		t.Fatalf("the second assignment is %+v", undone)
	}
}

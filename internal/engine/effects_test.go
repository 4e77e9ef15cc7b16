package engine_test

import (
	"testing"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox/books"
)

// consumer adds each event's effects once, and outlives any restore.
type consumer struct {
	*world
	seen     map[string]bool
	balances map[string]pix.Amount
}

func (w *world) newConsumer() *consumer {
	return &consumer{w, map[string]bool{}, map[string]pix.Amount{}}
}

func (c *consumer) read() {
	for _, event := range must(c.Events(c.ctx, payment.Paging{Limit: payment.MaxPageSize}, 0)).Data {
		if c.seen[event.ID] {
			continue
		}
		c.seen[event.ID] = true
		for _, effect := range event.Effects {
			c.balances[effect.Wallet] += effect.Amount
		}
	}
}

func (c *consumer) agrees(wallet string, want pix.Amount) { //nolint:unparam // the wallet makes each test read plainly
	c.t.Helper()
	c.read()
	if c.has(wallet, want, 0); c.balances[wallet] != want {
		c.t.Fatalf("the consumer has %d for %s, want %d", c.balances[wallet], wallet, want)
	}
}

func (w *world) assign(kind payment.CaseType) {
	for _, c := range must(w.Cases(w.ctx, false, payment.Paging{})).Data {
		if c.Type == kind {
			check(w.resolve(c, payment.ResolveRequest{Action: payment.Assign, Wallet: "ana"}))
			return
		}
	}
	w.t.Fatalf("no %s case is open", kind)
}

func TestAPixAndItsRefundGiveOneBalanceInEveryOrderAcrossARestore(t *testing.T) {
	type step func(*world, pix.EndToEndID)
	refund := func(w *world, id pix.EndToEndID) { w.refund("r", id, 30); w.settle() }
	assign := func(w *world, _ pix.EndToEndID) { w.assign(payment.CaseUnmatchedPix) }
	resume := func(w *world, _ pix.EndToEndID) { w.resume() }
	before := map[string][]step{"refund, assign": {refund, assign}, "assign, refund": {assign, refund}}
	after := map[string][]step{
		"assign, resume": {assign, resume}, "resume, assign": {resume, assign},
		"repeat, assign": {refund, assign, resume}, "assign, repeat": {assign, refund, resume},
		"assign, and repeat after the resume": {assign, resume, refund}, "repeat after the resume, assign": {resume, refund, assign},
	}
	for first, lost := range before {
		for second, redone := range after {
			t.Run(first+"; restore; "+second, func(t *testing.T) {
				w := newWorld(t, books.Traits{})
				c := w.newConsumer()
				received := must(w.books.ReceivePix(books.Payment{Amount: 100})).EndToEndID
				w.webhooks()
				restore := w.backUp()
				for _, do := range lost {
					do(w, received)
				}
				c.agrees("ana", 70)
				restore()
				w.reconcile()
				for _, do := range redone {
					do(w, received)
					c.read()
				}
				c.agrees("ana", 70)
				w.has(payment.Suspense, 0, 0)
				w.paidOut(1)
			})
		}
	}
}

func TestAWithdrawalThatNobodyRepeatsIsDebitedOnce(t *testing.T) {
	w := newWorld(t, books.Traits{})
	c := w.newConsumer()
	w.fund("ana", 100)
	restore := w.backUp()
	w.withdraw("w", 60)
	w.step()
	c.read()
	restore()
	w.reconcile()
	resume := w.resuming(false)
	refused(t, w.Do(w.ctx, resume), payment.Conflict)
	resume.Overridden = resume.Objections
	w.do(resume)
	w.assign(payment.CaseUnmatchedPayout)
	c.agrees("ana", 40)

	w.withdraw("w", 60) // someone does after all
	w.is("w", "SUCCEEDED")
	c.agrees("ana", 40)
}

func TestAPixThatAllWentBackCanBeAssignedAgainAfterARestore(t *testing.T) {
	w := newWorld(t, books.Traits{})
	c := w.newConsumer()
	received := must(w.books.ReceivePix(books.Payment{Amount: 100})).EndToEndID
	w.webhooks()
	restore := w.backUp()
	w.assign(payment.CaseUnmatchedPix)
	c.agrees("ana", 100)
	restore()
	w.resume()
	w.settle()
	must(w.books.Return(received, 100))
	w.webhooks()
	w.assign(payment.CaseUnmatchedPix)
	c.agrees("ana", 0)
}

func TestARefundsEffectNamesItsSale(t *testing.T) {
	w := newWorld(t, books.Traits{})
	w.refund("r", w.deposit("sale"), 30)
	w.step()
	want := payment.Effect{Wallet: "ana", Amount: -30, ExternalID: "sale"}
	if got := w.events(payment.RefundSucceeded, 1)[0].Effects; len(got) != 1 || got[0] != want {
		t.Errorf("its effects are %+v, want %+v", got, want)
	}
}

package engine_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox/books"
)

// juspay/hyperswitch#2380
func TestAnOutageOfDaysIsOneCaseThatClosesByItself(t *testing.T) {
	w := newWorld(t, books.Traits{KeyMemory: 1000 * time.Hour})
	w.fund("ana", 30)
	for i := range 3 {
		w.withdraw(fmt.Sprint("w", i), 10)
		w.adapter.Script(direct.Send, direct.ErrorAfter)
	}
	for range 500 {
		w.adapter.Script(direct.Lookup, direct.ErrorBefore)
	}
	w.run(72 * time.Hour)
	w.has("ana", 0, 30)
	w.cases(payment.CaseProviderDown)
	w.adapter.Heal()
	w.settle()
	w.has("ana", 0, 0)
	w.cases()
	w.events(payment.CaseOpened, 1)
	w.sent(3)
}

func TestAnEmptyAccountIsOneCase(t *testing.T) {
	w := newWorld(t, books.Traits{})
	w.fund("ana", 20)
	w.withdraw("a", 10)
	w.withdraw("b", 10)
	for range 500 {
		w.adapter.Script(direct.Send, direct.NoBalance)
	}
	w.run(30 * time.Hour)
	w.cases(payment.CaseProviderNoBalance)
	w.adapter.Heal()
	w.settle()
	w.paidOut(2)
	w.cases()
	w.events(payment.CaseOpened, 1)
}

func TestTimeAloneOpensACaseAndNeverFailsAPayment(t *testing.T) {
	w := funded(t, books.Traits{})
	w.adapter.Script(direct.Send, direct.Pending)
	w.run(14 * time.Minute)
	w.cases()
	w.run(90 * 24 * time.Hour)
	w.is("w", "processing")
	w.cases(payment.CaseStuck)
	w.adapter.Heal()
	w.settle()
	w.is("w", "SUCCEEDED")
	w.cases()
}

func TestWaitsDoubleUpToThirtyIntervalsAndHonourRetryAfter(t *testing.T) {
	w := funded(t, books.Traits{})
	waitAfter := func(seen provider.Observation) time.Duration {
		w.do(w.claim()[0].Result(seen))
		wait := must(w.Store().Operation(w.ctx, w.key("w"))).DueAt.UTC().Sub(w.now)
		w.wait(wait)
		return wait
	}
	for _, seconds := range []time.Duration{2, 4, 8, 16, 32, 60, 60} {
		if got, most := waitAfter(provider.Observation{}), seconds*time.Second; got > most || got < most*3/4 {
			t.Fatalf("waited %s, want a little under %s", got, most)
		}
	}
	if got := waitAfter(provider.Observation{Outcome: provider.Unavailable, RetryAfter: 5 * time.Minute}); got != 5*time.Minute {
		t.Fatalf("waited %s after a Retry-After", got)
	}
}

func TestOneUnanswerableOperationGetsACaseOfItsOwn(t *testing.T) {
	w := funded(t, books.Traits{})
	w.fund("ana", 100)
	for minute := range 240 {
		if minute%40 == 39 {
			w.withdraw(fmt.Sprint("other", minute), 1)
		}
		for _, c := range w.claim() {
			var seen provider.Observation
			if c.Order.Key != w.key("w") {
				seen = w.call(c)
			}
			w.do(c.Result(seen))
		}
		w.wait(time.Minute)
	}
	w.cases(payment.CaseStuck)
	w.events(payment.CaseOpened, 2) // until another payment went through, it did look like an outage
}

func TestADismissedStuckCaseReturnsADayLater(t *testing.T) {
	w := funded(t, books.Traits{})
	w.adapter.Script(direct.Send, direct.Pending)
	for range 2 {
		w.run(2 * time.Hour)
		check(w.resolve(w.cases(payment.CaseStuck)[0], payment.ResolveRequest{Action: payment.Dismiss}))
		w.run(23 * time.Hour)
		w.cases()
	}
	w.run(2 * time.Hour)
	w.cases(payment.CaseStuck)
	w.adapter.Heal()
	w.settle()
	w.cases()
}

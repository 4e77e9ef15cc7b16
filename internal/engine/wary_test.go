package engine_test

import (
	"testing"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox/books"
)

// addAccount restarts the gateway with a second account, which becomes the default.
func (w *world) addAccount() *direct.Adapter {
	w.stop()
	w.other = direct.New(books.New(books.Options{Now: w.clock, FirstSerial: 1 << 40}), direct.Options{Account: "other"})
	w.start()
	return w.other
}

func (w *world) sendDirectly(key string, amount pix.Amount, course books.Course) {
	must(w.books.Place(books.Order{Kind: books.Payout, Key: key, Amount: amount, PixKey: payee}, course))
}

func TestWaryTimeLastsSevenDaysFromTheFirstOperation(t *testing.T) {
	w := guarded(t, books.Traits{})
	w.serve(30 * 24 * time.Hour)
	w.fund("ana", 300)
	w.sendDirectly("saque1", 100, books.Pay)
	w.serve(7*24*time.Hour - 2*time.Hour)
	w.withdraw("saque1", 100)
	w.settle()
	w.is("saque1", "SUCCEEDED")
	w.sent(0)

	w.serve(2 * time.Hour)
	lookups := w.adapter.Calls(direct.Lookup)
	w.withdraw("later", 100)
	w.step()
	if w.is("later", "SUCCEEDED"); w.adapter.Calls(direct.Lookup) != lookups {
		t.Error("it still asks first")
	}
}

func TestAnIDThatWasSentAsItsOwnKeyIsNeitherPaidAgainNorFailedNorCancelled(t *testing.T) {
	const hexID, capitals = "0b9c6f0e5d1a4c558b550c4e4c1d7a11", "7D3C1F0A-2B4E-4C6D-8E9F-0A1B2C3D4E5F"
	for _, id := range []string{"saque1001", hexID, capitals} {
		for name, before := range map[string]func(*world){
			"funded":   func(w *world) { w.fund("ana", 100) },
			"unfunded": func(*world) {},
			"listed":   func(w *world) { w.fund("ana", 100); w.reconcile() },
		} {
			t.Run(id+", "+name, func(t *testing.T) {
				w := guarded(t, books.Traits{})
				w.sendDirectly(id, 100, books.Pay)
				before(w)
				refused(t, errOf(w.Cancel(w.ctx, id)), payment.TooLate)
				w.withdraw(id, 100)
				w.settle()
				w.reconcile()
				w.is(id, "SUCCEEDED")
				w.paidOut(1)
				w.cases()
			})
		}
	}
}

func TestAWaryDatabaseWaitsForAClearAnswer(t *testing.T) {
	w := guarded(t, books.Traits{})
	w.adapter.Script(direct.Lookup, direct.ErrorBefore)
	refused(t, errOf(w.Withdraw(w.ctx, withdrawal("poor", 100))), payment.Unavailable)
	w.withdraw("poor", 100)
	w.is("poor", "FAILED")

	w.fund("ana", 100)
	w.withdraw("w", 100)
	w.adapter.Script(direct.Lookup, direct.ErrorBefore)
	refused(t, errOf(w.Cancel(w.ctx, "w")), payment.Unavailable)
	w.adapter.Script(direct.Lookup, direct.ErrorBefore)
	w.step()
	w.sent(0)
	w.settle()
	w.is("w", "SUCCEEDED")
}

func TestAForgottenSendStillOnItsWayIsNotPaidAgainElsewhere(t *testing.T) {
	w := newWorld(t, books.Traits{})
	w.fund("ana", 100)
	restore := w.backUp()
	w.withdraw("w", 100)
	onItsWay := w.claim()[0]
	restore()
	other := w.addAccount()
	w.withdraw("w", 100)
	w.resume()
	w.step()
	w.wait(time.Minute)
	w.step()
	refused(t, errOf(w.Cancel(w.ctx, "w")), payment.Unavailable)
	w.call(onItsWay)
	w.settle()
	w.is("w", "SUCCEEDED")
	if got := w.get("w").Provider; got != "main" || other.Calls(direct.Send) > 0 {
		t.Errorf("it is bound to %s, and the other account had %d sends", got, other.Calls(direct.Send))
	}
}

func TestPaymentsAtTwoAccountsOpenACase(t *testing.T) {
	w := newWorld(t, books.Traits{})
	other := w.addAccount()
	w.fund("ana", 100)
	w.do(core.Recover{})
	w.sendDirectly(w.key("w").String(), 100, books.Pay)
	must(other.Books().Place(books.Order{Kind: books.Payout, Key: w.key("w").String(), Amount: 100, PixKey: payee}, books.Pay))
	w.withdraw("w", 100)
	w.settle()
	w.is("w", "SUCCEEDED")
	w.cases(payment.CaseTwoRecords, payment.CaseUnmatchedPayout)
	w.has(payment.Suspense, -100, 0)
}

func TestAPixCreditsItsDepositAtWhicheverAccountItArrives(t *testing.T) {
	w := newWorld(t, books.Traits{})
	restore := w.backUp()
	deposit := payment.DepositRequest{ExternalID: "d", Amount: 100, Wallet: "ana"}
	w.charge(deposit)
	w.step()
	restore()
	w.addAccount()
	w.charge(deposit)
	w.settle()
	if w.get("d").BRCode == "" {
		t.Error("no charge was made in recovery")
	}
	w.pay("d", books.Payment{})
	w.webhooks()
	w.is("d", "SUCCEEDED")
	w.has("ana", 100, 0)
	w.has(payment.ProviderAccount("main"), -100, 0)
}

func TestASendClaimedAfterACancelsLookupsVoidsThem(t *testing.T) {
	w := funded(t, books.Traits{})
	w.backUp()()
	w.withdraw("w", 100)
	w.settle()
	cancel := &core.Cancel{Identity: core.Identity{ExternalID: "w", Key: w.key("w")}}
	refused(t, must(w.Rehearse(w.ctx, cancel)).Refusals[0], payment.Unavailable)
	cancel.Inquiry().Answers = []provider.Observation{{Outcome: provider.NoSuchKey}}
	w.resume()
	w.next()
	if calls := w.claim(); len(calls) != 1 || !calls[0].Send {
		t.Fatalf("claimed %+v", calls)
	}
	refused(t, w.Do(w.ctx, cancel), payment.TooLate)
}

func TestAnOldFailureUnderAForgottenKeyDoesNotFailItsNewSend(t *testing.T) {
	w := guarded(t, books.Traits{KeyMemory: time.Hour})
	w.fund("ana", 100)
	w.sendDirectly(w.key("w").String(), 100, books.Fail)
	w.serve(2 * time.Hour)
	w.withdraw("w", 100)
	w.adapter.Script(direct.Send, direct.Pending)
	w.settle()
	w.reconcile()
	w.settle()
	w.is("w", "processing")
}

func TestAnOldRewindSendsOnlyWhatIsFirstGivenAfterTheResume(t *testing.T) {
	w := funded(t, books.Traits{KeyMemory: 24 * time.Hour})
	w.fund("ana", 200)
	restore := w.backUp()
	w.wait(13 * time.Hour)
	restore()
	w.withdraw("w", 100)
	w.withdraw("given", 100)
	w.settle()
	refused(t, errOf(w.Cancel(w.ctx, "w")), payment.TooLate)
	w.resume()
	w.withdraw("after", 100)
	w.settle()
	w.is("w", "review")
	w.is("given", "review")
	w.is("after", "SUCCEEDED")
}

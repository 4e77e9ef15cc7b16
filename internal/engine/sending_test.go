package engine_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox/books"
)

func TestEachFaultOfASendEndsInOnePayment(t *testing.T) {
	for fault, stage := range map[direct.Fault]string{
		direct.None: "SUCCEEDED", direct.NotSent: "queued", direct.RateLimited: "queued", direct.NoBalance: "queued",
		direct.LostRequest: "unknown", direct.LostReply: "unknown", direct.ErrorBefore: "unknown", direct.ErrorAfter: "unknown",
		direct.LateRequest: "unknown", direct.LeftDraft: "processing",
	} {
		t.Run(string(fault), func(t *testing.T) {
			w := funded(t, books.Traits{})
			w.is("w", "queued")
			w.has("ana", 0, 100)
			w.adapter.Script(direct.Send, fault)
			w.step()
			w.is("w", stage)
			w.settle()
			w.adapter.Heal()
			w.is("w", "SUCCEEDED")
			w.has("ana", 0, 0)
			w.paidOut(1)
			w.cases()
		})
	}
}

func TestARefusalOrAFailureReleasesTheHold(t *testing.T) {
	for fault, code := range map[direct.Fault]payment.FailureCode{direct.Refused: payment.ProviderRefused, direct.Failed: payment.ProviderFailed} {
		t.Run(string(fault), func(t *testing.T) {
			w := funded(t, books.Traits{FailureFreesKey: true})
			w.adapter.Script(direct.Send, fault)
			w.settle()
			w.is("w", "FAILED")
			if got := w.get("w").Failure.Code; got != code {
				t.Fatalf("failure is %s", got)
			}
			w.has("ana", 100, 0)
			w.sent(1)
			w.events(payment.WithdrawalFailed, 1)
		})
	}
}

// woovibr/woovi-developers#698
func TestALostReplyThenACrashThenTheCallersRetry(t *testing.T) {
	w := funded(t, books.Traits{})
	w.call(w.claim()[0])
	w.stop()
	w.start()
	if !w.withdraw("w", 100).Replayed {
		t.Fatal("the retry was not a replay")
	}
	w.settle()
	w.is("w", "SUCCEEDED")
	w.sent(1)

	w.fund("ana", 100)
	w.withdraw("the-same-amount-and-payee", 100)
	w.settle()
	w.paidOut(2)
}

// bacen/pix-api#277, stripe/stripe-go#642
func TestAResendThatIsRefusedAfterTheFirstSendPaid(t *testing.T) {
	for _, outcome := range []provider.Outcome{provider.Refused, provider.Unavailable, provider.Duplicate, provider.NoBalance} {
		t.Run(fmt.Sprint(outcome), func(t *testing.T) {
			w := funded(t, books.Traits{ValidatesFirst: true})
			w.adapter.Script(direct.Send, direct.LostReply)
			w.adapter.Script(direct.Lookup, direct.LaggingLookup)
			w.step()
			w.next()
			resend := w.claim()[0]
			if !resend.Send {
				t.Fatal("no resend was due")
			}
			w.do(resend.Result(provider.Observation{Outcome: outcome}))
			w.has("ana", 0, 100)
			w.settle()
			w.is("w", "SUCCEEDED")
			w.paidOut(1)
		})
	}
}

// juspay/hyperswitch#3751
func TestTheWebhookBeatsAReplyThatSaysPending(t *testing.T) {
	w := funded(t, books.Traits{})
	w.adapter.Script(direct.Send, direct.Pending)
	send := w.claim()[0]
	reply := w.call(send)
	paid := must(w.books.Settle(books.Payout, w.key("w").String()))
	w.webhooks()
	w.do(send.Result(reply))
	w.is("w", "SUCCEEDED")
	if got := w.get("w").EndToEndID; got != paid.EndToEndID {
		t.Fatalf("endToEndId is %q", got)
	}
}

// killbill/killbill#660
func TestALookupAWebhookAndARetryInOneCommit(t *testing.T) {
	w := funded(t, books.Traits{})
	w.adapter.Script(direct.Send, direct.LostReply)
	w.step()
	w.wait(time.Minute)
	lookup := w.claim()[0]
	must(w.DoAll(w.ctx, []core.Command{
		lookup.Result(w.call(lookup)),
		&core.Observe{Provider: "main", Source: payment.FromWebhook, Observations: w.adapter.Webhooks()},
		must(w.Store().Secret().Withdrawal(withdrawal("w", 100))),
	}))
	w.has("ana", 0, 0)
	w.events(payment.WithdrawalSucceeded, 1)
}

// juspay/hyperswitch#10340
func TestAFinalStatusNeverChanges(t *testing.T) {
	pending := provider.Record{Kind: payment.Withdrawal, State: provider.InProgress}
	paid := provider.Record{Kind: payment.Withdrawal, State: provider.Paid, EndToEndID: "E1"}
	failed := provider.Record{Kind: payment.Withdrawal, State: provider.Failed}
	for name, order := range map[string][]provider.Record{"pending first": {pending, paid}, "paid first": {paid, pending}} {
		t.Run(name, func(t *testing.T) {
			w := funded(t, books.Traits{})
			for _, r := range append(append(order, order...), failed, failed) {
				w.list(w.record("w", r))
			}
			w.is("w", "SUCCEEDED")
			w.has("ana", 0, 0)
			w.cases(payment.CaseFailedAfterPaid)
		})
	}
	t.Run("paid after failed", func(t *testing.T) {
		w := funded(t, books.Traits{})
		w.list(w.record("w", failed), w.record("w", paid), w.record("w", paid))
		w.is("w", "FAILED")
		w.has("ana", 100, 0)
		w.has(payment.Suspense, -100, 0)
		check(w.resolve(w.cases(payment.CasePaidAfterFailed)[0], payment.ResolveRequest{Action: payment.Assign, Wallet: "ana"}))
		w.has("ana", 0, 0)
		w.has(payment.Suspense, 0, 0)
	})
}

// juspay/hyperswitch#9278
func TestEverySourceOfEvidenceBooksTheSame(t *testing.T) {
	w := newWorld(t, books.Traits{})
	w.fund("ana", 40)
	for id, learn := range map[string]func(){"reply": nil, "webhook": w.webhooks, "poll": w.next, "reconciliation": w.reconcile} {
		w.withdraw(id, 10)
		if learn != nil {
			w.adapter.Script(direct.Send, direct.LostReply)
		}
		if w.step(); learn != nil {
			w.is(id, "unknown")
			learn()
		}
		w.is(id, "SUCCEEDED")
	}
	entries := must(w.Entries(w.ctx, "ana", payment.Paging{})).Data
	for i, e := range w.events(payment.WithdrawalSucceeded, 4) {
		entry := entries[3-i]
		if e.Movement.Amount != 10 || entry.Amount != -10 || entry.Counterparty != "@provider:main" ||
			entry.ExternalID != e.Operation.ExternalID || entry.EndToEndID != e.Movement.EndToEndID || e.Operation.EndToEndID != entry.EndToEndID {
			t.Errorf("event %+v, entry %+v", e, entry)
		}
	}
}

// dbos-inc/dbos-transact-py#544
func TestAFrozenNodesLateResultUndoesNothing(t *testing.T) {
	for _, late := range []direct.Fault{direct.None, direct.Refused, direct.NotSent} {
		t.Run(string(late), func(t *testing.T) {
			w := funded(t, books.Traits{ValidatesFirst: true})
			frozen := w.claim()[0]
			w.settle()
			w.adapter.Script(direct.Send, late)
			w.do(frozen.Result(w.call(frozen)))
			w.settle()
			w.is("w", "SUCCEEDED")
			w.paidOut(1)
			w.cases()
		})
	}
}

func TestAResultAnswersOnlyItsOwnSend(t *testing.T) {
	w := funded(t, books.Traits{})
	frozen := w.claim()[0]
	w.next()
	resend := w.claim()[0]
	w.do(frozen.Result(provider.Observation{Outcome: provider.NotSent}))
	w.is("w", "sending")
	refused(t, errOf(w.Cancel(w.ctx, "w")), payment.TooLate)
	w.do(resend.Result(w.call(resend)))
	w.is("w", "SUCCEEDED")
}

func TestALaggingLookupAfterInProgressCausesNoResend(t *testing.T) {
	w := funded(t, books.Traits{})
	w.adapter.Script(direct.Send, direct.Pending)
	w.adapter.Script(direct.Lookup, direct.LaggingLookup, direct.LaggingLookup, direct.LaggingLookup)
	w.settle()
	w.is("w", "processing")
	must(w.books.Fail(books.Payout, w.key("w").String(), "AC03"))
	w.settle()
	w.is("w", "FAILED")
	w.sent(1)
	if got := w.get("w").Failure.ProviderCode; got != "AC03" {
		t.Fatalf("the provider's code is %q", got)
	}
}

func TestARefusedResendWhileTheFirstSendIsFrozen(t *testing.T) {
	w := funded(t, books.Traits{ValidatesFirst: true})
	frozen := w.claim()[0]
	w.adapter.Script(direct.Send, direct.Refused)
	w.settle()
	w.is("w", "review")
	w.cases(payment.CaseRefusedInDoubt)
	w.call(frozen)
	w.settle()
	w.is("w", "SUCCEEDED")
	w.cases()
	w.paidOut(1)
}

func TestNoResendOnceTheProviderMayHaveForgottenTheKey(t *testing.T) {
	w := funded(t, books.Traits{KeyMemory: 24 * time.Hour})
	w.adapter.Script(direct.Send, direct.LateRequest)
	w.step()
	w.next() // the lookup finds nothing, so a resend is due
	w.adapter.Land(0, direct.None)
	w.wait(25 * time.Hour)
	w.settle()
	w.is("w", "review")
	w.sent(1)

	open := w.cases(payment.CaseKeyMemoryPassed)[0]
	refused(t, w.resolve(open, payment.ResolveRequest{Action: payment.Dismiss}), payment.InvalidRequest)
	paid := payment.ResolveRequest{Action: payment.Paid, EndToEndID: w.books.Movements(0)[0].EndToEndID}
	check(w.resolve(open, paid))
	check(w.resolve(open, paid))
	refused(t, w.resolve(open, payment.ResolveRequest{Action: payment.NotPaid}), payment.AlreadyResolved)
	if got := must(w.Case(w.ctx, open.ID)).Resolution; got.By != "dora" || got.Reason == "" || got.Action != payment.Paid {
		t.Fatalf("the resolution is %+v", got)
	}
	w.webhooks()
	w.is("w", "SUCCEEDED")
	w.has("ana", 0, 0)
	w.cases()
}

func TestTwoSendsInDoubtAndTheFirstFails(t *testing.T) {
	w := funded(t, books.Traits{FailureFreesKey: true})
	w.adapter.Script(direct.Send, direct.LateRequest, direct.LateRequest)
	w.step()
	w.next()
	w.step()
	w.adapter.Land(0, direct.Failed)
	w.webhooks()
	w.settle()
	w.is("w", "review")
	w.cases(payment.CaseFailedInDoubt)
	w.adapter.Land(0, direct.None)
	w.settle()
	w.is("w", "SUCCEEDED")
	w.paidOut(1)
}

func TestAKeyThatTheProviderHoldsForAnotherPayment(t *testing.T) {
	for name, other := range map[string]books.Order{"amount": {Amount: 7, PixKey: payee}, "payee": {Amount: 100, PixKey: "eva@example.com"}} {
		t.Run(name, func(t *testing.T) {
			w := funded(t, books.Traits{})
			other.Kind, other.Key = books.Payout, w.key("w").String()
			must(w.books.Place(other, books.Pay))
			w.settle()
			w.is("w", "review")
			w.has("ana", 0, 100)
			w.has(payment.Suspense, -other.Amount, 0)

			w.hear(w.record("w", provider.Record{Kind: payment.Withdrawal, State: provider.Paid}))
			w.is("w", "review")
			open := w.cases(payment.CaseRecordMismatch, payment.CaseUnmatchedPayout)
			check(w.resolve(open[0], payment.ResolveRequest{Action: payment.NotPaid}))
			check(w.resolve(open[1], payment.ResolveRequest{Action: payment.Assign, Wallet: payment.Business}))
			w.is("w", "FAILED")
			w.has("ana", 100, 0)
			w.has(payment.Suspense, 0, 0)
		})
	}
}

func TestAPayoutNamedOnlyLaterIsBookedOnce(t *testing.T) {
	keyless := provider.Observation{Outcome: provider.Found, Movements: []provider.Movement{{EndToEndID: "E1", Direction: payment.Out, Amount: 100}}}
	for name, between := range map[string][]provider.Observation{"plainly": nil, "after a list row with no key": {keyless}} {
		t.Run(name, func(t *testing.T) {
			w := funded(t, books.Traits{})
			w.hear(w.record("w", provider.Record{Kind: payment.Withdrawal, State: provider.Paid}))
			w.is("w", "SUCCEEDED")
			w.hear(between...)
			w.hear(w.record("w", provider.Record{Kind: payment.Withdrawal, State: provider.Paid, EndToEndID: "E1"}), keyless)
			if got := w.get("w").EndToEndID; got != "E1" {
				t.Fatalf("endToEndId is %q", got)
			}
			w.has("@provider:main", 100, 0)
			w.has(payment.Suspense, 0, 0)
			w.cases()
		})
	}
}

func TestAPayoutWithNoNameIsAskedAboutUntilItHasOne(t *testing.T) {
	w := funded(t, books.Traits{})
	for range 4 {
		w.wait(time.Minute)
		call := w.claim()[0]
		seen := w.call(call)
		seen.Record.EndToEndID = ""
		w.do(call.Result(seen))
	}
	w.settle()
	if w.get("w").EndToEndID == "" {
		t.Fatal("it was never named")
	}
}

func TestAPayoutSeenFirstWithNoKeyStillContradictsAFailure(t *testing.T) {
	w := funded(t, books.Traits{})
	w.list(w.record("w", provider.Record{Kind: payment.Withdrawal, State: provider.Failed}),
		moved(provider.Movement{EndToEndID: "E1", Direction: payment.Out, Amount: 100}),
		w.record("w", provider.Record{Kind: payment.Withdrawal, State: provider.Paid, EndToEndID: "E1"}))
	w.cases(payment.CasePaidAfterFailed)
	w.has(payment.Suspense, -100, 0)
}

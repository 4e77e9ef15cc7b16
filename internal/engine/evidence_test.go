package engine_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox/books"
)

// These tests are about how far a webhook, an admin's word, a balance or a clock is believed.

// reading compares the provider's balance with the books.
func (w *world) reading(lasting time.Duration) *core.Reading {
	rows := must(w.Store().Providers(w.ctx))
	c := &core.Reading{Provider: "main", Balance: w.books.Available(), Before: rows[0], Lasting: lasting}
	w.do(c)
	return c
}

func TestFailureNoticesInAnyOrderLeaveAPaidPayoutSucceeded(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			w := funded(t, books.Traits{})
			w.adapter.Script(direct.Send, direct.LostReply)
			w.step()
			failed := w.record("w", provider.Record{Kind: payment.Withdrawal, State: provider.Failed})
			notices := slices.Repeat(append(w.adapter.Webhooks(), failed), 5)
			random.Shuffle(len(notices), func(i, j int) { notices[i], notices[j] = notices[j], notices[i] })
			for _, notice := range notices {
				w.hear(notice)
				if random.IntN(3) == 0 {
					w.step()
				}
			}
			w.settle()
			w.is("w", "SUCCEEDED")
			w.has("ana", 0, 0)
			w.cases()
		})
	}
}

func TestATrueFailureNoticeReleasesTheHoldAfterOneLookup(t *testing.T) {
	w := funded(t, books.Traits{})
	w.adapter.Script(direct.Send, direct.Pending)
	w.step()
	must(w.books.Fail(books.Payout, w.key("w").String(), "AC03"))
	w.webhooks()
	w.has("ana", 0, 100)
	w.step()
	w.is("w", "FAILED")
	w.has("ana", 100, 0)
}

func TestANoticeOnASharedSecretCreditsOnlyWhatALookupShows(t *testing.T) {
	w := newWorld(t, books.Traits{})
	w.charge(payment.DepositRequest{ExternalID: "d", Amount: 100, Wallet: "ana"})
	w.step()
	forged := w.record("d", provider.Record{Kind: payment.Deposit, State: provider.Paid})
	forged.Movements = []provider.Movement{{EndToEndID: "E1", Direction: payment.In, Amount: 100}}
	w.do(&core.Observe{Provider: "main", Source: payment.FromWebhook, Observations: []provider.Observation{forged}})
	w.settle()
	w.has("ana", 0, 0)

	must(w.books.PayCharge(w.key("d").String(), books.Payment{}))
	w.do(&core.Observe{Provider: "main", Source: payment.FromWebhook, Observations: w.adapter.Webhooks()})
	w.has("ana", 0, 0)
	w.step()
	w.has("ana", 100, 0)
}

// refusedInDoubt gives the case of a payout whose first send is still on its way, and that send.
func (w *world) refusedInDoubt() (payment.Case, core.Call) {
	late := w.claim()[0]
	w.adapter.Script(direct.Send, direct.Refused)
	w.settle()
	return w.cases(payment.CaseRefusedInDoubt)[0], late
}

func TestNotPaidAsksAgainWhileASendMayLand(t *testing.T) {
	w := funded(t, books.Traits{})
	inDoubt, late := w.refusedInDoubt()
	refused(t, w.resolve(inDoubt, payment.ResolveRequest{Action: payment.NotPaid}), payment.Conflict)
	w.has("ana", 0, 100)
	w.call(late)
	refused(t, w.resolve(inDoubt, payment.ResolveRequest{Action: payment.NotPaid, MayStillPay: true}), payment.Conflict)
	w.is("w", "SUCCEEDED")
}

func TestPaidTakesOnlyThePaymentsOwnID(t *testing.T) {
	w := funded(t, books.Traits{})
	inDoubt, late := w.refusedInDoubt()
	paid := func(id pix.EndToEndID) error {
		return w.resolve(inDoubt, payment.ResolveRequest{Action: payment.Paid, EndToEndID: id})
	}
	const other pix.EndToEndID = "E1234567820270101000000000000001"
	refused(t, paid(other[:31]), payment.InvalidRequest)
	refused(t, paid(other), payment.Conflict) // the provider has nothing yet
	refused(t, paid(must(w.books.ReceivePix(books.Payment{Amount: 100})).EndToEndID), payment.Conflict)
	own := w.call(late).Record.EndToEndID
	refused(t, paid(own[:31]), payment.Conflict)
	refused(t, paid(other), payment.Conflict)
	check(paid(own))
	w.reconcile()
	w.has("ana", 0, 0)
	w.has(payment.Suspense, 100, 0) // the stray Pix, and no second payout
}

func (w *world) driftCase() payment.Case {
	w.reading(0)
	w.reading(0)
	return w.cases(payment.CaseBalanceDrift)[0]
}

func TestADecisionOnADriftIsRefusedOnceItsAmountHasChanged(t *testing.T) {
	w := newWorld(t, books.Traits{})
	w.reading(0)
	must(w.books.ReceivePix(books.Payment{Amount: 500}))
	shown := w.driftCase()
	must(w.books.PortalPayout(200, payee))
	now := w.driftCase()
	assign := payment.ResolveRequest{Action: payment.Assign, Wallet: "ana"}
	refused(t, w.resolve(shown, assign), payment.AlreadyResolved)
	w.has("ana", 0, 0)
	check(w.resolve(now, assign))
	w.has("ana", 300, 0)
}

func TestAPixThatWasAssignedAsADriftIsCreditedOnce(t *testing.T) {
	for name, meanwhile := range map[string]func(*world, pix.EndToEndID){
		"at once": func(*world, pix.EndToEndID) {},
		"after a refund was tried": func(w *world, id pix.EndToEndID) {
			refused(w.t, errOf(w.Refund(w.ctx, payment.RefundRequest{ExternalID: "r", EndToEndID: id, Amount: 100})), payment.Conflict)
		},
		"after the opposite drift was assigned": func(w *world, _ pix.EndToEndID) {
			w.reading(0)
			w.reading(0)
			w.assign(payment.CaseBalanceDrift)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, books.Traits{})
			c := w.newConsumer()
			w.reading(0)
			received := must(w.books.ReceivePix(books.Payment{Amount: 100}))
			check(w.resolve(w.driftCase(), payment.ResolveRequest{Action: payment.Assign, Wallet: "ana"}))
			c.agrees("ana", 100)
			w.webhooks()
			meanwhile(w, received.EndToEndID)
			w.assign(payment.CaseUnmatchedPix)
			c.agrees("ana", 100)
			if got := w.reading(0).Drift; got != 0 {
				t.Fatalf("a drift of %d is left", got)
			}
		})
	}
}

func TestAPixThatTheProviderDeniesCannotBeAssigned(t *testing.T) {
	w := newWorld(t, books.Traits{})
	forged := moved(provider.Movement{EndToEndID: "E1", Direction: payment.In, Amount: 100})
	w.do(&core.Observe{Provider: "main", Source: payment.FromWebhook, Observations: []provider.Observation{forged}})
	stray := w.cases(payment.CaseUnmatchedPix)[0]
	w.do(core.Absence{MovementID: core.MovementID{EndToEndID: "E1", Direction: payment.In}})
	refused(t, w.resolve(stray, payment.ResolveRequest{Action: payment.Assign, Wallet: "ana"}), payment.Conflict)
}

func TestOnlyAPayoutThatMayHaveLeftExcusesADrift(t *testing.T) {
	w := funded(t, books.Traits{})
	w.reading(0)
	must(w.books.PortalPayout(40, payee))
	if got := w.reading(time.Hour); got.Drift != -40 || got.Allowance != 0 {
		t.Fatalf("with a queued payout: %+v", got)
	}
	w.adapter.Script(direct.Send, direct.LostRequest)
	w.step()
	if got := w.reading(time.Hour); got.Allowance != 100 {
		t.Fatalf("with a send in doubt: %+v", got)
	}
}

func TestADismissedPixCanStillBeAssigned(t *testing.T) {
	w := newWorld(t, books.Traits{})
	must(w.books.ReceivePix(books.Payment{Amount: 100}))
	w.webhooks()
	stray := w.cases(payment.CaseUnmatchedPix)[0]
	check(w.resolve(stray, payment.ResolveRequest{Action: payment.Dismiss}))
	for range 2 {
		check(w.resolve(stray, payment.ResolveRequest{Action: payment.Assign, Wallet: "ana"}))
	}
	refused(t, w.resolve(stray, payment.ResolveRequest{Action: payment.Assign, Wallet: "bia"}), payment.AlreadyResolved)
	w.has("ana", 100, 0)
	w.has(payment.Suspense, 0, 0)
}

func TestAClockThatWasAheadDelaysNoRetry(t *testing.T) {
	w := funded(t, books.Traits{})
	w.wait(24 * time.Hour)
	w.adapter.Script(direct.Send, direct.NotSent)
	w.step()
	w.wait(-24 * time.Hour)
	w.settle()
	w.is("w", "SUCCEEDED")
}

func TestAPauseStopsChargesOnlyIfToldTo(t *testing.T) {
	w := funded(t, books.Traits{})
	for i, pause := range []core.Pause{{}, {All: true}} {
		w.do(pause)
		id := []string{"made", "held"}[i]
		w.charge(payment.DepositRequest{ExternalID: id, Amount: 100})
		w.step()
		if made := w.get(id).BRCode != ""; made == pause.All {
			t.Fatalf("the charge %q has the code %q", id, w.get(id).BRCode)
		}
	}
	w.paidOut(0)
}

func TestADepositSaysWhenItsPayerWasNotShown(t *testing.T) {
	w := newWorld(t, books.Traits{})
	w.charge(payment.DepositRequest{ExternalID: "d", Amount: 100, Wallet: "ana", TaxID: "11144477735"})
	w.step()
	paid := w.record("d", provider.Record{Kind: payment.Deposit, State: provider.Paid})
	paid.Movements = []provider.Movement{{EndToEndID: "E1", Direction: payment.In, Amount: 100}}
	w.list(paid)
	if op := w.get("d"); op.Status != payment.Succeeded || !op.PayerUnverified {
		t.Fatalf("%+v", op)
	}
}

func TestASecondPaymentOfARefundCanBeAssigned(t *testing.T) {
	w := newWorld(t, books.Traits{})
	taken := w.deposit("d")
	w.refund("r", taken, 30)
	w.settle()
	w.list(w.record("r", provider.Record{Kind: payment.Refund, State: provider.Paid, Amount: 30, Original: taken, EndToEndID: "D2"}))
	w.assign(payment.CaseSecondPix)
	w.has("ana", 40, 0)
	w.has(payment.Suspense, 0, 0)
}

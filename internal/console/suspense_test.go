package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/internal/pgtest"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox/books"
)

func TestACaseSaysWhatAssigningAReturnedPixDoes(t *testing.T) {
	for returned, says := range map[pix.Amount]string{3000: "Assign it to a wallet, or refund it", 10000: "All of this Pix has been sent back"} {
		r := newRig(t, sqlite(t))
		stray := r.stray(10000)
		// After a recovery, the case of a Pix that is sent back whole stays open.
		check(r.Recover(t.Context()))
		r.resume()
		r.sendBack(stray.Movement.EndToEndID, returned)

		admin, path, net := r.signIn(pixonce.RoleAdmin), "/cases/"+stray.ID, 10000-returned
		admin.get(path).has(says, "The whole R$ 100,00 is booked", returned.String()+" that was sent back", "changes by "+net.String())
		admin.post(path+"/resolve", "action", "assign", "wallet", "ana", "reason", "her sale").has("The case is resolved")
		entries := must(r.Entries(t.Context(), "ana", payment.Paging{})).Data
		if ana := must(r.Wallet(t.Context(), "ana")); ana.Available != net || len(entries) != 2 {
			t.Errorf("ana has %s, from %d entries", ana.Available, len(entries))
		}
	}
}

func TestASharedAccountsMoneyAsksNothingOfAnyone(t *testing.T) {
	r := newRig(t, sqlite(t), func(config *pixonce.Config) {
		config.Providers[0].Shared, config.IDSecret = true, fmt.Sprintf("%064x", 7)
	})
	const chargeID = "<b>pedido-" + anasCPF
	must(r.books.Place(books.Order{Kind: books.Charge, Key: chargeID, Amount: 5000}, books.Pay))
	sale := "/pix/" + string(must(r.books.PayCharge(chargeID, books.Payment{})).EndToEndID)
	payout := "/pix/" + string(must(r.books.PortalPayout(700, biasMail)).EndToEndID)
	report := fmt.Sprint("/reconciliations/", r.reconcile().ID)

	admin := r.signIn(pixonce.RoleAdmin)
	for _, path := range []string{"/", sale, payout, report, "/wallets", "/wallet?id=@suspense", "/cases"} {
		admin.get(path).is(http.StatusOK).lacks("/console/cases/", "need an admin", anasCPF)
	}
	admin.get(payout).has("another system also uses the account")
	admin.get(sale).has("another system also uses the account", "Charge's id at the provider", "pedido-")
	admin.submit(admin.get(payout), payout+"/assign", "wallet", "ana", "reason", "hers").has("The case is resolved")
	r.wantAvailable("ana", -700)
	if revealed := admin.post(sale + "/reveal").has(chargeID); revealed.find(`(.{9})pedido`) != "<b>" {
		t.Error("the charge's id is markup")
	}
}

func (r *rig) wantAvailable(wallet string, want pix.Amount) {
	r.t.Helper()
	if got := must(r.Wallet(r.t.Context(), wallet)).Available; got != want {
		r.t.Errorf("%s has %s, want %s", wallet, got, want)
	}
}

func (r *rig) openCase(kind payment.CaseType) (found payment.Case) {
	r.t.Helper()
	r.until("a case of type "+string(kind)+" opens", func() bool {
		for _, found = range must(r.Cases(r.t.Context(), payment.Paging{})).Data {
			if found.Type == kind {
				return true
			}
		}
		return false
	})
	return found
}

func (r *rig) dismiss(c payment.Case) {
	must(r.Resolve(r.t.Context(), c.ID, payment.ResolveRequest{Action: payment.Dismiss, Reason: "nobody knows"}, "dora"))
}

func TestDismissedMoneyStaysInSightUntilItIsAssigned(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, database string) {
		r := newRig(t, database)
		admin := r.signIn(pixonce.RoleAdmin)
		reconciled := func() reply { return admin.get(fmt.Sprint("/reconciliations/", r.reconcile().ID)) }
		reconciled().has("Books agree")

		stray := r.stray(5000)
		r.dismiss(stray)
		admin.get("/").has("money in suspense", "R$ 50,00 net").lacks("Books agree")
		reconciled().has("R$ 50,00 net").lacks("Books agree")

		// Money out of the same amount leaves a balance of zero, and two Pix with no owner.
		payout := "/pix/" + string(must(r.books.PortalPayout(5000, biasMail)).EndToEndID)
		r.reconcile()
		r.dismiss(r.openCase(payment.CaseUnmatchedPayout))
		reconciled().has("R$ 0,00 net").lacks("Books agree")

		path := "/cases/" + stray.ID
		page, otherTab := admin.get(path).has("still in suspense", "changes the wallet by R$ 50,00"), admin.get(payout)
		for range 2 {
			admin.submit(page, path+"/resolve", "wallet", "ana", "reason", "her receipt").has("The case is resolved")
			admin.submit(otherTab, payout+"/assign", "wallet", "bia", "reason", "her payout").has("The case is resolved")
		}
		admin.submit(page, path+"/resolve", "wallet", "bia", "reason", "hers").is(http.StatusConflict)
		r.wantAvailable("ana", 5000)
		r.wantAvailable("bia", -5000)
		admin.get(path).lacks("still in suspense")

		// A Pix that has gone back whole leaves nothing either.
		r.sendBack(r.stray(900).Movement.EndToEndID, 900)
		r.dismiss(r.openCase(payment.CaseUnrequestedReturn))
		reconciled().has("Books agree")
		admin.get("/").lacks("in suspense")
	})
}

func TestARefundIsOfWhatThePageShowedAndHappensOnce(t *testing.T) {
	r := newRig(t, sqlite(t))
	admin, stray := r.signIn(pixonce.RoleAdmin), r.stray(5000)
	r.dismiss(stray)
	paths := []string{"/cases/" + stray.ID, "/pix/" + string(stray.Movement.EndToEndID)}
	stale := admin.get(paths[0]).has("R$ 50,00")
	r.sendBack(stray.Movement.EndToEndID, 2000)
	admin.submit(stale, paths[0]+"/refund").is(http.StatusConflict).has("R$ 30,00")

	tabs := []reply{admin.get(paths[0]), admin.get(paths[1])}
	var clicks sync.WaitGroup
	for i := range 8 {
		clicks.Go(func() { admin.submit(tabs[i%2], paths[i%2]+"/refund") })
	}
	clicks.Wait()
	refunds := must(r.Operations(t.Context(), payment.Filter{}, payment.Paging{})).Data
	if lines := r.audited("case.refund") + r.audited("pix.refund"); len(refunds) != 1 || lines != 1 {
		t.Fatalf("there are %d refunds, and %d lines in the audit log", len(refunds), lines)
	}
	r.settled(refunds[0].ExternalID)
	r.wantPaidOut(2000, 3000)
}

func TestAReportShowsWhatPaymentsInTransitCouldHide(t *testing.T) {
	r := newRig(t, sqlite(t))
	r.adapter.Script(direct.Send, direct.Pending)
	must(r.Withdraw(t.Context(), payment.WithdrawalRequest{ExternalID: "slow", Amount: 7000, PixKey: biasMail}))
	r.until("it is in progress", func() bool { return must(r.Operation(t.Context(), "slow", 0)).Stage == payment.StageProcessing })
	report, reader := r.reconcile(), r.signIn(pixonce.RoleRead)
	for _, path := range []string{"/", fmt.Sprint("/reconciliations/", report.ID)} {
		reader.get(path).has("could hide a difference of up to R$ 70,00").lacks("Books agree")
	}
	if text := report.Text(); !strings.Contains(text, "could hide a drift of up to R$ 70,00") {
		t.Error(text)
	}
}

func TestADecisionOnADriftThatHasChangedIsRefused(t *testing.T) {
	r := newRig(t, sqlite(t))
	admin := r.signIn(pixonce.RoleAdmin)
	must(r.books.TopUp(50000))
	r.reconcile()
	path := "/cases/" + r.openCase(payment.CaseBalanceDrift).ID
	page := admin.get(path).has("R$ 500,00")
	must(r.books.ChargeFee(20000))
	r.reconcile()
	for language, refusal := range map[string]string{"en": "That drift has changed", "pt": "Essa variação mudou"} {
		admin.acceptLanguage = language
		admin.submit(page, path+"/resolve", "wallet", "ana", "reason", "hers").is(http.StatusConflict).has(refusal)
	}
	r.wantAvailable("ana", 0)
}

func TestACaseLinksTheDriftThatCountedItsMoney(t *testing.T) {
	r := newRig(t, sqlite(t))
	must(r.books.TopUp(10000))
	r.reconcile()
	drift := r.openCase(payment.CaseBalanceDrift)
	must(r.Resolve(t.Context(), drift.ID, payment.ResolveRequest{Action: payment.Assign, Wallet: "ana", Reason: "hers"}, "dora"))
	r.signIn(pixonce.RoleRead).get("/cases/"+r.stray(10000).ID).has("already assigned", `href="/console/cases/`+drift.ID)
}

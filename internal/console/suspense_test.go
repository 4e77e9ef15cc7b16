package console_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/pixonce/pixonce"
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
		admin.get(path).is(http.StatusOK).lacks("/console/cases/", "need an admin", "Assign", anasCPF)
	}
	admin.get(payout).has("another system also uses the account")
	admin.get(sale).has("another system also uses the account", "Charge's id at the provider", "pedido-")
	if revealed := admin.post(sale + "/reveal").has(chargeID); revealed.find(`(.{9})pedido`) != "<b>" {
		t.Error("the charge's id is markup")
	}
}

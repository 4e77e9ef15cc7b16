package api

import (
	"fmt"
	"testing"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/payment"
)

func TestDismissedMoneyShowsInTheStatusAndIsAssignedOnce(t *testing.T) {
	r := newRig(t)
	stray := r.unmatched()
	equal(t, "unconfirmed", stray.Movement.Unconfirmed, true)
	r.as(access.Admin, "POST /v1/cases/"+stray.ID+"/resolve", `{"action":"dismiss","reason":"whose?"}`).is(201)
	equal(t, "suspense", fmt.Sprint(parse[GatewayStatus](r.get("/v1/status")).Suspense), "R$ 10,00")

	assign := func(direction, wallet string) reply {
		return r.as(access.Admin, "POST /v1/suspense/assign",
			fmt.Sprintf(`{"endToEndId":%q,"direction":%q,"wallet":%q,"reason":"hers"}`, stray.Movement.EndToEndID, direction, wallet))
	}
	assign("sideways", "ana").refused(400, payment.InvalidRequest, "direction")
	assign("in", "@suspense").refused(400, payment.InvalidRequest, "wallet")
	assign("out", "ana").refused(404, payment.NotFound)
	equal(t, "answers", fmt.Sprint(fiftyAtOnce(func() reply { return assign("in", "ana") })), "map[200true:49 201:1]")
	assign("in", "bia").refused(409, payment.AlreadyResolved)

	equal(t, "balance", parse[payment.Wallet](r.get("/v1/wallets/ana")).Available, 1000)
	equal(t, "suspense", parse[GatewayStatus](r.get("/v1/status")).Suspense, nil)
}

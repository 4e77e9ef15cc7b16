package e2e

import (
	"testing"

	"github.com/pixonce/pixonce/payment"
)

// notPaidBySandbox is the decision of an admin who, unlike the gateway, can read the sandbox's own books.
var notPaidBySandbox = payment.ResolveRequest{Action: payment.NotPaid, Reason: "not in the sandbox's books", MayStillPay: true}

func (g *gateway) firstCase() payment.Case {
	var open payment.Page[payment.Case]
	eventually(g.t, "a case", func() bool {
		g.must("GET", "/v1/cases", nil, &open)
		return len(open.Data) > 0
	})
	return open.Data[0]
}

func TestNotPaidWarnsWhileThePayoutMayBeMade(t *testing.T) {
	t.Parallel()
	b := startBank(t, "efi")
	b.control("faults", `{"rates": {"stuck": 1}}`)
	g := startGateway(t, "stuck_after = \"1s\"\n", b)
	g.withdraw("slow", 100)
	resolve := "cases resolve " + g.firstCase().ID + " --reason statement --action "

	g.remote(resolve+"not_paid").exits(1, "still shows it in progress", "Waiting is safe", "--may-still-pay")
	g.remote(resolve+"dismiss --may-still-pay").exits(2, "only with")
	if op := g.operation("slow"); op.Status != payment.Pending {
		t.Fatalf("with no confirmation it is %s", op.Status)
	}
	g.remote(resolve+"not_paid --may-still-pay").exits(0, "Warning: the provider still shows it in progress", "not_paid")
	g.await("slow", payment.Failed)
}

func TestAssignCommandTakesDismissedMoney(t *testing.T) {
	t.Parallel()
	b := startBank(t, "efi")
	g := startGateway(t, "", b)
	b.control("pix", `{"amount": 5000}`)
	g.run("reconcile").exits(1)
	stray := g.firstCase()
	g.remote("cases resolve " + stray.ID + " --action dismiss --reason whose").exits(0)
	g.remote("status").exits(0, "In suspense", "R$ 50,00")
	g.run("reconcile").exits(0, "@suspense has no wallet: R$ 50,00")

	assign := "assign --direction in --wallet ana --reason hers --end-to-end-id " + string(stray.Movement.EndToEndID)
	g.remote(assign, "--key", g.reader().key).exits(1, "admin")
	g.remote(assign).exits(0, "assign ana")
	g.remote(assign).exits(0, "nothing new was done")
	if ana := g.wallet("ana"); ana.Available != 5000 {
		t.Errorf("ana has %s", ana.Available)
	}
}

func TestOnlyPauseAllStopsCharges(t *testing.T) {
	t.Parallel()
	g := startGateway(t, "", startBank(t, "efi"))
	g.run("pause").exits(0, "does not stop charges")
	g.create("deposits", payment.DepositRequest{ExternalID: "first", Amount: 100})
	eventually(t, "the first charge", func() bool { return g.operation("first").BRCode != "" })

	g.run("pause", "--all").exits(0, "no charge is made")
	g.run("pause").exits(0, "no charge is made")
	g.remote("status").exits(0, "no charge is made")
	if op := g.create("deposits", payment.DepositRequest{ExternalID: "second", Amount: 100}); op.BRCode != "" {
		t.Error("a charge was made")
	}
	g.run("resume", "--yes").exits(0)
	eventually(t, "the second charge", func() bool { return g.operation("second").BRCode != "" })
}

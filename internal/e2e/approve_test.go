package e2e

import (
	"strings"
	"testing"

	"github.com/pixonce/pixonce/client"
	"github.com/pixonce/pixonce/payment"
)

func TestApproveCommand(t *testing.T) {
	t.Parallel()
	b := startBank(t, "efi")
	g := startGateway(t, "", b)
	g.run("pause").exits(0)
	g.withdraw("owed", 100)
	g.withdraw("left", 200)
	g.remote("status").exits(0, "paused", "R$ 3,00")
	g.remote("approve --id owed --reason early").exits(1, "awaits no approval")
	g.run("recover").exits(0)
	g.remote("status").exits(0, "in recovery", "declared")
	g.run("resume", "--yes").exits(0, "about to be sent: 0", "Will wait as unconfirmed: 2, for R$ 3,00", "pixonce approve")
	var status client.Status
	if g.remote("status --json").exits(0).decode(&status); status.Recovering || status.RecoveryCause != "" || status.WaryUntil.IsZero() {
		t.Errorf("the status is %+v", status)
	}
	eventually(t, "both to await approval", func() bool {
		return strings.Count(g.remote("list --stage approval").exits(0).stdout, "approval: unconfirmed") == 2
	})
	g.remote("get owed").exits(0, "PENDING (approval: unconfirmed)", "awaits approval")

	g.remote("approve --id owed --reason hers", "--key", g.reader().key).exits(1, "admin")
	g.remote("approve --id missing --reason hers").exits(1, "no operation")
	g.remote("approve --id owed", "--reason", " ").exits(2, "reason")
	if moved := b.movements(); len(moved) != 0 {
		t.Fatalf("before any approval, the sandbox moved %+v", moved)
	}

	g.remote("approve --id owed --reason hers").exits(0, "R$ 1,00", payeeKey, "unconfirmed", "Approved by test")
	g.await("owed", payment.Succeeded)
	var repeated payment.Operation
	if g.remote("approve --id owed --reason hers --json").exits(0).decode(&repeated); repeated.ApprovedBy != "test" {
		t.Errorf("a repeat gave %+v", repeated)
	}
	g.remote("get owed").exits(0, "Approved by", "test: hers")
	if moved := b.movements(); len(moved) != 1 || moved[0].Amount != 100 || g.operation("left").Stage != payment.StageApproval {
		t.Errorf("the sandbox moved %+v", moved)
	}
}

func TestAnApprovalEndsOnlyTheReasonThatItPrinted(t *testing.T) {
	t.Parallel()
	b := startBank(t, "efi")
	g := startGateway(t, "", b)
	g.create("deposits", payment.DepositRequest{ExternalID: "sale", Amount: 1000, Wallet: "ana"})
	eventually(t, "the charge", func() bool { return g.operation("sale").BRCode != "" })
	b.pay(g.operation("sale"))
	sale := g.await("sale", payment.Succeeded)
	g.run("pause").exits(0)
	g.create("withdrawals", payment.WithdrawalRequest{ExternalID: "payout", Amount: 1000, PixKey: payeeKey, Wallet: "ana"})
	b.control("pix/"+string(sale.EndToEndID)+"/return", `{"amount": 400}`)
	eventually(t, "the return", func() bool { return g.wallet("ana").Available == -400 })
	g.run("resume", "--dry-run").exits(0, "about to be sent: 0", "Will wait as overdrawn: 1, for R$ 10,00")

	awaits := func(reason payment.ApprovalReason) {
		eventually(t, "it to wait as "+string(reason), func() bool {
			approval := g.operation("payout").Approval
			return approval != nil && approval.Reason == reason
		})
	}
	g.run("recover").exits(0)
	g.run("resume", "--yes").exits(0)
	awaits(payment.Unconfirmed)
	g.remote("approve --id payout --reason owed").exits(0, "approval: unconfirmed", "approval: overdrawn", "another reason")
	awaits(payment.Overdrawn)
	if moved := b.movements(); len(moved) != 2 {
		t.Fatalf("while it was overdrawn, the sandbox moved %+v", moved)
	}
	g.remote("approve --id payout --reason advance").exits(0, "approval: overdrawn")
	if g.await("payout", payment.Succeeded); len(b.movements()) != 3 || g.wallet("ana").Available != -400 {
		t.Errorf("the sandbox moved %+v, and the wallet is %+v", b.movements(), g.wallet("ana"))
	}
}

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

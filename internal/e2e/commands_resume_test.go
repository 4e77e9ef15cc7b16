package e2e

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/payment"
)

func TestResumeSaysWhyItRefusesAndForceIsAudited(t *testing.T) {
	t.Parallel()
	b := startBank(t, "efi")
	g := startGateway(t, "", b)
	g.run("recover").exits(0)
	b.control("payouts", map[string]any{"amount": 4000, "pixKey": payeeKey})

	g.run("resume", "--dry-run").exits(0, "(declared)", `Provider "main"`, "unexplained_payout", "R$ 40,00", "would be refused")
	// With no terminal and no --yes, a question would have been exit 2.
	g.run("resume").exits(1, "refused", "--force and --reason")
	var printed struct {
		payment.Backlog
		Resumed *bool
		Error   string
	}
	g.run("resume", "--yes", "--json").exits(1).decode(&printed)
	if printed.Resumed == nil || *printed.Resumed || !printed.Recovering || printed.Error == "" || len(printed.Objections) == 0 {
		t.Errorf("it printed %+v", printed)
	}
	g.run("resume", "--force", "--reason", "paid by hand").exits(2, "--yes")
	g.run("resume", "--force", "--reason", "paid by hand", "--dry-run").exits(0)
	g.remote("status").exits(0, "in recovery")

	g.run("resume", "--force", "--reason", "paid by hand", "--yes").exits(0, "unexplained_payout", "Resumed.")
	if last := listAll[access.AuditEntry](g, "/v1/audit")[0]; !strings.Contains(last.Detail, "unexplained_payout") ||
		!strings.HasSuffix(last.Detail, "paid by hand") {
		t.Errorf("the audit log ends with %+v", last)
	}
	g.run("resume").exits(0, "neither paused nor in recovery")
}

func TestResumeOffersNothingLostOnlyWhereItMayBeTrue(t *testing.T) {
	t.Parallel()
	b := startBank(t, "efi")
	g := startGateway(t, "guard_history = true\n", b)
	g.run("pause").exits(0)
	g.withdraw("open", 100)
	g.run("backup", "backup.db").exits(0)
	g.stop()

	const offer, stopOriginal = "resume with --nothing-lost", "stopped for good"
	onBackup := []string{"resume", "--database", "backup.db"}
	if said := g.run(append(onBackup, "--dry-run")...).exits(0, "(backup)", stopOriginal).stdout; strings.Contains(said, offer) {
		t.Errorf("on a backup it said:\n%s", said)
	}
	g.run(append(onBackup, "--nothing-lost", "--force", "--reason", "sure", "--yes")...).exits(1, "rewind_proven", "does not override")

	g.recoverNew()
	if said := g.run("resume", "--dry-run").exits(0, offer, "leaves unconfirmed").stdout; strings.Contains(said, stopOriginal) {
		t.Errorf("on the original it said:\n%s", said)
	}
	g.run("resume", "--nothing-lost", "--yes").exits(0, "about to be sent: 1, for R$ 1,00", "open", "leaves unconfirmed",
		"released: 1, for R$ 1,00")
	g.start()
	if g.await("open", payment.Succeeded); len(b.movements()) != 1 {
		t.Errorf("the sandbox moved %+v", b.movements())
	}
}

func TestBackupRecordsASignBeforeItCopies(t *testing.T) {
	t.Parallel()
	g := startGateway(t, "guard_history = true\n", startBank(t, "efi"))
	g.stop()
	writeFile(t, g.path("clone.db"), string(readFile(t, g.path("pixonce.db"))))
	g.run("backup", "backup.db", "--database", "clone.db").exits(0)
	for _, database := range []string{"backup.db", "clone.db"} {
		g.run("resume", "--dry-run", "--database", database).exits(0, "(moved)", "stopped for good")
	}
	g.run("resume").exits(0, "neither paused nor in recovery")
}

func TestResumeWithNoUsableProvider(t *testing.T) {
	t.Parallel()
	b := startBank(t, "efi")
	g := startGateway(t, "", b)
	b.settings += "certificate = \"missing.p12\"\n"
	g.configure("", b)
	g.run("pause").exits(0)
	g.run("resume", "--yes").exits(0, "Going on without", "Resumed.")
	g.run("recover").exits(0)
	g.run("resume", "--yes").exits(1, "certificate", "account_not_checked")

	if err := os.Remove(g.path("pixonce.toml")); err != nil {
		t.Fatal(err)
	}
	g.run("resume", "--yes", "--database", "pixonce.db").exits(1, "No provider was compared", "account_not_checked")
	g.run("resume", "--yes", "--database", "pixonce.db", "--force", "--reason", "the account is closed").exits(0, "Resumed.")
}

func TestResumeOfTheSandboxIgnoresARealConfig(t *testing.T) {
	t.Parallel()
	g := startSandboxed(t, t.TempDir())
	for _, configured := range []bool{false, true} {
		if configured {
			g.configure("", startBank(t, "efi"))
		}
		g.run("recover", "--database", "pixonce-sandbox.db").exits(0)
		g.run("resume", "--yes", "--database", "pixonce-sandbox.db").exits(0, "Resumed.")
	}
}

func TestResumeSaysThatACheckIsBlindOrIncomplete(t *testing.T) {
	t.Parallel()
	b := startBank(t, "lbpay")
	g := newGateway(t, "", b) // It never serves, so no balance has been read.
	g.recoverNew()
	g.run("resume", "--dry-run").exits(0, "blind")
	b.control("outage", `{"down": true}`)
	g.run("resume", "--yes").exits(1, "check_incomplete")
}

func TestRecoverMovesTheDateOnlyBack(t *testing.T) {
	t.Parallel()
	g := newGateway(t, "")
	for _, step := range [][2]string{
		{"2025-03-10T09:30:00-03:00", "2025-03-10T12:30:00Z"}, {"2025-03-09", "2025-03-09T03:00:00Z"}, {"2025-04-01", "2025-03-09T03:00:00Z"},
	} {
		var printed struct{ RewoundTo string }
		if g.run("recover", "--as-of", step[0], "--json").exits(0).decode(&printed); printed.RewoundTo != step[1] {
			t.Errorf("--as-of %s gave %s, not %s", step[0], printed.RewoundTo, step[1])
		}
	}
	g.run("recover", "--as-of", time.Now().AddDate(0, 0, 2).Format(time.DateOnly)).exits(2, "in the future")
	g.run("recover").exits(0, "2025-03-09T03:00:00Z", "pixonce resume")
}

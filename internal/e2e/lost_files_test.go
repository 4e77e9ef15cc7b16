package e2e

import (
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/pixonce/pixonce/payment"
)

// spendWallet funds Ana's wallet and empties it, and gives a time from before the payout.
func spendWallet(g *gateway) (before time.Time) {
	g.fund("ana", 100_00)
	before = time.Now()
	g.create("withdrawals", withdrawalFrom("ana", "spent", 100_00))
	g.await("spent", payment.Succeeded)
	return before
}

func (g *gateway) loseDatabase() {
	g.kill()
	g.remove("pixonce.db", "pixonce.db-wal", "pixonce.db-shm")
}

func (g *gateway) createKey() {
	g.key = strings.TrimSpace(g.run("key", "create", "--name", "new", "--role", "admin").exits(0).stdout)
}

// requireWalletSpentOnce takes a database that has replaced the one of spendWallet.
func requireWalletSpentOnce(g *gateway, b *bank) {
	g.t.Helper()
	g.fund("ana", 100_00)
	insist(g, "POST", "/v1/withdrawals", withdrawalFrom("ana", "spent-again", 100_00))
	g.requireRefusal(payment.UnexplainedPayout)
	insist(g, "POST", "/v1/withdrawals", withdrawalFrom("ana", "spent", 100_00))
	g.await("spent", payment.Succeeded)
	g.run("resume", "--yes").exits(0)
	g.awaitApproval("spent-again", payment.Overdrawn)
	b.requirePaidOut(100_00)
}

func TestADeletedDatabaseIsNoticedByTheMarkThatItLeft(t *testing.T) {
	t.Parallel()
	for name, replace := range map[string]func(g *gateway, b *bank){
		"by key create": func(g *gateway, _ *bank) { g.createKey() },
		"by serve":      func(g *gateway, _ *bank) { g.start(); g.createKey(); g.stop() },
		"twice":         func(g *gateway, _ *bank) { g.start(); g.loseDatabase(); g.createKey() },
		"as an empty file": func(g *gateway, _ *bank) {
			writeFile(g.t, g.path("pixonce.db"), "")
			g.createKey()
		},
		"by commands whose config guards nothing": func(g *gateway, b *bank) {
			g.configure("", b)
			g.createKey()
			g.run("pause").exits(0)
			g.configure(guarded, b)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := startBriskBank(t, "efi")
			g := startGuarded(t, "", b)
			spendWallet(g)
			g.loseDatabase()
			replace(g, b)
			g.start()
			g.awaitRecovery(payment.RecoveryCommitsLost)
			requireWalletSpentOnce(g, b)
		})
	}
}

func TestADeletedTestDatabaseIsNoSign(t *testing.T) {
	t.Parallel()
	b := startBriskBank(t, "efi")
	g, check := newGateway(t, "", b), stillPaying(b)
	g.start()
	check(g, "the first start")
	g.loseDatabase()
	g.createKey()
	g.start()
	check(g, "a deleted database that was not guarded")
}

func TestABackupThatIsFoundLaterKeepsItsOwnDate(t *testing.T) {
	t.Parallel()
	g := startGuarded(t, "", startBriskBank(t, "efi"))
	before := spendWallet(g)
	g.run("backup", "backup.db").exits(0)
	g.loseDatabase()
	g.start()
	for range 20 { // so that the mark is ahead of the backup
		g.run("recover").exits(0)
	}
	g.restore()
	if backlog := g.backlog(); backlog.RecoveryCause != payment.RecoveryBackup || backlog.RewoundTo.Before(before) {
		t.Errorf("a backup from after %v gave %+v", before, backlog)
	}
}

func TestRecoverNeedsADateAfterTheWholeVolumeIsLost(t *testing.T) {
	t.Parallel()
	b := startBriskBank(t, "efi")
	g := startGuarded(t, "", b)
	before := spendWallet(g)
	g.loseDatabase()
	g.remove(markFile)
	g.createKey()
	g.run("recover").exits(2, "as-of", "lost database")
	g.start()
	g.run("recover").exits(2, "as-of", "lost database")
	g.run("recover", "--as-of", before.Add(-time.Minute).Format(time.RFC3339)).exits(0)
	g.run("recover").exits(0)
	requireWalletSpentOnce(g, b)
}

// requireHalted requires a node to have stopped committing, and to say which file has gone.
func (g *gateway) requireHalted() {
	g.t.Helper()
	status, err := g.try("POST", "/v1/withdrawals", withdrawalFrom("", "unseen", 102), nil)
	if status != http.StatusServiceUnavailable {
		g.t.Fatalf("a withdrawal got %d: %v", status, err)
	}
	if status, err := g.try("GET", "/healthz", nil, nil); status != http.StatusServiceUnavailable {
		g.t.Fatalf("the health check got %d: %v", status, err)
	}
	eventually(g.t, "the cause in the log", func() bool {
		return strings.Contains(g.logs.String(), "was deleted, moved or replaced")
	})
}

func TestANodeWhoseFilesAreGoneCommitsNothing(t *testing.T) {
	t.Parallel()
	for name, wreck := range map[string]func(g *gateway){
		"the database": func(g *gateway) { g.remove("pixonce.db") },
		"the journal":  func(g *gateway) { g.remove("pixonce.db-wal") },
		"its index":    func(g *gateway) { g.remove("pixonce.db-shm") },
		"replaced":     func(g *gateway) { noError(g.t, os.Rename(g.path("backup.db"), g.path("pixonce.db"))) },
		"all, and then a restore": func(g *gateway) {
			g.remove("pixonce.db", "pixonce.db-wal", "pixonce.db-shm", "pixonce.db-lock", markFile)
			g.run("restore", "backup.db").exits(0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := startBriskBank(t, "lbpay")
			g := startGuarded(t, "", b)
			g.run("backup", "backup.db").exits(0)
			g.pay("paid", 101)
			wreck(g)
			g.requireHalted()
			b.requirePaidOut(101)
		})
	}
}

func TestStoppingANodeWhoseJournalIsGoneUndoesNothing(t *testing.T) {
	t.Parallel()
	loseJournal := func(t *testing.T) *gateway {
		t.Parallel()
		g := startGuarded(t, "", startBriskBank(t, "lbpay"))
		g.stop() // so that the API key is in the database's own file
		g.start()
		g.pay("paid", 101)
		g.remove("pixonce.db-wal", "pixonce.db-shm")
		return g
	}
	t.Run("its own commits", func(t *testing.T) {
		g := loseJournal(t)
		g.stop()
		g.start()
		if paid := g.operation("paid"); paid.Status != payment.Succeeded || g.status().Recovering {
			t.Errorf("the payout is %+v, and the gateway %+v", paid, g.status())
		}
	})
	t.Run("a pause since", func(t *testing.T) {
		g := loseJournal(t)
		g.run("pause").exits(0)
		g.requireHalted()
		g.stop()
		g.start()
		if status := g.status(); !status.Paused || status.RecoveryCause != payment.RecoveryCommitsLost {
			t.Errorf("the gateway is %+v", status)
		}
		g.run("verify").exits(0)
	})
}

package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

func (g *gateway) backlog() (backlog pixonce.Backlog) {
	g.t.Helper()
	g.run("resume", "--dry-run", "--json").exits(0).decode(&backlog)
	return backlog
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestRestoreRunbook(t *testing.T) {
	t.Parallel()
	for _, dialect := range []string{"lbpay", "efi", "woovi"} {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			b := startBriskBank(t, dialect)
			g := startGateway(t, "", b)
			amounts := map[string]pix.Amount{"before": 101, "queued": 102, "cancelled": 103, "after": 104, "cancelled-after": 105, "unsent": 106}
			withdraw := func(ids ...string) {
				for _, id := range ids {
					g.withdraw(id, amounts[id])
				}
			}
			deposit := payment.DepositRequest{ExternalID: "deposit", Amount: 900, Wallet: "ana"}

			withdraw("before")
			g.await("before", payment.Succeeded)
			g.run("pause").exits(0)
			withdraw("queued", "cancelled")
			g.run("backup", "backup.db").exits(0)
			saved := readFile(t, g.path("backup.db"))

			// Trade on. All of this is lost.
			withdraw("cancelled-after")
			g.cancel("cancelled")
			g.cancel("cancelled-after")
			g.run("resume", "--yes").exits(0, "R$ 1,02")
			withdraw("after")
			b.pay(g.create("deposits", deposit))
			for _, id := range []string{"queued", "after", "deposit"} {
				g.await(id, payment.Succeeded)
			}
			told := listAll[payment.Event](g, "/v1/events")
			cursor := g.cursor()
			g.run("pause").exits(0)
			withdraw("unsent")

			g.run("restore", "backup.db").exits(1, "in use")
			g.kill()
			var restored struct{ Kept string }
			g.run("restore", "backup.db", "--json").exits(0).decode(&restored)
			g.run("verify", "--database", restored.Kept).exits(0, "Checked 7 operations")
			if !bytes.Equal(saved, readFile(t, g.path("backup.db"))) {
				t.Error("the restore changed the backup")
			}

			g.start()
			g.showLostCursor(cursor)
			withdraw("queued", "after", "unsent")
			g.cancel("cancelled")
			g.cancel("cancelled-after")
			g.create("deposits", deposit)
			if backlog := g.backlog(); !backlog.Recovering || backlog.Count != 1 || backlog.Total != 106 || backlog.Sample[0].ExternalID != "unsent" || len(b.movements()) != 4 {
				t.Fatalf("in recovery the backlog is %+v, and the sandbox has moved %+v", backlog, b.movements())
			}
			g.run("resume").exits(2, "unsent", "--yes")
			g.run("resume", "--yes").exits(0)
			settle(g, b)

			g.await("cancelled", payment.Cancelled)
			g.await("cancelled-after", payment.Cancelled)
			requireSameBooks(g, b)
			if moved, ana := b.movements(), g.wallet("ana"); len(moved) != 5 || ana.Available != 900 {
				t.Errorf("the sandbox moved %+v, and the wallet is %+v", moved, ana)
			}
			requireSameEventIDs(t, told, listAll[payment.Event](g, "/v1/events"))
		})
	}
}

// requireSameEventIDs shows that a consumer which deduplicates by id applies no success twice.
func requireSameEventIDs(t *testing.T, before, after []payment.Event) {
	ids := map[string]bool{}
	for _, event := range after {
		ids[event.ID] = true
	}
	for _, event := range before {
		if event.Movement != nil && !ids[event.ID] {
			t.Errorf("%s of %+v has another id after the restore", event.Type, event.Operation)
		}
	}
}

func TestRestoreOverAnyWreck(t *testing.T) {
	t.Parallel()
	wrecks := map[string]func(g *gateway){
		"deleted, with its journals left": func(g *gateway) { os.Remove(g.path("pixonce.db")) },
		"overwritten":                     func(g *gateway) { writeFile(g.t, g.path("pixonce.db"), "not a database") },
		"gone without trace": func(g *gateway) {
			files, _ := filepath.Glob(g.path("pixonce.db*"))
			for _, file := range files {
				os.Remove(file)
			}
		},
	}
	for name, wreck := range wrecks {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := startGateway(t, "", startBank(t, "lbpay"))
			transfer := func(id string) {
				g.create("transfers", payment.TransferRequest{ExternalID: id, From: payment.Business, To: "ana", Amount: 100})
			}
			transfer("kept")
			g.run("backup", "backup.db").exits(0)
			transfer("lost")
			g.kill()
			wreck(g)
			g.run("restore", "backup.db").exits(0, "in recovery", "each batch", "pixonce resume", "revoked API keys work again")
			g.start()
			if ana := g.wallet("ana"); ana.Available != 100 || !g.backlog().Recovering {
				t.Errorf("after the restore: %+v, %+v", ana, g.backlog())
			}
			g.run("verify").exits(0)
		})
	}
}

func TestRestoreRefusesBesideAServerWhoseDatabaseIsGone(t *testing.T) {
	t.Parallel()
	g := startGateway(t, "", startBank(t, "lbpay"))
	g.run("backup", "backup.db").exits(0)
	os.Remove(g.path("pixonce.db"))
	g.run("restore", "backup.db").exits(1, "in use")
}

func TestRecoverAfterAnotherToolsRestore(t *testing.T) {
	t.Parallel()
	b := startBank(t, "lbpay")
	g := startGateway(t, "", b)
	g.run("backup", "copy.db").exits(0)
	g.withdraw("lost", 100)
	g.await("lost", payment.Succeeded)
	g.stop()
	writeFile(t, g.path("pixonce.db"), string(readFile(t, g.path("copy.db"))))
	g.run("recover").exits(0)
	g.start()
	g.withdraw("new", 200)
	g.withdraw("lost", 100)
	g.await("lost", payment.Succeeded)
	if moved := b.movements(); len(moved) != 1 {
		t.Fatalf("in recovery the sandbox has moved %+v", moved)
	}
	g.run("resume", "--yes").exits(0)
	g.await("new", payment.Succeeded)
	requireSameBooks(g, b)
}

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/pixonce/pixonce/internal/pgtest"
	"github.com/pixonce/pixonce/internal/push"
	"github.com/pixonce/pixonce/internal/reconcile"
	"github.com/pixonce/pixonce/payment"
)

// reader is the gateway's API under a key that may only read.
func (g *gateway) reader() endpoint {
	reader := g.endpoint
	reader.key = strings.TrimSpace(g.run("key", "create", "--name", "reader", "--role", "read").exits(0).stdout)
	return reader
}

func TestReconcileBesideAServer(t *testing.T) {
	t.Parallel()
	b := startBank(t, "efi")
	g := newGateway(t, "", b)
	g.start()
	eventually(t, "the first reading", func() bool { return len(listAll[reconcile.Report](g, "/v1/reconciliations")) > 0 })
	g.await(g.withdraw("w", 700).ExternalID, payment.Succeeded)
	g.run("reconcile").exits(0, "R$ 7,00 (1)", "no difference is open")

	deposit := g.create("deposits", payment.DepositRequest{ExternalID: "d", Amount: 100})
	eventually(t, "the charge", func() bool { return g.operation("d").BRCode != "" })
	b.control("charges/"+deposit.ProviderKey.String()+"/pay", `{"amount": 1}`)
	g.run("reconcile", "--dry-run").exits(1, "DRY RUN", "other amount")
	g.run("reconcile").exits(1, "other amount", "R$ 0,01 in, not R$ 1,00", "main: ")
	g.run("reconcile", "--csv", "--provider", "main").exits(1, ";difference;other_amount;in;0,01;1;1,00;")
	var printed struct{ Reports []reconcile.Report }
	g.run("reconcile", "--json").exits(1).decode(&printed)
	g.must("POST", "/v1/cases/"+printed.Reports[0].Differences[0].CaseID+"/resolve", `{"action": "assign", "wallet": "ana", "reason": "hers"}`, nil)
	g.run("reconcile", "--from", printed.Reports[0].Days[0].Date).exits(0)

	g.run("reconcile", "--from", "04/01/2027").exits(2, "must be a date")
	g.run("reconcile", "--from", time.Now().AddDate(0, 0, 2).Format(time.DateOnly)).exits(2, "has not begun")
	g.run("reconcile", "--json", "--csv").exits(2)
	g.run("reconcile", "--provider", "other").exits(2, "other")
	g.run("reconcile", "--to", "2021-01-01").exits(1, "name an earlier day")

	b.kill()
	g.run("reconcile").exits(1, "INCOMPLETE")
	newest, reader := listAll[reconcile.Report](g, "/v1/reconciliations")[0], g.reader()
	var one reconcile.Report
	var page payment.Page[reconcile.Report]
	reader.must("GET", fmt.Sprint("/v1/reconciliations/", newest.ID), nil, &one)
	reader.must("GET", "/v1/reconciliations?limit=1", nil, &page)
	if newest.Complete || newest.Problems[0].Detail == "" || one.Problems[0].Detail != "" || page.Data[0].Problems[0].Detail != "" {
		t.Errorf("an admin sees %+v, and a reader %+v and %+v", newest.Problems, one.Problems, page.Data[0].Problems)
	}
}

func TestADryRunBeforeTheFirstServe(t *testing.T) {
	t.Parallel()
	for name, database := range map[string]func(*testing.T) string{
		"sqlite":   func(*testing.T) string { return "pixonce.db" },
		"postgres": func(t *testing.T) string { return pgtest.URL(t) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, dir := startBank(t, "efi"), t.TempDir()
			writeFile(t, filepath.Join(dir, "pixonce.toml"), fmt.Sprintf("database = %q\n%s", database(t), b.table()))
			b.control("pix", `{"amount": 1100}`)
			from := time.Now().AddDate(0, 0, -2).Format(time.DateOnly)
			reconciling := func(flags ...string) result {
				return run(t, dir, append([]string{"reconcile", "--from", from}, flags...)...)
			}

			reconciling("--dry-run").exits(1, "empty books", "DRY RUN", "R$ 11,00 in", "would open unmatched_pix")
			reconciling("--dry-run", "--csv").exits(1, "empty books", ";dry_run;", ";would open")
			if files, _ := os.ReadDir(dir); len(files) != 1 {
				t.Errorf("the dry run left %v", files)
			}

			run(t, dir, "key", "create", "--name", "test", "--role", "admin").exits(0) // makes the database
			var dry, booked struct{ Reports []reconcile.Report }
			reconciling("--dry-run", "--json").exits(1).decode(&dry)
			reconciling("--dry-run").exits(1, "would open unmatched_pix")
			reconciling("--json").exits(1).decode(&booked)
			foreseen, found := dry.Reports[0], booked.Reports[0]
			if !foreseen.DryRun || !foreseen.Differences[0].WouldOpen || found.DryRun || found.ID != 1 || !found.Balance.Baseline ||
				foreseen.Differences[0].CaseID != found.Differences[0].CaseID {
				t.Errorf("the dry run gave %+v, and the real one %+v", foreseen, found)
			}
		})
	}
}

func TestCommandsThatCallAProviderExplainTheSandboxsDatabase(t *testing.T) {
	t.Parallel()
	server := newProcess(t, t.TempDir(), "serve", "--sandbox", "--listen", freeAddress(t))
	server.start()
	run(t, server.dir, "reconcile", "--database", "pixonce-sandbox.db").exits(1, "built-in sandbox", "/v1/reconciliations")
	writeFile(t, filepath.Join(server.dir, "pixonce.toml"), `database = "pixonce-sandbox.db"`)
	run(t, server.dir, "provider", "confirm", "main", "--was", "old").exits(1, "built-in sandbox")
	run(t, server.dir, "reconcile", "--database", "other.db").exits(1, "Add a [[provider]]")
}

func TestPushedEventsAreResentAndRewoundByARestore(t *testing.T) {
	t.Parallel()
	const secret = "whsec_cGl4b25jZSB0ZXN0IHNlY3JldCBvZiAzMiBieXRlcyE="
	verifier, _ := webhooks.NewWebhook(secret)
	var refusing atomic.Bool
	var accepted sync.Map
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); refusing.Load() || verifier.Verify(body, r.Header) != nil {
			w.WriteHeader(http.StatusBadRequest)
		} else {
			accepted.Store(r.Header.Get("webhook-id"), string(body))
		}
	}))
	defer backend.Close()
	g := startGateway(t, fmt.Sprintf("[[subscriber]]\nname = \"shop\"\nurl = %q\nsecret = %q\n", backend.URL, secret), startBank(t, "lbpay"))
	transfer := func(id string) {
		g.create("transfers", payment.TransferRequest{ExternalID: id, From: payment.Business, To: "ana", Amount: 1, Description: "<pão>"})
	}
	caughtUp := func(retrying int64) {
		eventually(t, "the subscriber", func() bool {
			var all payment.Page[push.SubscriberStatus]
			g.must("GET", "/v1/subscribers", nil, &all)
			return all.Data[0] == push.SubscriberStatus{Name: "shop", Retrying: retrying}
		})
	}

	refusing.Store(true)
	transfer("first")
	caughtUp(1)
	failed := listAll[push.FailedPush](g, "/v1/subscribers/shop/failures")[0]
	g.run("subscriber", "list").exits(0, "shop")
	g.run("subscriber", "failures", "shop").exits(0, failed.EventID, "HTTP 400")
	g.run("subscriber", "resend", "shop", "--event", failed.EventID).exits(0, ": 1.")
	g.run("subscriber", "resend", "other").exits(1, "no subscriber")
	g.must("POST", "/v1/subscribers/shop/failures/"+failed.EventID+"/resend", nil, nil)
	if status, _ := g.reader().try("POST", "/v1/subscribers/shop/failures/resend", nil, nil); status != http.StatusForbidden {
		t.Errorf("a reader's resend got %d", status)
	}
	refusing.Store(false)
	g.must("POST", "/v1/subscribers/shop/failures/resend", nil, nil)
	caughtUp(0)

	// After the restore, another event takes the number of one that had been delivered.
	g.run("backup", "copy.db").exits(0)
	transfer("lost")
	caughtUp(0)
	g.stop()
	g.run("restore", "copy.db").exits(0)
	g.start()
	transfer("after")
	caughtUp(0)
	for _, event := range listAll[json.RawMessage](g, "/v1/events") {
		var head struct{ ID string }
		_ = json.Unmarshal(event, &head)
		if pushed, _ := accepted.Load(head.ID); pushed != string(event) {
			t.Errorf("the feed has %s, and the subscriber got %v", event, pushed)
		}
	}
}

package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pixonce/pixonce/client"
	"github.com/pixonce/pixonce/internal/reconcile"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox"
	"github.com/pixonce/pixonce/sandbox/books"
)

// This file serves the tests of a database that lacks history. Most register no webhook, so that none that
// is left over tells a rewound gateway what it has forgotten.

// guarded makes a test database watch its history as a live one does.
const guarded = "guard_history = true\n"

// briskSettings make an absence count 2.3 s after a sign of a rewind.
const briskSettings = "poll_interval = \"10ms\"\ntimeout = \"1s\"\nrate_limit = 5000\n"

func eachDialect(t *testing.T, test func(t *testing.T, dialect string)) {
	for _, dialect := range []string{"lbpay", "efi", "woovi"} {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			test(t, dialect)
		})
	}
}

func startBriskBank(t *testing.T, dialect string) *bank {
	t.Helper()
	b := startBank(t, dialect)
	b.settings = briskSettings
	return b
}

// hostBank serves a sandbox from the test's own process, so that the test can set its traits and clock, and
// play another system on its books. It cannot be killed.
func hostBank(t *testing.T, options sandbox.Options) (*bank, *books.Books) {
	t.Helper()
	options.ClientSecret = clientSecret
	provider, err := sandbox.New(options)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(provider)
	t.Cleanup(func() {
		server.Close()
		provider.Close()
	})
	address := server.Listener.Addr().String()
	return &bank{name: "main", dialect: options.Dialect, settings: briskSettings, endpoint: newEndpoint(t, address)}, provider.Books()
}

// requirePaidOut requires the amounts that have left the bank, in any order.
func (b *bank) requirePaidOut(want ...pix.Amount) {
	b.endpoint.t.Helper()
	var got []pix.Amount
	for _, m := range b.movements() {
		if m.Direction == books.Out {
			got = append(got, m.Amount)
		}
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		b.endpoint.t.Fatalf("the bank has paid out %v, not %v", got, want)
	}
}

// startGuarded returns once the gateway has read each bank's balance, which later readings are compared with.
func startGuarded(t *testing.T, settings string, banks ...*bank) *gateway {
	t.Helper()
	g := newGateway(t, guarded+settings, banks...)
	g.start()
	eventually(t, "the first readings", func() bool {
		return len(listAll[reconcile.Report](g, "/v1/reconciliations")) >= len(banks)
	})
	return g
}

func (g *gateway) status() (status client.Status) {
	g.t.Helper()
	g.must("GET", "/v1/status", nil, &status)
	return status
}

// awaitRecovery requires a recovery with this cause, in the status and in the log.
func (g *gateway) awaitRecovery(cause payment.RecoveryCause) {
	g.t.Helper()
	var status client.Status
	eventually(g.t, "a recovery", func() bool {
		_, err := g.try("GET", "/v1/status", nil, &status)
		return err == nil && status.Recovering
	})
	if status.RecoveryCause != cause {
		g.t.Fatalf("the recovery's cause is %q, not %q", status.RecoveryCause, cause)
	}
	eventually(g.t, "the cause in the log", func() bool { return strings.Contains(g.logs.String(), cause.Message()) })
}

// awaitApproval requires a payout to come to wait for a reason.
func (g *gateway) awaitApproval(id string, reason payment.ApprovalReason) {
	g.t.Helper()
	eventually(g.t, fmt.Sprint(id, " to wait as ", reason), func() bool {
		op := g.operation(id)
		if op.Status != payment.Pending {
			g.t.Fatalf("%s is %s, and did not wait as %s", id, op.Status, reason)
		}
		return op.Approval != nil && op.Approval.Reason == reason
	})
}

// pay makes a withdrawal, and requires it to succeed.
func (g *gateway) pay(id string, amount pix.Amount) payment.Operation {
	g.t.Helper()
	g.withdraw(id, amount)
	return g.await(id, payment.Succeeded)
}

func (g *gateway) fund(wallet string, amount pix.Amount) {
	g.t.Helper()
	id := fmt.Sprintf("funds-%s-%d", wallet, amount)
	g.create("transfers", payment.TransferRequest{ExternalID: id, From: payment.Business, To: wallet, Amount: amount})
}

func withdrawalFrom(wallet, id string, amount pix.Amount) payment.WithdrawalRequest {
	return payment.WithdrawalRequest{ExternalID: id, Amount: amount, PixKey: payeeKey, Wallet: wallet}
}

// cancel outwaits the 503 that follows a sign of a rewind.
func (g *gateway) cancel(id string) {
	g.t.Helper()
	if op := insist(g, "POST", "/v1/operations/"+id+"/cancel", nil); op.Status != payment.Cancelled {
		g.t.Fatalf("after its cancel, %s is %+v", id, op)
	}
}

func (g *gateway) requireTooLateToCancel(id string) {
	g.t.Helper()
	status, err := g.try("POST", "/v1/operations/"+id+"/cancel", nil, nil)
	if status != http.StatusConflict || !strings.Contains(err.Error(), string(payment.TooLate)) {
		g.t.Fatalf("the cancel of %s got %d: %v", id, status, err)
	}
}

func (g *gateway) requireNoCase() {
	g.t.Helper()
	if cases := listAll[payment.Case](g, "/v1/cases"); len(cases) > 0 {
		g.t.Fatalf("cases are open: %+v", cases)
	}
}

// cursor is where a consumer stands that has read the whole feed.
func (g *gateway) cursor() string {
	g.t.Helper()
	var page payment.Page[payment.Event]
	g.must("GET", "/v1/events?limit=1000", nil, &page)
	return page.Next
}

func (g *gateway) showLostCursor(cursor string) {
	g.t.Helper()
	if status, err := g.try("GET", "/v1/events?after="+cursor, nil, nil); status != http.StatusGone {
		g.t.Fatalf("the cursor %s got %d: %v", cursor, status, err)
	}
}

// requireRefusal requires a resume to be refused, and gives its objection of one reason.
func (g *gateway) requireRefusal(reason payment.ObjectionReason, flags ...string) payment.Objection {
	g.t.Helper()
	var backlog payment.Backlog
	g.run(append([]string{"resume", "--yes", "--json"}, flags...)...).exits(1).decode(&backlog)
	at := slices.IndexFunc(backlog.Objections, func(o payment.Objection) bool { return o.Reason == reason })
	if at < 0 || !g.status().Recovering {
		g.t.Fatalf("want a recovery that goes on for %s, and got %+v", reason, backlog)
	}
	return backlog.Objections[at]
}

// forgottenPayout is how a resume sees one. LB Pay has no lists, so there it shows only in the balance.
func forgottenPayout(dialect string) payment.ObjectionReason {
	if dialect == "lbpay" {
		return payment.BalanceShort
	}
	return payment.UnexplainedPayout
}

// recoverNew declares a rewind of a database that the test has just made, for which `recover` wants a date.
func (g *gateway) recoverNew() {
	g.t.Helper()
	g.run("recover", "--as-of", time.Now().Format(time.RFC3339Nano)).exits(0)
}

// restore kills the gateway, and starts it on backup.db.
func (g *gateway) restore() {
	g.t.Helper()
	g.kill()
	g.run("restore", "backup.db").exits(0)
	g.start()
}

// snapshot is the files of a SQLite database, by name.
type snapshot map[string][]byte

const markFile = "pixonce.db-mark"

// snapshot stops the gateway for as long as its files take to read.
func (g *gateway) snapshot() snapshot {
	g.t.Helper()
	g.stop()
	defer g.start()
	return snapshot{"pixonce.db": readFile(g.t, g.path("pixonce.db")), markFile: readFile(g.t, g.path(markFile))}
}

// putBack kills the gateway, and writes a snapshot into the files that it came from.
func (g *gateway) putBack(files snapshot) {
	g.t.Helper()
	g.kill()
	g.remove("pixonce.db-wal", "pixonce.db-shm")
	for name, data := range files {
		writeFile(g.t, g.path(name), string(data))
	}
}

func (g *gateway) remove(names ...string) {
	g.t.Helper()
	for _, name := range names {
		if err := os.Remove(g.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			g.t.Fatal(err)
		}
	}
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

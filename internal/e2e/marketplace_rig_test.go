package e2e

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	_ "modernc.org/sqlite"

	"github.com/pixonce/pixonce/internal/logtest"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox/books"
)

const marketplaceSecret = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="

var marketplaceBinary = sync.OnceValue(func() string {
	const source = "../../examples/marketplace"
	_, _ = os.ReadDir(source) // so that a change to it voids cached results
	path := filepath.Join(filepath.Dir(binary), "marketplace")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", path, source).CombinedOutput(); err != nil {
		panic(fmt.Sprintf("building the marketplace: %v\n%s", err, output))
	}
	return path
})

// marketplace is the example, with its gateway and its bank. It follows the feed, and also gets each
// pushed event twice.
type marketplace struct {
	t       *testing.T
	bank    *bank
	gateway *gateway
	dir     string
	address string
	db      *sql.DB
	logs    logtest.Buffer
	// kill ends the background process, with kill -9.
	kill func()
	// doubled holds the ids of the events that it has accepted twice.
	doubled sync.Map
	// assigned gives the seller of each Pix that an admin assigned.
	assigned map[pix.EndToEndID]string
}

func startMarketplace(t *testing.T, dialect string) *marketplace {
	m := &marketplace{t: t, bank: startBank(t, dialect), dir: t.TempDir(), address: freeAddress(t), assigned: map[pix.EndToEndID]string{}}
	relay := httptest.NewServer(http.HandlerFunc(m.deliverTwice))
	t.Cleanup(relay.Close)
	m.gateway = startGateway(t, fmt.Sprintf("[[subscriber]]\nurl = %q\nsecret = %q\n", relay.URL, marketplaceSecret), m.bank)
	m.do("balances")
	var err error
	if m.db, err = sql.Open("sqlite", filepath.Join(m.dir, "marketplace.db")+"?_pragma=busy_timeout(60000)"); err != nil {
		t.Fatal(err)
	}
	m.start()
	t.Cleanup(func() {
		m.kill()
		if m.db.Close(); t.Failed() {
			t.Logf("the marketplace logged:\n%s", m.logs.String())
		}
	})
	return m
}

// deliverTwice outwaits the marketplace's restarts, so that the test need not wait for the gateway's backoff.
func (m *marketplace) deliverTwice(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	for accepted := 0; accepted < 2; {
		request, _ := http.NewRequestWithContext(r.Context(), "POST", "http://"+m.address, bytes.NewReader(body))
		request.Header = r.Header.Clone()
		reply, err := http.DefaultClient.Do(request)
		if err == nil && reply.Body.Close() == nil && reply.StatusCode == http.StatusNoContent {
			accepted++
		} else if time.Sleep(20 * time.Millisecond); r.Context().Err() != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
	}
	m.doubled.Store(r.Header.Get("webhook-id"), true)
}

// command is killed when ctx ends.
func (m *marketplace) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, marketplaceBinary(), args...)
	command.Dir, command.Stderr = m.dir, &m.logs
	command.Env = append(os.Environ(), "PIXONCE_URL="+m.gateway.url, "PIXONCE_API_KEY="+m.gateway.key,
		"PIXONCE_EVENT_SECRET="+marketplaceSecret, "MARKETPLACE_DB=marketplace.db")
	return command
}

// do runs a command that has to succeed.
func (m *marketplace) do(args ...string) string {
	m.t.Helper()
	printed, err := m.command(m.t.Context(), args...).Output()
	if err != nil {
		m.t.Fatalf("marketplace %v: %v", args, err)
	}
	return string(printed)
}

// spawn starts a command, and gives what kills it.
func (m *marketplace) spawn(args ...string) (kill func()) {
	ctx, cancel := context.WithCancel(m.t.Context())
	command := m.command(ctx, args...)
	if err := command.Start(); err != nil {
		m.t.Fatal(err)
	}
	return func() {
		cancel()
		_ = command.Wait()
	}
}

func (m *marketplace) start() { m.kill = m.spawn("run", m.address) }

// rows gives a query's first column, keyed to its second.
func (m *marketplace) rows(query string) map[string]string {
	found := map[string]string{}
	rows, err := m.db.Query(query)
	if err != nil {
		m.t.Error(err)
		return found
	}
	defer rows.Close()
	for rows.Next() {
		var key, value string
		err = cmp.Or(err, rows.Scan(&key, &value))
		found[key] = value
	}
	if err := cmp.Or(err, rows.Err()); err != nil {
		m.t.Error(err)
	}
	return found
}

func (m *marketplace) externalID(ref string) string {
	return m.rows(`SELECT ref, external_id FROM orders`)[ref]
}

func (m *marketplace) await(ref string, status payment.Status) {
	m.t.Helper()
	eventually(m.t, fmt.Sprint(ref, " to be ", status), func() bool { return m.rows(`SELECT ref, status FROM orders`)[ref] == string(status) })
}

// sell makes a sale, and has its buyer pay.
func (m *marketplace) sell(ref, seller, reais string) {
	m.t.Helper()
	m.do("sell", ref, seller, reais)
	m.pay(ref)
	m.await(ref, payment.Succeeded)
	m.catchUp()
}

func (m *marketplace) pay(ref string) {
	m.t.Helper()
	eventually(m.t, "the charge to exist", func() bool {
		_, err := m.bank.try("POST", "/_sandbox/charges/"+m.keyAtBank(m.externalID(ref))+"/pay", "{}", nil)
		return err == nil
	})
}

func (m *marketplace) keyAtBank(externalID string) string {
	if m.bank.dialect == "efi" {
		return strings.ReplaceAll(externalID, "-", "")
	}
	return externalID
}

// catchUp waits until the marketplace has read the whole feed, and gives the feed.
func (m *marketplace) catchUp() (feed payment.Page[payment.Event]) {
	m.t.Helper()
	eventually(m.t, "the marketplace to read the feed", func() bool {
		m.gateway.must("GET", "/v1/events?limit=1000", nil, &feed)
		return m.rows(`SELECT consumer, next FROM pixonce_cursors`)["balances"] == feed.Next
	})
	return feed
}

// paid counts the bank's movements under each of our ids.
func (m *marketplace) paid() map[string]int {
	counts := map[string]int{}
	for _, moved := range m.bank.movements() {
		if key, err := uuid.Parse(moved.Key); err == nil && (moved.Original == "" || moved.RecordID != 0) {
			counts[key.String()]++
		}
	}
	return counts
}

// finish ends the faults, pays every open charge, and waits for every order to end. It decides those
// in review as an admin would, by the bank's statement.
func (m *marketplace) finish() {
	m.t.Helper()
	m.bank.control("heal", "{}")
	eventually(m.t, "every order to end", func() bool {
		open, paid := m.rows(`SELECT external_id, kind FROM orders WHERE status NOT IN ('SUCCEEDED', 'FAILED', 'CANCELLED')`), m.paid()
		for id, kind := range open {
			if kind == "deposit" && paid[id] == 0 {
				_, _ = m.bank.try("POST", "/_sandbox/charges/"+m.keyAtBank(id)+"/pay", "{}", nil) // it may not exist yet
			}
		}
		for _, c := range listAll[payment.Case](m.gateway, "/v1/cases") {
			if c.Type == payment.CaseFailedInDoubt && paid[c.Operation.ExternalID] == 0 {
				_, _ = m.gateway.try("POST", "/v1/cases/"+c.ID+"/resolve", notPaidBySandbox, nil)
			}
		}
		return len(open) == 0
	})
}

// audit requires the marketplace's books to equal the bank's, once every event has come three times.
func (m *marketplace) audit() {
	m.t.Helper()
	moved := m.bank.movements()
	eventually(m.t, "each movement's event, and each event twice", func() bool {
		events := m.catchUp().Data
		unreported := func(at books.Movement) bool {
			return !slices.ContainsFunc(events, func(e payment.Event) bool { return e.Movement != nil && e.Movement.EndToEndID == at.EndToEndID })
		}
		return !slices.ContainsFunc(moved, unreported) && !slices.ContainsFunc(events, func(e payment.Event) bool {
			_, doubled := m.doubled.Load(e.ID)
			return !doubled
		})
	})

	sellers, holders, totals := m.rows(`SELECT external_id, seller FROM orders`), maps.Clone(m.assigned), map[string]pix.Amount{}
	for _, at := range moved {
		key, _ := uuid.Parse(at.Key)
		holders[at.EndToEndID] = cmp.Or(holders[at.EndToEndID], holders[at.Original], sellers[key.String()])
		totals[holders[at.EndToEndID]] += at.Signed()
	}
	var want string
	for _, seller := range slices.Sorted(maps.Keys(totals)) {
		want += fmt.Sprintf("%s: %s available, R$ 0,00 held\n", seller, totals[seller])
	}
	if got := m.do("balances"); got != want {
		m.t.Errorf("the marketplace has\n%sand the bank's books give\n%s", got, want)
	}
	paid := m.paid()
	for id, status := range m.rows(`SELECT external_id, status FROM orders`) {
		if times := paid[id]; times > 1 || (times == 1) != (status == "SUCCEEDED") {
			m.t.Errorf("order %s is %s, and was paid %d times", id, status, times)
		}
	}
	m.expectTheGatewaysTotal()
	m.gateway.run("verify").exits(0)
}

// expectTheGatewaysTotal compares totals, since the gateway keeps the sellers' money together in
// @business, but for what an admin has assigned to a seller by name.
func (m *marketplace) expectTheGatewaysTotal() {
	m.t.Helper()
	total := m.gateway.wallet(payment.Business).Available
	for seller := range m.rows(`SELECT name, held FROM sellers WHERE name <> '@business'`) {
		total += m.gateway.wallet(seller).Available
	}
	if ours := m.rows(`SELECT 'total', SUM(available) FROM sellers`)["total"]; ours != fmt.Sprint(int64(total)) {
		m.t.Errorf("the marketplace has %s centavos available, and the gateway %d", ours, total)
	}
}

func (m *marketplace) expectBalances(want ...string) {
	m.t.Helper()
	if got := m.do("balances"); got != strings.Join(want, "\n")+"\n" {
		m.t.Errorf("the balances are\n%swant %q", got, want)
	}
}

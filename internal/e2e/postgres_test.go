//go:build unix

package e2e

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/pgtest"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

var clusterOperations = flag.Int("cluster.operations", 600, "how many operations the nodes on PostgreSQL take")

// cluster is several gateways on one PostgreSQL database, and callers who turn to the next when one fails.
type cluster struct {
	t      *testing.T
	server *pgtest.Server
	bank   *bank
	nodes  []*gateway

	acknowledged, retries atomic.Int64
	// told holds each acknowledged operation, as its caller first saw it.
	told sync.Map
}

func startCluster(t *testing.T, size int) *cluster {
	c := &cluster{t: t, bank: startBank(t, "lbpay")}
	c.bank.settings += "rate_limit = 100000\n"
	var database string
	c.server, database = pgtest.Own(t)
	for range size {
		c.nodes = append(c.nodes, startGateway(t, fmt.Sprintf("database = %q\n", database), c.bank))
	}
	return c
}

// persist repeats a request, on one node after another, until it gets a 2xx. Nothing here earns a 4xx.
func (c *cluster) persist(ctx context.Context, turn int, method, path string, body, into any) bool {
	for ; ctx.Err() == nil; turn++ {
		node := c.nodes[turn%len(c.nodes)].endpoint
		node.client = &http.Client{Transport: node.client.Transport, Timeout: 3 * time.Second}
		status, err := node.try(method, path, body, into)
		if status/100 == 4 {
			c.t.Error(err)
			return false
		} else if err == nil {
			return true
		}
		c.retries.Add(1)
		time.Sleep(20 * time.Millisecond)
	}
	return false
}

const clusterWallets = 50

// operate makes operation number n: mostly withdrawals, with deposits that are paid, and transfers.
func (c *cluster) operate(ctx context.Context, n int) {
	id, wallet, amount := fmt.Sprint("op-", n), fmt.Sprint("seller-", n%clusterWallets), pix.Amount(1+n%997)
	var collection string
	var request any
	switch {
	case n < clusterWallets:
		collection, request = "transfers", payment.TransferRequest{ExternalID: id, From: payment.Business, To: wallet, Amount: 1e9}
	case n%7 == 0:
		collection, request = "deposits", payment.DepositRequest{ExternalID: id, Amount: amount, Wallet: wallet}
	default:
		collection, request = "withdrawals", payment.WithdrawalRequest{ExternalID: id, Amount: amount, PixKey: payeeKey, Wallet: wallet}
	}
	var op payment.Operation
	if !c.persist(ctx, n, "POST", "/v1/"+collection, request, &op) {
		return
	}
	c.told.Store(id, op)
	c.acknowledged.Add(1)
}

// payCharges plays the payer of each deposit whose charge has been made.
func (c *cluster) payCharges(ctx context.Context, paid map[string]bool) {
	for query := (url.Values{"status": {"PENDING"}, "kind": {"deposit"}, "limit": {"1000"}}); ; {
		var page payment.Page[payment.Operation]
		c.persist(ctx, 0, "GET", "/v1/operations?"+query.Encode(), nil, &page)
		for _, op := range page.Data {
			if op.BRCode != "" && !paid[op.ExternalID] {
				_, err := c.bank.try("POST", "/_sandbox/charges/"+op.ProviderKey.String()+"/pay", "{}", nil)
				paid[op.ExternalID] = err == nil
			}
		}
		if query.Set("after", page.Next); page.Next == "" {
			return
		}
	}
}

// follow reads the feed from each node in turn, until ctx ends. It gives the ids seen, and its cursor.
func (c *cluster) follow(ctx context.Context, cursor string) (ids []string, next string) {
	for turn := 0; ; turn++ {
		var page payment.Page[payment.Event]
		if !c.persist(ctx, turn, "GET", "/v1/events?limit=1000&wait=1s&after="+cursor, nil, &page) {
			return ids, cursor
		}
		for _, event := range page.Data {
			ids = append(ids, event.ID)
		}
		cursor = page.Next
	}
}

// injure does one harm, and undoes it once the others have shown that they go on without the victim.
func (c *cluster) injure(number int, goOn func()) string {
	node := c.nodes[(number+number/3)%len(c.nodes)]
	switch number % 3 {
	case 0:
		node.kill()
		goOn()
		node.start()
		return "kills"
	case 1:
		c.check(node.command.Process.Signal(syscall.SIGSTOP))
		goOn()
		c.check(node.command.Process.Signal(syscall.SIGCONT))
		return "freezes"
	default:
		c.check(c.server.Crash())
		c.check(c.server.Restart())
		return "crashes of the server"
	}
}

func (c *cluster) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func TestThreeNodesOnPostgresUnderKillsFreezesAndCrashes(t *testing.T) {
	t.Parallel()
	c, total, began := startCluster(t, 3), *clusterOperations, time.Now()
	for n := range clusterWallets {
		c.operate(t.Context(), n)
	}
	c.bank.control("faults", `{"seed": 1, "rates": {"lost_reply": 0.01, "503_after": 0.01}}`)

	ctx, stop := context.WithCancel(t.Context())
	var group sync.WaitGroup
	defer group.Wait()
	defer stop()
	var followed []string
	var cursor string
	group.Go(func() { followed, cursor = c.follow(ctx, "") })
	group.Go(func() {
		for paid := map[string]bool{}; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			c.payCharges(ctx, paid)
		}
	})
	// The callers get their work a stride ahead, so that each harm meets requests under way.
	stride, work := min(total/8, 1000), make(chan int, total)
	for range 64 {
		group.Go(func() {
			for n := range work {
				c.operate(ctx, n)
			}
		})
	}
	given, harms := clusterWallets, map[string]int{}
	goOn := func() {
		goal := int64(min(given+stride/2, total))
		for end := min(given+stride, total); given < end; given++ {
			work <- given
		}
		eventually(t, "the nodes to go on", func() bool { return c.acknowledged.Load() >= goal || t.Failed() })
	}
	func() {
		defer close(work)
		for number := 0; given < total && !t.Failed(); number++ {
			goOn()
			harms[c.injure(number, goOn)]++
		}
	}()
	eventually(t, "every answer", func() bool { return c.acknowledged.Load() == int64(total) || t.Failed() })
	c.bank.control("heal", "{}")
	eventually(t, "every operation to end", func() bool {
		var open payment.Page[payment.Operation]
		return c.persist(ctx, 0, "GET", "/v1/operations?status=PENDING&limit=1", nil, &open) && len(open.Data) == 0 || t.Failed()
	})
	stop()
	group.Wait()

	t.Logf("%d operations in %v, under %v, with %d requests repeated", total, time.Since(began).Round(time.Second), harms, c.retries.Load())
	if len(harms) != 3 {
		t.Errorf("not every harm was done")
	}
	c.audit(total, followed, cursor)
}

func (c *cluster) audit(total int, followed []string, cursor string) {
	t, node := c.t, c.nodes[0]
	stored := listAll[payment.Operation](node, "/v1/operations")
	if len(stored) != total {
		t.Errorf("%d operations were acknowledged, and %d are stored", total, len(stored))
	}
	for _, op := range stored {
		value, _ := c.told.Load(op.ExternalID)
		if told, _ := value.(payment.Operation); op.Status != payment.Succeeded || op.ProviderKey != told.ProviderKey || !op.CreatedAt.Equal(told.CreatedAt) {
			t.Fatalf("the caller was told %+v, and the gateway has %+v", told, op)
		}
	}
	gained := requireSameBooks(node, c.bank)
	for n := range clusterWallets {
		if has := node.wallet(fmt.Sprint("seller-", n)); has.Available != 1e9+gained[has.ID] || has.Held != 0 {
			t.Errorf("%+v gained %d by the sandbox's books", has, gained[has.ID])
		}
	}

	var rest payment.Page[payment.Event]
	node.must("GET", "/v1/events?limit=1000&after="+cursor, nil, &rest)
	for _, event := range rest.Data {
		followed = append(followed, event.ID)
	}
	feed := listAll[payment.Event](node, "/v1/events")
	if len(followed) != len(feed) {
		t.Fatalf("the reader saw %d events of %d", len(followed), len(feed))
	}
	for i, event := range feed {
		if followed[i] != event.ID {
			t.Fatalf("the reader's event %d is not the feed's", i)
		}
	}
	t.Logf("the sandbox moved money %d times, and the reader saw all %d events", len(c.bank.movements()), len(feed))
	for _, node := range c.nodes {
		if strings.Contains(node.logs.String(), pgtest.Password) {
			t.Error("a node logged the database's password")
		}
	}
}

func TestMoveToPostgres(t *testing.T) {
	t.Parallel()
	database, b := pgtest.URL(t), startBank(t, "lbpay")
	g := startGateway(t, "", b)
	g.withdraw("paid", 100)
	g.await("paid", payment.Succeeded)
	g.run("pause").exits(0)
	g.withdraw("queued", 200)
	var before, after payment.Page[payment.Event]
	g.must("GET", "/v1/events", nil, &before)

	g.run("move", "--to", "other.db").exits(2, "postgres://")
	g.run("move", "--to", database).exits(1, "in use")
	g.kill() // which leaves commits in the write-ahead log
	if r := g.run("move", "--to", database).exits(0, "api_keys", "Moved"); strings.Contains(r.stdout+r.stderr, pgtest.Password) {
		t.Error("it printed the password")
	}
	g.run("serve", "--listen", "127.0.0.1:0").exits(1, "was moved to PostgreSQL")
	g.run("restore", "pixonce.db", "--database", "copy.db").exits(1, "was moved to PostgreSQL")

	g.configure(fmt.Sprintf("database = %q\n", database), b)
	g.run("move", "--to", database).exits(1, "already")
	g.start()
	if last := listAll[access.AuditEntry](g, "/v1/audit")[0]; last.Action != "database.move" || strings.Contains(last.Detail, pgtest.Password) {
		t.Errorf("the audit log ends with %+v", last)
	}
	g.withdraw("paid", 100)
	g.run("resume", "--yes").exits(0)
	g.await("queued", payment.Succeeded)
	if g.must("GET", "/v1/events?after="+before.Next, nil, &after); len(after.Data) != 1 || after.Data[0].Operation.ExternalID != "queued" {
		t.Errorf("after the old cursor came %+v", after.Data)
	}
	requireSameBooks(g, b)
}

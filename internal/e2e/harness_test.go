package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox/books"
)

// A test starts a bank, starts a gateway on it, and talks to both:
//
//	bank := startBank(t, "efi")
//	gw := startGateway(t, "", bank)
//	gw.withdraw(id, 100)
//	gw.await(id, payment.Succeeded)
//	gw.run("verify").exits(0)

const (
	clientSecret  = "the-client-secret"
	webhookSecret = "the-webhook-secret"
	ownKey        = "shop@example.com"
	payeeKey      = "seller@example.com"
)

// endpoint is a JSON API.
type endpoint struct {
	t      *testing.T
	url    string
	key    string
	client *http.Client
}

func newEndpoint(t *testing.T, address string) endpoint {
	transport := &http.Transport{MaxIdleConnsPerHost: 64}
	t.Cleanup(transport.CloseIdleConnections)
	return endpoint{t: t, url: "http://" + address, client: &http.Client{Transport: transport, Timeout: patience}}
}

// try makes one request, and decodes a 2xx. A body may be a string of JSON. Any goroutine may call it.
func (e endpoint) try(method, path string, body, into any) (status int, err error) {
	text, isText := body.(string)
	data := []byte(text)
	if !isText && body != nil {
		data, _ = json.Marshal(body)
	}
	request, err := http.NewRequestWithContext(e.t.Context(), method, e.url+path, bytes.NewReader(data))
	if err != nil {
		return 0, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+e.key)
	reply, err := e.client.Do(request)
	if err != nil {
		return 0, err
	}
	defer reply.Body.Close()
	if data, err = io.ReadAll(reply.Body); err != nil {
		return 0, err
	} else if reply.StatusCode >= 300 {
		return reply.StatusCode, fmt.Errorf("%s %s: %s: %s", method, path, reply.Status, data)
	} else if into != nil {
		err = json.Unmarshal(data, into)
	}
	return reply.StatusCode, err
}

// must makes a request that has to get a 2xx.
func (e endpoint) must(method, path string, body, into any) (status int) {
	e.t.Helper()
	status, err := e.try(method, path, body, into)
	if err != nil {
		e.t.Fatal(err)
	}
	return status
}

// bank is a sandbox, whose books outlive a restart.
type bank struct {
	*process
	endpoint
	// name is what a gateway calls it, and settings are its provider table's last lines. Set both
	// before a gateway is configured.
	name, settings string
	dialect        string
}

func startBank(t *testing.T, dialect string) *bank {
	t.Helper()
	address := freeAddress(t)
	b := &bank{name: "main", dialect: dialect, endpoint: newEndpoint(t, address), settings: "poll_interval = \"50ms\"\ntimeout = \"2s\"\n",
		process: newProcess(t, t.TempDir(), "sandbox", "--dialect", dialect, "--listen", address, "--books", "books", "--client-secret", clientSecret)}
	b.start()
	return b
}

func (b *bank) table() string {
	oauth := fmt.Sprintf("client_id = \"sandbox\"\nclient_secret = %q\npix_key = %q\n", clientSecret, ownKey)
	account := map[string]string{
		"lbpay": oauth + "webhook_user = \"bank\"\nwebhook_password",
		"efi":   oauth + "webhook_secret",
		"woovi": fmt.Sprintf("account_id = \"sandbox\"\napp_id = %q\nwebhook_secret", clientSecret),
	}[b.dialect]
	return fmt.Sprintf("[[provider]]\nname = %q\nkind = %q\nurl = %q\n%s = %q\n%s", b.name, b.dialect, b.url, account, webhookSecret, b.settings)
}

// control posts to /_sandbox/{path}.
func (b *bank) control(path string, body any) {
	b.endpoint.t.Helper()
	b.must("POST", "/_sandbox/"+path, body, nil)
}

// pay plays the payer of a deposit.
func (b *bank) pay(deposit payment.Operation) {
	b.endpoint.t.Helper()
	b.control("charges/"+deposit.ProviderKey.String()+"/pay", "{}")
}

// movements are the sandbox's own record of the money that moved.
func (e endpoint) movements() []books.Movement {
	e.t.Helper()
	var reply struct{ Movements []books.Movement }
	e.must("GET", "/_sandbox/movements", nil, &reply)
	return reply.Movements
}

// gateway is `pixonce serve` in a folder of its own, with an admin key.
type gateway struct {
	*process
	endpoint
	t *testing.T
}

// newGateway writes the config, with settings at its top, and makes a key. It starts nothing.
func newGateway(t *testing.T, settings string, banks ...*bank) *gateway {
	t.Helper()
	address := freeAddress(t)
	g := &gateway{t: t, endpoint: newEndpoint(t, address), process: newProcess(t, t.TempDir(), "serve", "--listen", address)}
	g.configure(settings, banks...)
	g.key = strings.TrimSpace(g.run("key", "create", "--name", "test", "--role", "admin").exits(0).stdout)
	return g
}

// startGateway also starts it, and has each bank call it back.
func startGateway(t *testing.T, settings string, banks ...*bank) *gateway {
	t.Helper()
	g := newGateway(t, settings, banks...)
	g.start()
	for _, b := range banks {
		g.run("provider", "register-webhook", b.name, g.url+"/webhooks/"+b.name).exits(0)
	}
	return g
}

// configure rewrites the config, for the next start or command.
func (g *gateway) configure(settings string, banks ...*bank) {
	for _, b := range banks {
		settings += "\n" + b.table()
	}
	writeFile(g.t, g.path("pixonce.toml"), settings)
}

func (g *gateway) path(name string) string { return filepath.Join(g.dir, name) }

// run runs a command beside the gateway, with its config.
func (g *gateway) run(args ...string) result {
	g.t.Helper()
	return run(g.t, g.dir, args...)
}

// create posts to /v1/{collection}.
func (g *gateway) create(collection string, request any) (op payment.Operation) {
	g.t.Helper()
	g.must("POST", "/v1/"+collection, request, &op)
	return op
}

func (g *gateway) withdraw(id string, amount pix.Amount) payment.Operation {
	g.t.Helper()
	return g.create("withdrawals", payment.WithdrawalRequest{ExternalID: id, Amount: amount, PixKey: payeeKey})
}

func (g *gateway) operation(id string) (op payment.Operation) {
	g.t.Helper()
	g.must("GET", "/v1/operations/"+id, nil, &op)
	return op
}

// await requires an operation to end in a status.
func (g *gateway) await(id string, status payment.Status) (op payment.Operation) {
	g.t.Helper()
	if g.must("GET", "/v1/operations/"+id+"?wait=60s", nil, &op); op.Status != status {
		g.t.Fatalf("%s is %s (%s), not %s", id, op.Status, op.Stage, status)
	}
	return op
}

func (g *gateway) wallet(id string) (wallet payment.Wallet) {
	g.t.Helper()
	g.must("GET", "/v1/wallets/"+id, nil, &wallet)
	return wallet
}

// listAll reads a list, or the event feed, to its end.
func listAll[T any](g *gateway, path string) (all []T) {
	g.t.Helper()
	for query := (url.Values{"limit": {"1000"}}); ; {
		var page payment.Page[T]
		g.must("GET", path+"?"+query.Encode(), nil, &page)
		if all = append(all, page.Data...); page.Next == "" || page.Next == query.Get("after") {
			return all
		}
		query.Set("after", page.Next)
	}
}

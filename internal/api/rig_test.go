package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/batch"
	"github.com/pixonce/pixonce/internal/budget"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/logtest"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/lbpay"
	"github.com/pixonce/pixonce/sandbox/books"
)

const (
	payee = "ana.souza@example.com"
	cpf   = "52998224725"
	// hookCredentials is "hook:sesame".
	hookCredentials = "Basic aG9vazpzZXNhbWU="
)

// rig is a gateway on SQLite behind real HTTP. It checks every exchange against the OpenAPI file.
type rig struct {
	testing.TB
	store    *store.Store
	engine   *engine.Engine
	keys     *access.Keyring
	batches  *batch.Service
	provider *direct.Adapter
	writer   *gate
	server   *httptest.Server
	secrets  map[access.Role]string
	logs     logtest.Buffer
	observed logtest.Buffer
}

// hooked pays through the sandbox's books, and takes LB Pay's webhooks.
type hooked struct {
	*direct.Adapter
	provider.WebhookReader
	provider.WebhookScreener
}

// gate stands between the engine and the database.
type gate struct {
	*store.Store
	broken atomic.Bool
	// stall holds batches up while it is locked; stalled counts those that it holds.
	stall   sync.RWMutex
	stalled atomic.Int64
}

func (g *gate) Begin(ctx context.Context, needs core.Needs) (store.Tx, core.Head, core.Rows, error) {
	g.stalled.Add(1)
	g.stall.RLock()
	defer g.stall.RUnlock()
	g.stalled.Add(-1)
	if g.broken.Load() {
		return nil, core.Head{}, core.Rows{}, errors.New("disk full")
	}
	return g.Store.Begin(ctx, needs)
}

func newRig(t testing.TB, adjust ...func(*http.Server)) *rig {
	r := &rig{TB: t, secrets: map[access.Role]string{}}
	r.store = must(store.Open(t.Context(), filepath.Join(t.TempDir(), "pixonce.db"), store.Options{}))
	t.Cleanup(func() { r.store.Close() })
	r.writer, r.keys, r.provider = &gate{Store: r.store}, access.New(r.store), direct.New(books.New(books.Options{}), direct.Options{})
	reader := must(lbpay.New(lbpay.Config{URL: "http://127.0.0.1:1", ClientID: "unused", ClientSecret: "unused", WebhookUser: "hook", WebhookPassword: "sesame"}))
	logger := slog.New(slog.NewTextHandler(&r.logs, &slog.HandlerOptions{Level: slog.LevelDebug}))
	r.engine = engine.Start(engine.Config{Store: r.store, Writer: r.writer, Logger: logger,
		Providers: []engine.Provider{{Name: "main", Adapter: hooked{r.provider, reader, reader}, PollInterval: time.Hour}}})
	t.Cleanup(r.engine.Close)
	r.do(core.Bind{})
	r.engine.Dispatch()
	r.batches = batch.New(r.engine, budget.Bulk, logger)
	for _, role := range []access.Role{access.Read, access.Write, access.Admin} {
		r.secrets[role] = must(r.keys.Create(t.Context(), string(role)+"r", role))
	}
	r.server = httptest.NewUnstartedServer(nil)
	r.server.Config = NewServer(New(Config{Engine: r.engine, Keys: r.keys, Logger: logger, Version: "test", Batches: r.batches,
		Observe: func(route string, status int, _ time.Duration) { fmt.Fprintln(&r.observed, route, status) }}), logger)
	for _, change := range adjust {
		change(r.server.Config)
	}
	r.server.Start()
	r.server.Client().Transport.(*http.Transport).MaxIdleConnsPerHost = 100
	t.Cleanup(r.server.Close)
	return r
}

func (r *rig) do(command core.Command) {
	r.Helper()
	if err := r.engine.Do(r.Context(), command); err != nil {
		r.Fatal(err)
	}
}

type reply struct {
	testing.TB
	request string
	status  int
	header  http.Header
	body    []byte
}

// as sends a request such as "GET /v1/status" with a role's key. Headers come as name, value.
func (r *rig) as(role access.Role, request, body string, headers ...string) reply {
	r.Helper()
	return r.send(request, body, append([]string{"Authorization", "Bearer " + r.secrets[role]}, headers...)...)
}

func (r *rig) get(path string) reply { r.Helper(); return r.as(access.Read, "GET "+path, "") }

func (r *rig) post(path, body string, headers ...string) reply {
	r.Helper()
	return r.as(access.Write, "POST "+path, body, headers...)
}

func (r *rig) webhook(path, body string) reply {
	r.Helper()
	return r.send("POST "+path, body, "Authorization", hookCredentials)
}

func (r *rig) send(request, body string, headers ...string) reply {
	r.Helper()
	method, path, _ := strings.Cut(request, " ")
	sent := must(http.NewRequest(method, r.server.URL+path, strings.NewReader(body)))
	for pair := range slices.Chunk(headers, 2) {
		sent.Header.Add(pair[0], pair[1])
	}
	response, err := r.server.Client().Do(sent)
	if err != nil {
		r.Errorf("%s: %v", request, err)
		return reply{TB: r.TB, request: request}
	}
	defer response.Body.Close()
	got := reply{r.TB, request + " " + clip(body), response.StatusCode, response.Header, must(io.ReadAll(response.Body))}
	if err := conforms(sent, body, got); err != nil {
		r.Errorf("%s: against the OpenAPI file: %v", got.request, err)
	}
	return got
}

func (r reply) is(status int) reply {
	r.Helper()
	if r.status != status {
		r.Fatalf("%s: got %d %s, want %d", r.request, r.status, r.body, status)
	}
	return r
}

func (r reply) refused(status int, code payment.Code, fields ...string) Problem {
	r.Helper()
	p := parse[Problem](r)
	if r.status != status || p.Status != status || p.Code != code || !slices.Equal(p.Fields, fields) || p.Detail == "" ||
		r.header.Get("Content-Type") != problemType || (status == 503 || status == 429) != (r.header.Get("Retry-After") != "") {
		r.Errorf("%s: got %d %v %s, want %d %s %v", r.request, r.status, r.header, r.body, status, code, fields)
	}
	return p
}

func (r reply) operation() payment.Operation { r.Helper(); return parse[payment.Operation](r) }

func parse[T any](r reply) (value T) {
	r.Helper()
	if err := json.Unmarshal(r.body, &value); err != nil {
		r.Fatalf("%s: %d %s: %v", r.request, r.status, r.body, err)
	}
	return value
}

func list[T any](r reply) payment.Page[T] { r.Helper(); return parse[payment.Page[T]](r.is(200)) }

func withdrawal(id string, more ...string) string {
	return `{"externalId":"` + id + `","amount":1000,"pixKey":"` + payee + `"` + strings.Join(append([]string{""}, more...), ",") + "}"
}

func transfer(id, to string, amount int) string {
	return fmt.Sprintf(`{"externalId":%q,"from":"@business","to":%q,"amount":%d}`, id, to, amount)
}

// chargePaid is LB Pay's webhook for a Pix of 1000 centavos.
func chargePaid(key, endToEndID string) string {
	return fmt.Sprintf(`{"pixChargePaid":{"chargeId":"c1","externalId":%q,"status":"paid","amount":1000,"pixTransaction":{"endToEndId":%q}}}`,
		cmp.Or(key, "7d3c1f0a-2b4e-4c6d-8e9f-0a1b2c3d4e5f"), endToEndID)
}

// received gives the endToEndId of a paid deposit of 1000 centavos.
func (r *rig) received(id, wallet string) string {
	r.Helper()
	body := fmt.Sprintf(`{"externalId":%q,"amount":1000,"wallet":%q}`, id, wallet)
	key := r.post("/v1/deposits", body).is(201).operation().ProviderKey.String()
	r.until(func() bool { return r.get("/v1/operations/"+id).operation().BRCode != "" })
	paid := must(r.provider.Books().PayCharge(key, books.Payment{}))
	r.webhook("/webhooks/main", chargePaid(key, string(paid.EndToEndID))).is(200)
	r.get("/v1/operations/" + id + "?wait=1m") // a lookup must confirm the webhook
	return string(paid.EndToEndID)
}

// unmatched gives the case of a Pix that no deposit asked for.
func (r *rig) unmatched() payment.Case {
	r.Helper()
	r.webhook("/webhooks/main", chargePaid("", string(must(r.provider.Books().ReceivePix(books.Payment{Amount: 1000})).EndToEndID))).is(200)
	open := list[payment.Case](r.get("/v1/cases")).Data
	return open[len(open)-1]
}

func (r *rig) payouts() (count int) {
	for _, m := range r.provider.Books().Movements(0) {
		if m.PixKey != "" {
			count++
		}
	}
	return count
}

// storedNothing checks that no operation, event or case exists.
func (r *rig) storedNothing() {
	r.Helper()
	if g := must(r.store.Gateway(r.Context())); g.LastOperation+g.LastEvent+g.LastCase+g.LastMovement != 0 {
		r.Errorf("stored %d operations, %d events, %d cases", g.LastOperation, g.LastEvent, g.LastCase)
	}
}

func (r *rig) until(condition func() bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatal("the condition never held")
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

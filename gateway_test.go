package pixonce_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/internal/inside"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox/books"
)

func openSandbox(t *testing.T) *pixonce.Gateway {
	t.Helper()
	gateway, err := pixonce.Open(t.Context(), pixonce.Config{Database: filepath.Join(t.TempDir(), "pixonce.db"), Sandbox: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := gateway.Close(); err != nil {
			t.Error(err)
		}
	})
	return gateway
}

func TestNoInternalTypeIsInThePublicAPI(t *testing.T) {
	seen := map[reflect.Type]bool{}
	var visit func(reflect.Type)
	visit = func(of reflect.Type) {
		if seen[of] || of.PkgPath() != "" && !strings.Contains(of.PkgPath(), "pixonce") {
			return
		}
		if seen[of] = true; strings.Contains(of.PkgPath(), "/internal/") {
			t.Errorf("%s is reachable", of)
			return
		}
		for method := range of.Methods() {
			visit(method.Type)
		}
		switch of.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map, reflect.Chan:
			visit(of.Elem())
		case reflect.Struct:
			for _, field := range reflect.VisibleFields(of) {
				if field.IsExported() {
					visit(field.Type)
				}
			}
		case reflect.Func:
			for in := range of.Ins() {
				visit(in)
			}
			for out := range of.Outs() {
				visit(out)
			}
		default:
		}
	}
	visit(reflect.TypeOf(pixonce.Open))
	if !seen[reflect.TypeFor[payment.Case]()] {
		t.Error("the walk missed the gateway's methods")
	}
}

func TestOpenRefuses(t *testing.T) {
	database := filepath.Join(t.TempDir(), "pixonce.db")
	own := pixonce.Provider{Name: "own", Adapter: rejectingBank{}}
	for want, config := range map[string]pixonce.Config{
		"no provider":              {Database: database},
		"database must be":         {Sandbox: true},
		"does not exist":           {Database: filepath.Join(database, "pixonce.db"), Sandbox: true},
		"no other provider":        {Database: database, Sandbox: true, Providers: []pixonce.Provider{own}},
		"stuck_after must be from": {Database: database, Sandbox: true, StuckAfter: 15},
		"concurrency must be from": {Database: database, Providers: []pixonce.Provider{{Name: "own", Adapter: rejectingBank{}, Concurrency: -1}}},
		"not both":                 {Database: database, Providers: []pixonce.Provider{{Name: "own", Adapter: rejectingBank{}, Kind: "efi"}}},
		"client_id is required":    {Database: database, Providers: []pixonce.Provider{{Name: "main", Kind: "lbpay"}}},
	} {
		if _, err := pixonce.Open(t.Context(), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, not %q", err, want)
		}
	}
	if _, err := pixonce.Attach(t.Context(), pixonce.Config{Database: database}); err == nil || !strings.Contains(err.Error(), "no database") {
		t.Errorf("a refused Open left a database, or Attach made one: %v", err)
	}
}

func TestResumeRefusesAfterALaterRecovery(t *testing.T) {
	ctx, gateway := t.Context(), openSandbox(t)
	if err := gateway.Pause(ctx); err != nil {
		t.Fatal(err)
	}
	reviewed := must(gateway.Backlog(ctx))
	if err := errors.Join(gateway.Recover(ctx), gateway.Resume(ctx, reviewed)); payment.CodeOf(err) != payment.Conflict || !must(gateway.Backlog(ctx)).Recovering {
		t.Errorf("got %v", err)
	}
}

// guessed is a live account whose wire is partly assumed.
type guessed struct{ *direct.Adapter }

func (g guessed) Traits() provider.Traits {
	traits := g.Adapter.Traits()
	traits.Live, traits.Assumed = true, true
	return traits
}

func TestAGuessedWireSendsOnlyWhileItsPassStands(t *testing.T) {
	ctx, bank := t.Context(), guessed{direct.New(books.New(books.Options{}), direct.Options{})}
	config := pixonce.Config{Database: filepath.Join(t.TempDir(), "pixonce.db"), Providers: []pixonce.Provider{{Name: "main", Adapter: bank}}}
	gateway := must(pixonce.Open(ctx, config))
	defer gateway.Close()
	operator := must(pixonce.Attach(ctx, config))
	defer operator.Close()
	do := func(command core.Command) {
		t.Helper()
		if err := inside.Of(operator).Engine.Do(ctx, command); err != nil {
			t.Fatal(err)
		}
	}
	withdraw := func(id string, want payment.Code) {
		t.Helper()
		_, err := gateway.Withdraw(ctx, payment.WithdrawalRequest{ExternalID: id, Amount: 1, PixKey: "seller@example.com"})
		if payment.CodeOf(err) != want {
			t.Fatalf("%s got %v, not %q", id, err, want)
		}
	}
	withdraw("queued", payment.Unavailable)
	do(core.Bind{Checked: "main"})
	do(core.Pause{})
	withdraw("queued", "")
	do(core.Bind{Disproved: "main"})
	do(&core.Resume{})
	withdraw("new", payment.Unavailable)
	withdraw("queued", "")
	claim := &core.Claim{Provider: "main", Limit: 1}
	if do(claim); len(claim.Calls)+bank.Calls(direct.Send) > 0 {
		t.Fatal("a withdrawal was sent with the pass revoked")
	}
	do(core.Bind{Checked: "main"})
	if op := must(gateway.Operation(ctx, "queued", time.Minute)); op.Status != payment.Succeeded {
		t.Errorf("after a new pass, got %+v", op)
	}
}

func TestResolveAssignsAWrongAmount(t *testing.T) {
	ctx, gateway := t.Context(), openSandbox(t)
	server := httptest.NewServer(gateway.Handler())
	defer server.Close()
	deposit := must(gateway.Deposit(ctx, payment.DepositRequest{ExternalID: "order", Amount: 1000})).Operation
	for deposit.BRCode == "" {
		deposit = must(gateway.Operation(ctx, "order", time.Second))
	}
	paid, err := http.Post(server.URL+"/_sandbox/charges/"+deposit.ProviderKey.String()+"/pay", "", strings.NewReader(`{"amount": 700}`))
	if err != nil {
		t.Fatal(err)
	}
	paid.Body.Close()
	must(gateway.Events(ctx, payment.Paging{}, time.Minute))

	id := must(gateway.Cases(ctx, payment.Paging{})).Data[0].ID
	for range 2 {
		must(gateway.Resolve(ctx, id, payment.ResolveRequest{Action: payment.Assign, Wallet: "ana", Reason: "agreed"}, "bia"))
	}
	resolved, entries := must(gateway.ResolvedCases(ctx, payment.Paging{})).Data, must(gateway.Entries(ctx, "ana", payment.Paging{})).Data
	if len(resolved) != 1 || resolved[0].Resolution.By != "bia" || len(entries) != 1 || entries[0].Amount != 700 {
		t.Errorf("got %+v and %+v", resolved, entries)
	}
	if log := must(inside.Of(gateway).Keys.AuditLog(ctx, payment.Paging{})).Data; len(log) != 1 || log[0].Who != "bia" || log[0].Detail != "assign ana: agreed" {
		t.Errorf("the audit log has %+v", log)
	}
}

func TestHandlerGuards(t *testing.T) {
	handler := openSandbox(t).Handler()
	// The recorder's requests come from an address beyond loopback.
	for path, want := range map[string]int{"/_sandbox/faults": 403, "/v1/withdrawals": 401, "/v1/x/../withdrawals": 401, "//v1/withdrawals": 404} {
		reply := httptest.NewRecorder()
		if handler.ServeHTTP(reply, httptest.NewRequest("POST", path, strings.NewReader("{}"))); reply.Code != want {
			t.Errorf("%s got %d, not %d", path, reply.Code, want)
		}
	}
}

func TestClosedGatewayIsUnavailable(t *testing.T) {
	gateway := openSandbox(t)
	if err := gateway.Close(); err != nil {
		t.Fatal(err)
	}
	_, err := gateway.Withdraw(t.Context(), payment.WithdrawalRequest{ExternalID: "w", Amount: 1, PixKey: "seller@example.com"})
	if payment.CodeOf(err) != payment.Unavailable {
		t.Errorf("got %v", err)
	}
}

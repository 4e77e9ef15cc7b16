package woovi_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/woovi"
	"github.com/pixonce/pixonce/sandbox"
	"github.com/pixonce/pixonce/sandbox/books"
)

func specFile(t *testing.T, name string) []byte {
	t.Helper()
	folder := os.Getenv("PIXONCE_SPECS")
	if folder == "" {
		t.Skip("PIXONCE_SPECS does not name the folder of the providers' specs")
	}
	return must(os.ReadFile(filepath.Join(folder, name)))
}

// loadSpec corrects the three places where the file contradicts its own examples.
func loadSpec(t *testing.T) *openapi3.T {
	spec := must(openapi3.NewLoader().LoadFromData(specFile(t, "woovi-2026-06.json")))
	property := func(schema, name string) *openapi3.Schema {
		return spec.Components.Schemas[schema].Value.Properties[name].Value
	}
	status, kind := property("Transaction", "status"), property("Transaction", "type")
	status.Enum, kind.Enum = kind.Enum, status.Enum
	property("Payment", "status").Enum = append(property("Payment", "status").Enum, "APPROVED")
	property("Charge", "expiresIn").Type = &openapi3.Types{"number"}
	return spec
}

// checkedBySpec validates each request to next and each reply, and notes the operations used.
func checkedBySpec(t *testing.T, spec *openapi3.T, next http.Handler, used *sync.Map) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s %s is not in the spec", r.Method, r.URL) })
	for _, path := range []string{
		"/payment", "/payment/approve", "/payment/{id}", "/charge", "/charge/{id}", "/refund", "/refund/{id}",
		"/transaction", "/transaction/{id}", "/account/{accountId}", "/webhook", "/webhook/{id}",
	} {
		item := spec.Paths.Value("/api/v1" + path)
		for method, operation := range item.Operations() {
			mux.HandleFunc(method+" /api/v1"+path, func(w http.ResponseWriter, r *http.Request) {
				used.Store(method+" "+path, true)
				request := &openapi3filter.RequestValidationInput{
					Request:    r,
					PathParams: map[string]string{"id": r.PathValue("id"), "accountId": r.PathValue("accountId")},
					Route:      &routers.Route{Spec: spec, PathItem: item, Method: method, Operation: operation},
					Options:    &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, IncludeResponseStatus: true},
				}
				if err := openapi3filter.ValidateRequest(r.Context(), request); err != nil {
					t.Errorf("the request %s %s: %v", method, path, err)
				}
				reply := httptest.NewRecorder()
				next.ServeHTTP(reply, r)
				if err := openapi3filter.ValidateResponse(r.Context(), &openapi3filter.ResponseValidationInput{
					RequestValidationInput: request, Options: request.Options,
					Status: reply.Code, Header: reply.Header(), Body: io.NopCloser(bytes.NewReader(reply.Body.Bytes())),
				}); err != nil {
					t.Errorf("the reply to %s %s: %v", method, path, err)
				}
				maps.Copy(w.Header(), reply.Header())
				w.WriteHeader(reply.Code)
				_, _ = reply.Body.WriteTo(w)
			})
		}
	}
	return mux
}

// useEverything has the adapter make each of its calls, and the sandbox send each of its events.
func useEverything(t *testing.T, s *sandbox.Sandbox, url, receiver string) {
	config := configFor(url)
	must(0, must(woovi.New(config)).RegisterWebhook(t.Context(), receiver))
	config.WebhookSecret = "rotated"
	adapter := must(woovi.New(config))
	must(0, adapter.RegisterWebhook(t.Context(), receiver))
	place := func(order provider.Order, fault sandbox.Fault) (string, provider.Observation) {
		order.Key, order.Description = uuid.New(), "pedido 7"
		adapter.Lookup(t.Context(), order)
		must(0, s.SetFaults(sandbox.Plan{Next: []sandbox.Fault{fault}, Delay: time.Hour}))
		adapter.Send(t.Context(), order)
		adapter.Send(t.Context(), order)
		return order.Key.String(), adapter.Lookup(t.Context(), order)
	}
	charge := orderOf(payment.Deposit)
	charge.Amount, charge.TaxID, charge.ExpiresIn = 1000, "12345678909", time.Hour
	expiring, _ := place(charge, sandbox.None)
	must(s.Books().Expire(expiring))
	paying, _ := place(charge, sandbox.None)
	refund := orderOf(payment.Refund)
	refund.Original = must(s.Books().PayCharge(paying, books.Payment{})).EndToEndID
	for _, fault := range []sandbox.Fault{sandbox.Pending, sandbox.Failed, sandbox.NoBalance, sandbox.Refused} {
		place(refund, fault)
		place(orderOf(payment.Withdrawal), fault)
	}
	_, paid := place(orderOf(payment.Withdrawal), sandbox.None)
	must(s.Books().Return(paid.Record.EndToEndID, 1))
	s.Heal()
	must(listAll(t, adapter, today()))
	must(listAll(t, adapter, provider.Window{From: today().From, To: today().To, OnlyReturned: true}))
	must(adapter.Balance(t.Context()))
	getJSON(url+"/api/v1/transaction/"+string(refund.Original), new(any))
	must(0, s.Flush(t.Context()))
}

func TestWireValidatesAgainstSpec(t *testing.T) {
	spec, s := loadSpec(t), newSandbox(t, sandbox.Options{})
	var used sync.Map
	var received inbox
	useEverything(t, s, serve(t, checkedBySpec(t, spec, s, &used)), serve(t, &received))
	operations := 0
	for range used.Range {
		operations++
	}
	if operations != 16 {
		t.Errorf("%d operations were validated, want all 16", operations)
	}

	// The file has no schema for a webhook's body, but has one for each of its parts.
	schemas := map[string]string{
		"event": "WebhookEventEnum", "charge": "Charge", "payment": "Payment", "transaction": "PaymentTransaction",
		"pix": "Transaction", "refundTransaction": "Transaction", "originalTransaction": "Transaction",
	}
	events := map[any]bool{}
	_, bodies := received.take()
	for _, body := range bodies {
		var parts map[string]any
		if must(0, json.Unmarshal(body, &parts)); parts["data_criacao"] == nil {
			events[parts["event"]] = true
		}
		for name, schema := range schemas {
			if parts[name] == nil {
				continue
			}
			if err := spec.Components.Schemas[schema].Value.VisitJSON(parts[name]); err != nil {
				t.Errorf("%s in %s: %v", name, parts["event"], err)
			}
		}
	}
	if len(events) != 6 {
		t.Errorf("validated the events %v, want all six", events)
	}
}

// example is the spec's own reply to a call, with our key in place of each correlationID.
func example(t *testing.T, spec *openapi3.T, method, path string) string {
	media := spec.Paths.Value("/api/v1" + path).GetOperation(method).Responses.Status(200).Value.Content.Get("application/json")
	value := media.Example
	if value == nil {
		value = media.Schema.Value.Example
	}
	if named := media.Examples["pixKey"]; named != nil {
		value = named.Value.Value
	}
	if value == nil {
		t.Fatalf("%s %s has no example", method, path)
	}
	// The list examples claim a next page, and some show one row in place of an array.
	if object := value.(map[string]any); object["pageInfo"] != nil {
		name := strings.TrimPrefix(path, "/") + "s"
		if _, isArray := object[name].([]any); !isArray {
			object[name] = []any{object[name]}
		}
		object["pageInfo"].(map[string]any)["hasNextPage"] = false
	}
	return strings.NewReplacer(
		`"correlationID":"payment1"`, `"correlationID":"KEY"`,
		`"correlationID":"9134e286-6f71-427a-bf00-241681624586"`, `"correlationID":"KEY"`,
		`"correlationID":"7777-6f71-427a-bf00-241681624586"`, `"correlationID":"KEY"`,
		"transaction-end-to-end-id", "E1", // A placeholder, which no real id resembles.
	).Replace(string(must(json.Marshal(value))))
}

func TestParsesTheSpecsExamples(t *testing.T) {
	spec, replies := loadSpec(t), script{}
	for _, call := range []string{
		"POST /payment", "POST /payment/approve", "GET /payment/{id}", "GET /payment", "POST /charge", "GET /charge/{id}", "GET /charge",
		"POST /refund", "GET /refund/{id}", "GET /refund", "GET /transaction", "GET /account/{accountId}", "GET /webhook", "POST /webhook",
	} {
		method, path, _ := strings.Cut(call, " ")
		replies[strings.NewReplacer("{id}", "KEY", "{accountId}", "sandbox").Replace(call)] = example(t, spec, method, path)
	}
	const returnID = "D09089356202108032000a543e325902"
	replies["GET /transaction/"+returnID] = `{"transaction":` + line("REFUND", returnID) + `}`
	unlisted := maps.Clone(replies)
	unlisted["GET /payment/KEY"], unlisted["GET /charge/KEY"], unlisted["GET /refund/KEY"] = notFound, notFound, notFound
	direct, byList := newMock(t, replies), newMock(t, unlisted)

	for kind, want := range map[payment.Kind][3]string{
		payment.Withdrawal: {"in_progress 1.00 E1", "paid 1.00 E1", "paid 1.00 E1"},
		payment.Deposit:    {"in_progress 1.00", "in_progress 1.00", "in_progress 1.00"},
		payment.Refund:     {"paid 1.00 " + returnID, "paid 1.00 " + returnID, "in_progress 1.00"},
	} {
		order := orderOf(kind)
		order.PixKey.Value = "c4249323-b4ca-43f2-8139-8232aab09b93"
		for i, seen := range []provider.Observation{direct.Send(t.Context(), order), direct.Lookup(t.Context(), order), byList.Lookup(t.Context(), order)} {
			if want := "found KEY " + string(kind) + " " + want[i]; tell(seen) != want {
				t.Errorf("call %d: got %q, want %q: %s", i, tell(seen), want, seen.Detail)
			}
		}
	}
	listed, err := listAll(t, direct, today())
	if want := "found KEY in 1.00 E18236120202012032010s0133872GZA 31324227036; found KEY withdrawal paid 1.00 E1"; tell(listed...) != want || err != nil {
		t.Errorf("List: %q, %v", tell(listed...), err)
	}
	if balance, err := direct.Balance(t.Context()); balance != 129430 || err != nil {
		t.Errorf("Balance: %d, %v", balance, err)
	}
	if err := direct.RegisterWebhook(t.Context(), "https://gateway.invalid/webhooks/main"); err != nil {
		t.Error(err)
	}
}

func TestPublishedSignatureVerifiesAndCreditsNothing(t *testing.T) {
	body := specFile(t, "woovi-signature/body.json")
	request := webhookRequest("X-Webhook-Signature", string(specFile(t, "woovi-signature/signature.b64")))
	for _, pem := range []string{"", string(specFile(t, "woovi-signature/public.pem"))} {
		adapter := must(woovi.New(woovi.Config{URL: "https://woovi.invalid", AppID: "a", AccountID: "b", WebhookPublicKey: pem}))
		seen, err := adapter.ReadWebhook(request, body)
		if err != nil || tell(seen...) != "mentioned" || seen[0].Key.String() != "417bae21-3d08-4cdb-9c2d-fee63c89e9e4" {
			t.Errorf("got %+v, %v", seen, err)
		}
		if _, err := adapter.ReadWebhook(request, bytes.Replace(body, []byte("1000"), []byte("9000"), 1)); !errors.Is(err, provider.ErrUnauthenticated) {
			t.Errorf("with a changed amount: %v", err)
		}
	}
}

package efi_test

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
)

// loadSpec reads Banco Central's OpenAPI file. It drops the slashes that some patterns are wrapped
// in, anchors them all, and lets the list of Pix require "pix" where the file says "cobs".
func loadSpec(t *testing.T) *openapi3.T {
	folder := os.Getenv("PIXONCE_SPECS")
	if folder == "" {
		t.Skip("set PIXONCE_SPECS to a folder with bacen-pix-2.9.0.yaml")
	}
	text := must(os.ReadFile(filepath.Join(folder, "bacen-pix-2.9.0.yaml")))
	text = regexp.MustCompile(`pattern: "/?(.*?)/?"`).ReplaceAll(text, []byte(`pattern: "^(?:$1)$$"`))
	spec := must(openapi3.NewLoader().LoadFromData(text))
	spec.Components.Schemas["PixConsultados"].Value.Required = []string{"parametros", "pix"}
	return spec
}

var standardRoutes = []string{
	"PUT /cob/{txid}", "GET /cob/{txid}", "GET /pix", "GET /pix/{e2eid}", "PUT /webhook/{chave}",
	"PUT /pix/{e2eid}/devolucao/{id}", "GET /pix/{e2eid}/devolucao/{id}",
}

// validating checks each standard request, and each 2xx reply to one. Efí's errors are its own.
func validating(t *testing.T, spec *openapi3.T, seen *sync.Map, next http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", next)
	for _, pattern := range standardRoutes {
		method, path, _ := strings.Cut(pattern, " ")
		item := spec.Paths.Value(path)
		mux.HandleFunc(method+" /v2"+path, func(w http.ResponseWriter, r *http.Request) {
			input := &openapi3filter.RequestValidationInput{
				Request:    r,
				PathParams: map[string]string{},
				Route:      &routers.Route{Spec: spec, Path: path, PathItem: item, Method: method, Operation: item.GetOperation(method)},
				Options:    &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, SkipSettingDefaults: true},
			}
			for _, name := range []string{"txid", "chave", "e2eid", "id"} {
				input.PathParams[name] = r.PathValue(name)
			}
			if err := openapi3filter.ValidateRequest(r.Context(), input); err != nil {
				t.Errorf("request %s: %.600v", pattern, err)
			}
			reply := httptest.NewRecorder()
			next.ServeHTTP(reply, r)
			if reply.Code/100 == 2 {
				seen.Store(pattern, true)
				err := openapi3filter.ValidateResponse(r.Context(), &openapi3filter.ResponseValidationInput{
					RequestValidationInput: input, Status: reply.Code, Header: reply.Header(),
					Body: io.NopCloser(bytes.NewReader(reply.Body.Bytes())), Options: &openapi3filter.Options{IncludeResponseStatus: true},
				})
				if err != nil {
					t.Errorf("reply to %s: %.600v", pattern, err)
				}
			}
			maps.Copy(w.Header(), reply.Header())
			w.WriteHeader(reply.Code)
			_, _ = w.Write(reply.Body.Bytes())
		})
	}
	return mux
}

func TestWireFitsTheStandard(t *testing.T) {
	spec := loadSpec(t)
	var seen sync.Map
	r := newRig(t, func(next http.Handler) http.Handler { return validating(t, spec, &seen, next) })
	r.playEverything(t)
	r.FindPix(t.Context(), r.list(t, false)[0].Movements[0].EndToEndID)
	r.list(t, true)
	for _, pattern := range standardRoutes {
		if _, ok := seen.Load(pattern); !ok {
			t.Errorf("%s was never checked", pattern)
		}
	}

	schema := spec.Components.RequestBodies["WebhookPixBody"].Value.Content["application/json"].Schema.Value
	validate := func(body []byte) error {
		var value any
		if err := json.Unmarshal(body, &value); err != nil {
			return err
		}
		return schema.VisitJSON(value)
	}
	checked := 0
	for _, body := range r.messages {
		if bytes.Contains(body, []byte(`"txid"`)) { // Payouts and the probe are Efí's own.
			checked++
			if err := validate(body); err != nil {
				t.Errorf("%s: %.600v", body, err)
			}
		}
	}
	if checked != 5 || validate([]byte(message(credit))) == nil {
		t.Errorf("%d webhooks were checked, or a spoilt one passed", checked)
	}
}

func TestStandardsExamplesAreUnderstood(t *testing.T) {
	spec := loadSpec(t)
	// example gives one of the file's examples, under our key if it has the named id.
	example := func(name, idField string) string {
		value := spec.Components.Examples[name].Value.Value.(map[string]any)
		if idField != "" {
			value[idField] = id
		}
		return string(must(json.Marshal(value)))
	}
	for name, want := range map[string]pix.Amount{
		"pixResponse1": 10000, "pixResponse2": 20000, "pixResponse3": 20000, "pixWebhook1": 11000, "pixWebhook2": 11000,
	} {
		got, err := mustNew(t, config("http://127.0.0.1:1")).ReadWebhook(callback(withSecret), []byte(message(example(name, ""))))
		if err != nil || len(got) != 1 || len(got[0].Movements) != 1 || got[0].Movements[0].Amount != want || got[0].Movements[0].At.IsZero() {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}

	charge := provider.Order{Kind: payment.Deposit, Key: key}
	refund := provider.Order{Kind: payment.Refund, Key: key, Original: "E1"}
	for name, test := range map[string]struct {
		order     provider.Order
		idField   string
		state     provider.State
		amount    pix.Amount
		movements int
	}{
		"cobResponse1":       {charge, "txid", provider.InProgress, 3700, 0},
		"cobResponse2":       {charge, "txid", provider.Paid, 10000, 1},
		"cobResponse3":       {charge, "txid", provider.InProgress, 12345, 0},
		"devolucaoResponse1": {refund, "id", provider.InProgress, 789, 0},
		"devolucaoResponse2": {refund, "id", provider.Failed, 2000, 0},
	} {
		got := answering(t, 200, example(name, test.idField)).Lookup(t.Context(), test.order)
		if got.Record == nil || got.Record.State != test.state || got.Record.Amount != test.amount || len(got.Movements) != test.movements {
			t.Errorf("%s: %+v", name, got)
		}
	}
	for name, want := range map[string]provider.Outcome{
		"OperacaoInvalidaCobExample1": provider.Refused, "RequisicaoInvalidaDevolucaoExample1": provider.Refused,
		"AcessoNegadoExample1": provider.Unavailable, "NaoEncontradoExample1": provider.Unclear, "ServicoIndisponivelExample1": provider.Unclear,
	} {
		var problem struct{ Status int }
		body := example(name, "")
		if err := json.Unmarshal([]byte(body), &problem); err != nil {
			t.Fatal(err)
		}
		if got := answering(t, problem.Status, body).Send(t.Context(), charge); got.Outcome != want {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

package efi_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/efi"
)

const (
	id     = "7b0d1c523f0e4a559a530c6f1f1b7e21"
	ownKey = "shop@example.com"
	secret = "open sesame&more/pix"
)

var (
	key        = uuid.MustParse(id)
	withdrawal = provider.Order{
		Kind: payment.Withdrawal, Key: key, Amount: 1999, PixKey: pix.Key{Type: pix.KeyEmail, Value: "seller@example.com"},
	}
)

func config(url string) efi.Config {
	return efi.Config{URL: url, ClientID: "shop", ClientSecret: "hunter2", PixKey: ownKey, WebhookSecret: secret}
}

func mustNew(t testing.TB, config efi.Config) *efi.Adapter {
	t.Helper()
	adapter, err := efi.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return adapter
}

func withToken(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/oauth/token" {
			fmt.Fprint(w, `{"access_token":"bearer-1","expires_in":3600}`)
			return
		}
		handler(w, r)
	}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(withToken(handler))
	t.Cleanup(server.Close)
	return server.URL
}

func answering(t *testing.T, status int, body string) *efi.Adapter {
	return mustNew(t, config(serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	})))
}

func TestPayoutRequest(t *testing.T) {
	for taxID, want := range map[pix.TaxID]string{"": "", "52998224725": `,"cpf":"52998224725"`, "12ABC34501DE35": `,"cnpj":"12ABC34501DE35"`} {
		echo := mustNew(t, config(serve(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			fmt.Fprint(w, r.Method, " ", r.URL, " ", string(body))
		})))
		order := withdrawal
		order.TaxID, order.Description = taxID, "Order 7"
		if got := echo.Send(t.Context(), order).Detail; got != "HTTP 200 PUT /v3/gn/pix/"+id+
			` {"valor":"19.99","pagador":{"chave":"shop@example.com","infoPagador":"Order 7"},"favorecido":{"chave":"seller@example.com"`+want+`}}` {
			t.Errorf("got %s", got)
		}
	}
}

func TestPayoutOutcomes(t *testing.T) {
	const unclear, unavailable = provider.Unclear, provider.Unavailable
	for _, test := range []struct {
		status       int
		body         string
		send, lookup provider.Outcome
	}{
		{409, `{"nome":"id_envio_duplicado"}`, provider.Duplicate, unclear},
		{400, `{"nome":"chave_nao_pertence_ao_documento"}`, provider.Refused, unclear},
		{404, `{"nome":"chave_favorecido_nao_encontrada"}`, provider.Refused, unclear},
		{422, `{"nome":"pagamento_negado"}`, provider.Refused, unclear},
		{400, `{"nome":"chave_invalida"}`, unavailable, unclear},
		{400, `{"nome":"conta_chave_sem_webhook"}`, unavailable, unclear},
		{403, `{"error":"insufficient_scope"}`, unavailable, unavailable},
		{429, `{"nome":"balde_fichas_vazio"}`, unavailable, unavailable},
		{404, `{"type":"https://pix.bcb.gov.br/api/v2/error/PixEnviadoNaoEncontrado"}`, unclear, provider.NoSuchKey},
		{400, `{"nome":"algo_novo"}`, unclear, unclear},
		{500, `{"nome":"erro_aplicacao"}`, unclear, unclear},
		{201, `{"idEnvio":"other","valor":"19.99","status":"NAO_REALIZADO"}`, unclear, unclear},
		{201, `{"idEnvio":"` + id + `","valor":"19.99","status":"AGENDADO"}`, unclear, unclear},
		{201, `{"idEnvio":"` + id + `","valor":"19,99","status":"NAO_REALIZADO"}`, provider.Unreadable, provider.Unreadable},
		{201, `{"idEnvio":"` + id + `","valor":"19.99","status":"NAO_REALIZADO"}`, provider.Found, provider.Found},
	} {
		adapter := answering(t, test.status, test.body)
		send, lookup := adapter.Send(t.Context(), withdrawal), adapter.Lookup(t.Context(), withdrawal)
		if send.Outcome != test.send || lookup.Outcome != test.lookup {
			t.Errorf("%d %s: send %d, lookup %d", test.status, test.body, send.Outcome, lookup.Outcome)
		}
	}
}

func TestPayoutRecord(t *testing.T) {
	at := time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
	for _, field := range []string{"e2eId", "endToEndId"} {
		got := answering(t, 200, `{"idEnvio":"`+id+`","`+field+`":"E1","valor":"5.00","status":"REALIZADO","chave":"shop@example.com",
			"horario":{"solicitacao":"2027-01-04T11:00:00Z","liquidacao":"2027-01-04T12:00:00Z"},"favorecido":{"chave":"other@example.com"},
			"devolucoes":[{"rtrId":"D1","valor":"2.00","horario":"2027-01-04T12:00:00Z"}]}`).Lookup(t.Context(), withdrawal)
		record := &provider.Record{Kind: payment.Withdrawal, State: provider.Paid, Amount: 500, PixKey: "other@example.com", EndToEndID: "E1", At: at}
		back := []provider.Movement{{EndToEndID: "D1", Direction: payment.In, Amount: 200, Original: "E1", At: at}}
		if !reflect.DeepEqual(got.Record, record) || !reflect.DeepEqual(got.Movements, back) {
			t.Errorf("got %+v, %+v", got.Record, got.Movements)
		}
	}
}

func TestOneFailedListDoesNotHideTheOther(t *testing.T) {
	adapter := mustNew(t, config(serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v2/pix" {
			w.WriteHeader(http.StatusInternalServerError)
		}
		fmt.Fprint(w, `{"parametros":{"paginacao":{"quantidadeDePaginas":1,"quantidadeTotalDeItens":1}},
			"pix":[{"endToEndId":"E1","valor":"1.00","status":"REALIZADO"}]}`)
	})))
	var rows []provider.Observation
	var failure error
	for page, err := range adapter.List(t.Context(), provider.Window{}) {
		rows, failure = append(rows, page...), err
	}
	if failure == nil || len(rows) != 1 || rows[0].Movements[0].Direction != payment.Out {
		t.Errorf("got %+v, %v", rows, failure)
	}
}

func TestBalance(t *testing.T) {
	for body, want := range map[string]pix.Amount{`{"saldo":"100.10"}`: 10010, `{"saldo":"-2.50"}`: -250, `{"saldo":"0.00"}`: 0} {
		if got, err := answering(t, 200, body).Balance(t.Context()); got != want || err != nil {
			t.Errorf("%s: got %d, %v", body, got, err)
		}
	}
	for _, body := range []string{`{}`, `{"saldo":"1,00"}`, `<html>`} {
		if got, err := answering(t, 200, body).Balance(t.Context()); err == nil {
			t.Errorf("%s was read as %d", body, got)
		}
	}
}

func TestRegistrationErrorHoldsNoSecret(t *testing.T) {
	adapter := mustNew(t, config(serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusBadRequest)
		_, _ = io.Copy(w, r.Body)
	})))
	err := adapter.RegisterWebhook(t.Context(), "https://shop.example/webhooks/main")
	if err == nil || strings.Contains(err.Error(), "sesame") || !strings.Contains(err.Error(), "main?hmac=[secret]") {
		t.Errorf("got %v", err)
	}
}

package efi_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
)

const (
	credit       = `{"endToEndId":"E1","txid":"` + id + `","chave":"` + ownKey + `","valor":"1.00","gnExtras":{"pagador":{"cnpj":"12ABC34501DE35"}}}`
	failedPayout = `{"endToEndId":"E2","chave":"` + ownKey + `","tipo":"SOLICITACAO","status":"NAO_REALIZADO","valor":"2.00",
		"horario":null,"gnExtras":{"idEnvio":"` + id + `","erro":{"codigo":"AC03"}}}`
	returnedPayout = `{"endToEndId":"E3","tipo":"SOLICITACAO","status":"REALIZADO","valor":"4.00","gnExtras":{"idEnvio":"123ABC"},
		"devolucoes":[{"id":"` + id + `","rtrId":"D1","valor":"2.00","status":"DEVOLVIDO"},{"rtrId":"D2","valor":"2.00","status":"EM_PROCESSAMENTO"}]}`
)

var withSecret = "/webhooks/main?hmac=" + url.QueryEscape(secret) + "&ignorar=/pix"

func message(items ...string) string { return `{"pix":[` + strings.Join(items, ",") + `]}` }

func callback(target string) *http.Request { return httptest.NewRequest(http.MethodPost, target, nil) }

func TestWebhookBySecret(t *testing.T) {
	settings := config("http://127.0.0.1:1")
	adapter := mustNew(t, settings)
	settings.WebhookSecret = ""
	unconfigured := mustNew(t, settings)
	query := "?hmac=" + url.QueryEscape(secret)
	for target, valid := range map[string]bool{
		withSecret: true, "/webhooks/main/pix" + query: true, "/webhooks/main" + query + "/pix": true,
		"/webhooks/main": false, "/?hmac=": false, "/?hmac=/pix": false, "/" + query + "x": false,
	} {
		if _, err := adapter.ReadWebhook(callback(target), []byte(message(credit))); valid != (err == nil) {
			t.Errorf("%s: %v", target, err)
		}
		if _, err := unconfigured.ReadWebhook(callback(target), []byte(message(credit))); !errors.Is(err, provider.ErrUnauthenticated) {
			t.Errorf("%s passed with nothing configured", target)
		}
	}
}

func TestWebhookTranslation(t *testing.T) {
	type observations = []provider.Observation
	credited := provider.Observation{Outcome: provider.Found, Key: key, Movements: []provider.Movement{
		{EndToEndID: "E1", Direction: payment.In, Amount: 100, Payer: "12ABC34501DE35", ChargeID: id},
	}}
	unreadable := provider.Observation{Outcome: provider.Unreadable, Key: key}
	edited := func(item, from, to string) string { return strings.Replace(item, from, to, 1) }
	adapter := mustNew(t, config("http://127.0.0.1:1"))
	for body, want := range map[string]observations{
		`{"evento":"teste_webhook","data_criacao":"2027-01-04T12:00:00.000Z"}`: nil,
		message():   nil,
		`{"rec":1}`: {{Outcome: provider.Unreadable}},
		`{"pix":[`:  {{Outcome: provider.Unreadable}},
		// bacen/pix-api#241
		message(credit, edited(credit, `"1.00"`, `{}`), credit): {credited, unreadable, credited},
		message(failedPayout): {{
			Outcome: provider.Found, Key: key, Code: "AC03",
			Record: &provider.Record{Kind: payment.Withdrawal, State: provider.Failed, Amount: 200, EndToEndID: "E2"},
		}},
		message(returnedPayout): {{Outcome: provider.Found, Movements: []provider.Movement{
			{EndToEndID: "E3", Direction: payment.Out, Amount: 400},
			{EndToEndID: "D1", Direction: payment.In, Amount: 200, Original: "E3"},
		}}},
		// Whatever may be a payout is never a credit.
		message(edited(credit, `"valor"`, `"tipo":"OUTRO","valor"`)):         {unreadable},
		message(edited(credit, `"valor"`, `"status":"REALIZADO","valor"`)):   {unreadable},
		message(edited(credit, `"pagador"`, `"idEnvio":"`+id+`","pagador"`)): {unreadable},
		message(edited(credit, `"valor"`, `"tipo":"SOLICITACAO","valor"`)):   {{Outcome: provider.Unreadable}},
	} {
		got, err := adapter.ReadWebhook(callback(withSecret), []byte(body))
		for i := range got {
			got[i].Detail = ""
		}
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", body, got, err)
		}
	}
}

func FuzzReadWebhook(f *testing.F) {
	for _, item := range []string{credit, failedPayout, returnedPayout} {
		f.Add([]byte(message(item)))
	}
	f.Add([]byte(message(`{"endToEndId":"E1","valor":"9.00","devolucoes":{"id":"` + id + `","rtrId":"D1","valor":"1.00","status":"DEVOLVIDO"}}`)))
	adapter, request := mustNew(f, config("http://127.0.0.1:1")), callback(withSecret)
	f.Fuzz(func(t *testing.T, body []byte) {
		observations, err := adapter.ReadWebhook(request, body)
		if err != nil {
			t.Fatal(err)
		}
		for _, seen := range observations {
			if (seen.Record != nil || seen.Movements != nil) && (!json.Valid(body) || seen.Outcome != provider.Found) {
				t.Fatalf("evidence from a malformed body: %+v", seen)
			}
			if seen.Record != nil && (seen.Key == uuid.Nil || seen.Record.Amount <= 0) {
				t.Fatalf("a bad record: %+v", seen)
			}
			for _, moved := range seen.Movements {
				_, err := pix.ParseEndToEndID(string(moved.EndToEndID))
				isCredit := moved.Direction == payment.In && moved.Original == ""
				if err != nil || moved.Amount <= 0 || moved.Amount > pix.MaxAmount || (isCredit && isPayout(seen.Detail)) {
					t.Fatalf("a bad movement: %+v", seen)
				}
			}
		}
	})
}

func isPayout(item string) bool {
	var head struct{ Tipo string }
	return json.Unmarshal([]byte(item), &head) == nil && head.Tipo != ""
}

package apipix_test

import (
	"fmt"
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
	"github.com/pixonce/pixonce/provider/apipix"
	"github.com/pixonce/pixonce/provider/wire"
)

const id = "7b0d1c523f0e4a559a530c6f1f1b7e21"

var (
	key    = uuid.MustParse(id)
	charge = provider.Order{Kind: payment.Deposit, Key: key, Amount: 100}
	refund = provider.Order{Kind: payment.Refund, Key: key, Amount: 100, Original: "E1"}
)

func serve(t *testing.T, handler http.HandlerFunc) *apipix.API {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client, err := wire.New(wire.Config{URL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return &apipix.API{Client: client, PixKey: "shop@example.com"}
}

func answering(t *testing.T, status int, body string) *apipix.API {
	return serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	})
}

func TestOutcomes(t *testing.T) {
	const unclear, unreadable = provider.Unclear, provider.Unreadable
	problem := func(name string) string { return `{"type":"https://pix.bcb.gov.br/api/v2/error/` + name + `"}` }
	for _, test := range []struct {
		order        provider.Order
		status       int
		body         string
		send, lookup provider.Outcome
	}{
		{charge, 400, problem("CobOperacaoInvalida"), provider.Refused, unclear},
		{refund, 400, problem("PixDevolucaoInvalida"), provider.Refused, unclear},
		{charge, 404, problem("CobNaoEncontrado"), unclear, provider.NoSuchKey},
		{refund, 404, problem("PixDevolucaoNaoEncontrada"), unclear, provider.NoSuchKey},
		{refund, 404, problem("PixNaoEncontrado"), provider.Refused, provider.NoSuchKey},
		{refund, 404, problem("NaoEncontrado"), unclear, unclear},
		{refund, 404, "404 page not found", unclear, unclear},
		{refund, 500, problem("PixNaoEncontrado"), unclear, unclear},
		{refund, 403, problem("AcessoNegado"), provider.Unavailable, provider.Unavailable},
		{refund, 429, "", provider.Unavailable, provider.Unavailable},
		{refund, 200, "<html>", unclear, unclear},
		{refund, 200, `{"id":"other","valor":"1.00","status":"NAO_REALIZADO"}`, unclear, unclear},
		{refund, 200, `{"id":"` + id + `","valor":"1.00","status":"EM_ANALISE"}`, unclear, unclear},
		{refund, 200, `{"id":"` + id + `","valor":"1,00","rtrId":"D1","status":"DEVOLVIDO"}`, unreadable, unreadable},
		{charge, 200, `{"txid":"` + id + `","valor":{"original":"1.00"},"status":"CONCLUIDA"}`, provider.Found, unclear}, // Nor is the list readable.
		{charge, 400, `{"type":"CobOperacaoInvalida","violacoes":[{"propriedade":"cob.chave"}]}`, provider.Unavailable, unclear},
		{charge, 200, `{"txid":"` + id + `","valor":{"original":"1.00"},"status":"ATIVA"}`, provider.Found, provider.Found},
	} {
		api := answering(t, test.status, test.body)
		send, lookup := api.Send(t.Context(), test.order), api.Lookup(t.Context(), test.order)
		if send.Outcome != test.send || lookup.Outcome != test.lookup {
			t.Errorf("%d %s: send %d, lookup %d", test.status, test.body, send.Outcome, lookup.Outcome)
		}
	}
}

// bacen/pix-api#248
func TestAmountsAreReadExactlyOrNotAtAll(t *testing.T) {
	for value, want := range map[string]pix.Amount{
		`"198"`: 19800, `"39.9"`: 3990, `"19.99"`: 1999,
		`"1,98"`: 0, `"1.005"`: 0, `"1e2"`: 0, `"-1.00"`: 0, `19.99`: 0, `null`: 0,
	} {
		item := `{"endToEndId":"E1","txid":"` + id + `","valor":` + value + `}`
		got := apipix.ReadPix([]byte(item))[0]
		if want == 0 && (got.Outcome != provider.Unreadable || got.Movements != nil || !strings.Contains(got.Detail, item)) ||
			want != 0 && got.Movements[0].Amount != want || got.Key != key {
			t.Errorf("%s: got %+v", value, got)
		}
	}
}

func TestAHeldPixIsNeitherMoneyNorUnreadable(t *testing.T) {
	const held = `{"endToEndId":"E1","txid":"` + id + `","valor":"0.00"}`
	if got := apipix.ReadPix([]byte(held)); got != nil {
		t.Errorf("alone: %+v", got)
	}
	api := answering(t, 200, `{"txid":"`+id+`","valor":{"original":"1.00"},"status":"CONCLUIDA","pix":[`+held+`],
		"parametros":{"paginacao":{"quantidadeTotalDeItens":1}}}`)
	if got := api.Lookup(t.Context(), provider.Order{Kind: payment.Deposit, Key: key}); got.Outcome != provider.Found || got.Movements != nil {
		t.Errorf("in its charge and in the list: %+v", got)
	}
}

// bacen/pix-api#354
func TestOnlySettledReturnsAreMovements(t *testing.T) {
	got := apipix.ReadPix([]byte(`{"endToEndId":"E1","valor":"100.00","devolucoes":[
		{"id":"a","rtrId":"D1","valor":"30.00","status":"DEVOLVIDO"},
		{"id":"b","rtrId":"D2","valor":"20.00","status":"NAO_REALIZADO"},
		{"id":"c","rtrId":"D3","valor":"10.00","status":"EM_PROCESSAMENTO"},
		{"id":"d","rtrId":"D4","valor":"10.00"},
		{"id":"` + id + `","rtrId":"D5","valor":"5.00","status":"DEVOLVIDO","natureza":"MED_FRAUDE"},
		{"id":"` + id + `","rtrId":"D6","valor":"1.00","status":"DEVOLVIDO","horario":{"liquidacao":"2027-01-04T12:00:00Z"}}]}`))
	for i := range got {
		got[i].Detail = ""
	}
	want := []provider.Observation{
		{Outcome: provider.Found, Movements: []provider.Movement{
			{EndToEndID: "E1", Direction: payment.In, Amount: 10000},
			{EndToEndID: "D1", Direction: payment.Out, Amount: 3000, Original: "E1"},
			{EndToEndID: "D5", Direction: payment.Out, Amount: 500, Original: "E1"},
		}},
		{Outcome: provider.Unreadable},
		{Outcome: provider.Found, Key: key, Record: &provider.Record{
			Kind: payment.Refund, State: provider.Paid, Amount: 100, EndToEndID: "D6", Original: "E1",
			At: time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC),
		}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyOurSpellingIsAKey(t *testing.T) {
	for text, want := range map[string]uuid.UUID{id: key, strings.ToUpper(id): uuid.Nil, key.String(): uuid.Nil, "": uuid.Nil} {
		if got := apipix.KeyOf(text); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestRefundIsFoundWithoutItsOriginal(t *testing.T) {
	list := func(total int, row string) string {
		return fmt.Sprintf(`{"parametros":{"paginacao":{"quantidadeDePaginas":1,"quantidadeTotalDeItens":%d}},"pix":[%s]}`, total, row)
	}
	row := `{"endToEndId":"E1","valor":"9.00","devolucoes":[{"id":"` + id + `","rtrId":"D1","valor":"1.00","status":"DEVOLVIDO"}]}`
	for body, want := range map[string]provider.Outcome{
		list(1, row): provider.Found,
		list(1, strings.Replace(row, id, "other", 1)):    provider.NoSuchKey,
		list(2, strings.Replace(row, id, "other", 1)):    provider.Unclear,
		list(1, strings.Replace(row, "9.00", "9,00", 1)): provider.Unreadable,
	} {
		got := answering(t, 200, body).Lookup(t.Context(), provider.Order{Kind: payment.Refund, Key: key, Since: time.Now()})
		if got.Outcome != want || (want == provider.Found && got.Record.Original != "E1") {
			t.Errorf("%s: got %+v", body, got)
		}
	}
}

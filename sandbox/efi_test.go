package sandbox_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pixonce/pixonce/sandbox"
	"github.com/pixonce/pixonce/sandbox/books"
)

const (
	efiPayoutBody = `{"valor":"4.00","pagador":{"chave":"shop@example.com"},"favorecido":{"chave":"seller@example.com"}}`
	efiChargeBody = `{"calendario":{},"valor":{"original":"9.00"},"chave":"shop@example.com"}`
	efiTxID       = "abcdefghijklmnopqrstuvwxyz"
	efiAllTime    = "?inicio=2000-01-01T00:00:00Z&fim=2200-01-01T00:00:00Z"
)

// efiClient speaks the raw wire, so that a mistake shared with the adapter cannot hide.
type efiClient struct {
	*sandbox.Sandbox
	t        *testing.T
	url      string
	token    string
	receiver string
	// webhooks has the URI and the body of each delivery.
	webhooks chan string
}

func newEfiClient(t *testing.T) *efiClient {
	provider, err := sandbox.New(sandbox.Options{Dialect: "efi"})
	if err != nil {
		t.Fatal(err)
	}
	c := &efiClient{Sandbox: provider, t: t, webhooks: make(chan string, 16)}
	server := httptest.NewServer(provider)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/hook" {
			http.NotFound(w, r)
			return
		}
		body, _ := io.ReadAll(r.Body)
		c.webhooks <- r.RequestURI + " " + string(body)
	}))
	t.Cleanup(func() { _ = provider.Close(); server.Close(); receiver.Close() })
	c.url, c.receiver = strings.Replace(server.URL, "//", "//sandbox:sandbox@", 1), receiver.URL
	var grant struct {
		Token string `json:"access_token"`
	}
	if err := json.Unmarshal([]byte(c.want("POST /oauth/token", `{"grant_type":"client_credentials"}`, 200)), &grant); err != nil {
		t.Fatal(err)
	}
	c.token = grant.Token
	return c
}

func (c *efiClient) want(call, body string, status int, parts ...string) string {
	c.t.Helper()
	method, path, _ := strings.Cut(call, " ")
	request, _ := http.NewRequest(method, c.url+path, strings.NewReader(body))
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		c.t.Fatal(err)
	}
	defer response.Body.Close()
	got, _ := io.ReadAll(response.Body)
	c.wantParts(fmt.Sprint(call, ": ", response.StatusCode, " ", string(got)), append(parts, fmt.Sprint(": ", status, " ")))
	return string(got)
}

func (c *efiClient) wantParts(text string, parts []string) {
	c.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			c.t.Errorf("no %s in %s", part, text)
		}
	}
}

// wantWebhook wants one delivery with these parts, or with no parts none. It first checks the step
// that should have caused it.
func (c *efiClient) wantWebhook(err error, parts ...string) {
	c.t.Helper()
	if err != nil || c.Flush(c.t.Context()) != nil || len(c.webhooks) != min(len(parts), 1) {
		c.t.Fatalf("%d webhooks, %v", len(c.webhooks), err)
	}
	if len(parts) > 0 {
		c.wantParts(<-c.webhooks, parts)
	}
}

func (c *efiClient) register() {
	c.want("PUT /v2/webhook/shop@example.com", `{"webhookUrl":"`+c.receiver+`/elsewhere"}`, 400, "webhook_invalido")
	c.want("PUT /v2/webhook/shop@example.com", `{"webhookUrl":"`+c.receiver+`/hook?ignorar="}`, 200)
	c.wantWebhook(nil, "/hook?ignorar= ", "teste_webhook")
}

func TestEfiPayouts(t *testing.T) {
	c := newEfiClient(t)
	c.register()
	c.want("GET /v2/gn/pix/enviados/id-envio/a", "", 404, "PixEnviadoNaoEncontrado")
	c.want("PUT /v3/gn/pix/a", efiPayoutBody, 201, `"e2eId":"E`, "EM_PROCESSAMENTO")
	c.wantWebhook(nil, "/hook?ignorar=/pix ", `"tipo":"SOLICITACAO"`, `"REALIZADO"`, `"gnExtras":{"idEnvio":"a"}`, `"chave":"shop@example.com"`)
	c.want("PUT /v3/gn/pix/a", strings.Replace(efiPayoutBody, "4.00", "5.00", 1), 409, "id_envio_duplicado")

	sent := c.Books().Movements(0)
	if len(sent) != 1 {
		t.Fatalf("the books have %v", sent)
	}
	first, err := c.Books().Return(sent[0].EndToEndID, 200)
	c.wantWebhook(err, string(first.EndToEndID), `"REALIZADO"`)
	second, err := c.Books().Return(sent[0].EndToEndID, 200)
	c.wantWebhook(err, string(first.EndToEndID), string(second.EndToEndID))
	c.want("GET /v2/gn/pix/enviados/"+string(sent[0].EndToEndID), "", 200, `"idEnvio":"a"`, string(second.EndToEndID))

	if err := c.SetFaults(sandbox.Plan{Next: []sandbox.Fault{sandbox.Failed, sandbox.Stuck, sandbox.Refused}}); err != nil {
		t.Fatal(err)
	}
	c.want("PUT /v3/gn/pix/b", efiPayoutBody, 201, "NAO_REALIZADO")
	c.wantWebhook(nil)
	c.want("PUT /v3/gn/pix/c", efiPayoutBody, 201, "EM_PROCESSAMENTO")
	_, err = c.Books().Fail(books.Payout, "c", "AC03")
	c.wantWebhook(err, `"horario":null`, `"codigo":"AC03"`)
	c.want("PUT /v3/gn/pix/d", efiPayoutBody, 422, "pagamento_negado")
	c.want("GET /v2/gn/pix/enviados"+efiAllTime+"&status=NAO_REALIZADO&paginacao.itensPorPagina=1&paginacao.paginaAtual=1", "",
		200, `"idEnvio":"c"`, `"quantidadeDePaginas":2`, `"quantidadeTotalDeItens":2`)
}

func TestEfiChargesAndRefunds(t *testing.T) {
	c := newEfiClient(t)
	c.register()
	c.want("GET /v2/cob/"+efiTxID, "", 400, "cobranca_nao_encontrada")
	c.want("PUT /v2/cob/"+efiTxID, efiChargeBody, 201, `"expiracao":86400`, `"pixCopiaECola":"0002`)
	c.want("PUT /v2/cob/"+efiTxID, efiChargeBody, 409, "txid_duplicado")
	_, err := c.Books().Expire(efiTxID)
	c.wantWebhook(err)
	c.want("GET /v2/cob/"+efiTxID, "", 200, "ATIVA")
	received, err := c.Books().PayCharge(efiTxID, books.Payment{})
	c.wantWebhook(err, efiTxID, `"valor":"9.00"`)

	refund := " /v2/pix/" + string(received.EndToEndID) + "/devolucao/r"
	c.want("GET"+refund, "", 400, "devolucao_nao_encontrada")
	c.want("PUT"+refund, `{"valor":"9.01"}`, 400, "valor_invalido")
	c.want("PUT"+refund, `{"valor":"3.00"}`, 201, "EM_PROCESSAMENTO")
	c.wantWebhook(nil, string(received.EndToEndID), "DEVOLVIDO")
	c.want("PUT"+refund, `{"valor":"3.00"}`, 409, "devolucao_id_duplicado")
	c.want("PUT /v2/pix/E1/devolucao/s", `{"valor":"3.00"}`, 400, "pix_nao_encontrado")

	loose, err := c.Books().ReceivePix(books.Payment{Amount: 1})
	c.wantWebhook(err)
	c.want("GET /v2/pix"+efiAllTime+"&txIdPresente=false", "", 200, string(loose.EndToEndID), `"quantidadeTotalDeItens":1`)
	c.want("GET /v2/pix/"+string(loose.EndToEndID)+"/devolucao/r", "", 400, "devolucao_nao_encontrada")
}

func TestEfiRefusesBadInput(t *testing.T) {
	c := newEfiClient(t)
	c.want("PUT /v3/gn/pix/7b0d1c52-3f0e-4a55-9a53-0c6f1f1b7e21", efiPayoutBody, 400, "json_invalido")
	for _, value := range []string{`4`, `"4"`, `"4,00"`, `"4.000"`} {
		c.want("PUT /v3/gn/pix/a", strings.Replace(efiPayoutBody, `"4.00"`, value, 1), 400, "json_invalido")
	}
	c.want("PUT /v3/gn/pix/a", strings.Replace(efiPayoutBody, "4.00", "0.00", 1), 400, "valor_invalido")
	c.want("PUT /v3/gn/pix/a", strings.Replace(efiPayoutBody, "seller@", "", 1), 404, "chave_favorecido_nao_encontrada")
	c.want("PUT /v2/cob/short", efiChargeBody, 400, "json_invalido")
	c.want("GET /v2/pix", "", 400, "inicio")
	c.want("GET /v2/pix"+efiAllTime+"&paginacao.itensPorPagina=1001", "", 400, "1000")
	c.token = "stale"
	c.want("GET /v2/gn/saldo", "", 401)
	if moved := c.Books().Movements(0); len(moved) != 0 {
		t.Errorf("the books have %v", moved)
	}
}

package sandbox

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/pixonce/pixonce/sandbox/books"
)

// efi speaks Efí's wire: Banco Central's API Pix under /v2, with Efí's own errors, and its payouts.
// It asks for no client certificate, and presents none with its webhooks.
type efi struct{ *Sandbox }

func newEfi(s *Sandbox) dialect { return efi{s} }

func (e efi) routes() []route {
	return []route{
		{"POST /oauth/token", public, e.token},
		{"PUT /v2/webhook/{chave}", setup, e.register},
		{"PUT /v3/gn/pix/{key}", write, e.sendPayout},
		{"PUT /v2/gn/pix/{key}", write, e.sendPayout},
		{"PUT /v2/cob/{key}", write, e.createCharge},
		{"PUT /v2/pix/{e2eId}/devolucao/{key}", write, e.sendRefund},
		{"GET /v2/gn/pix/enviados/id-envio/{key}", read, e.getPayout},
		{"GET /v2/gn/pix/enviados/{e2eId}", read, e.getPayoutByPix},
		{"GET /v2/gn/pix/enviados", read, e.listPayouts},
		{"GET /v2/cob/{key}", read, e.getCharge},
		{"GET /v2/pix/{e2eId}/devolucao/{key}", read, e.getRefund},
		{"GET /v2/pix/{e2eId}", read, e.getPix},
		{"GET /v2/pix", read, e.listPix},
		{"GET /v2/gn/saldo", read, e.balance},
		{"GET /v2/gn/saldo/{$}", read, e.balance},
	}
}

func (e efi) authorized(r *http.Request) bool { return e.tokens.valid(r) }

func efiError(status int, name, message string) reply {
	return reply{status, map[string]string{"nome": name, "mensagem": message}}
}

func efiMalformed(message string) reply {
	return efiError(http.StatusBadRequest, "json_invalido", message)
}

func (efi) refusal(status int) reply {
	switch status {
	case http.StatusUnauthorized:
		return reply{status, map[string]string{
			"error": "invalid_token", "error_description": "the credentials or the token are missing, wrong or expired",
		}}
	case http.StatusTooManyRequests:
		return efiError(status, "limite_excedido", "too many requests") // Efí publishes no name for its general limit.
	default:
		return efiError(status, "json_invalido", http.StatusText(status))
	}
}

func (e efi) token(c *call) reply {
	if id, secret, _ := c.BasicAuth(); !e.isClient(id, secret) {
		return e.refusal(http.StatusUnauthorized)
	}
	var body struct {
		GrantType string `json:"grant_type"`
	}
	if json.Unmarshal(c.body, &body) != nil || body.GrantType != "client_credentials" {
		return efiMalformed(`send {"grant_type": "client_credentials"} as JSON`)
	}
	return reply{http.StatusOK, map[string]any{
		"access_token": e.tokens.issue(), "token_type": "Bearer", "expires_in": int(tokenLife.Seconds()),
		"scope": "cob.read cob.write pix.read pix.write pix.send gn.pix.send.read gn.balance.read webhook.write",
	}}
}

// register probes the URL first, and with no "/pix" after it, as Efí does.
func (e efi) register(c *call) reply {
	var body struct {
		URL string `json:"webhookUrl"`
	}
	if err := json.Unmarshal(c.body, &body); err != nil {
		return efiMalformed(err.Error())
	}
	probe := message{body: jsonBody(map[string]string{"evento": "teste_webhook", "data_criacao": wireTime(time.Now())})}
	if e.webhooks.post(target{url: body.URL}, probe)/100 != 2 {
		return efiError(http.StatusBadRequest, "webhook_invalido",
			"webhookUrl gave no 2xx to a test notification, which the sandbox sends with no client certificate")
	}
	if err := e.registerWebhook(body.URL, http.Header{}); err != nil {
		return efiError(http.StatusBadRequest, "webhook_invalido", err.Error())
	}
	return reply{http.StatusOK, map[string]string{"webhookUrl": body.URL}}
}

func (e efi) balance(*call) reply {
	return reply{http.StatusOK, map[string]string{"saldo": e.shownBalance(e.books.Available()).Decimal()}}
}

// announce sends the whole Pix again for each of its returns. Efí keeps quiet about a Pix with no
// txid, a payout with no idEnvio, an unpaid charge, and a payout that failed in its own reply.
func (e efi) announce(n books.Notice) []message {
	about := n.Movement
	if about.Original != "" {
		about, _ = e.books.Movement(about.Original)
	} else if n.Record.Kind == books.Refund {
		about, _ = e.books.Movement(n.Record.Original)
	}
	var item any
	switch {
	case about.Type == books.PixReceived && about.Key != "":
		item = e.pixReceived(about)
	case about.Type == books.PixSent && about.Key != "":
		record, _ := e.books.Record(about.RecordID)
		item = e.payoutNotice(record)
	case n.Record.Kind == books.Payout && n.Record.State == books.Failed && n.Record.ClosedAt.After(n.Record.CreatedAt):
		item = e.payoutNotice(n.Record)
	default:
		return nil
	}
	return []message{{suffix: "/pix", body: jsonBody(map[string][]any{"pix": {item}})}}
}

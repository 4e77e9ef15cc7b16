package efi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/apipix"
	"github.com/pixonce/pixonce/provider/wire"
)

// secretParameter is Efí's name for it, though it is no HMAC.
const secretParameter = "hmac"

// ReadWebhook implements provider.WebhookReader.
func (a *Adapter) ReadWebhook(request *http.Request, body []byte) ([]provider.Observation, error) {
	if !a.authentic(request) {
		return nil, provider.ErrUnauthenticated
	}
	if isProbe(body) {
		return nil, nil
	}
	return apipix.ReadCallback(body, a.readItem), nil
}

func (a *Adapter) authentic(request *http.Request) bool {
	if a.webhookCA != nil && (request.TLS == nil || !apipix.SignedBy(request.TLS.PeerCertificates, a.webhookCA)) {
		return false
	}
	if a.webhookSecret == "" {
		return a.webhookCA != nil
	}
	// Efí appends "/pix" to the whole URL, so to the secret if that was registered last.
	given := request.URL.Query().Get(secretParameter)
	return wire.SecretMatches(given, a.webhookSecret) || wire.SecretMatches(strings.TrimSuffix(given, "/pix"), a.webhookSecret)
}

func isProbe(body []byte) bool {
	var message struct {
		Event string          `json:"evento"`
		Items json.RawMessage `json:"pix"`
	}
	return len(body) == 0 || (json.Unmarshal(body, &message) == nil && message.Event == "teste_webhook" && message.Items == nil)
}

// readItem tells money going out from money coming in: both come in one list, in much the same shape.
func (a *Adapter) readItem(item []byte) []provider.Observation {
	var head struct {
		Type   string `json:"tipo"`
		Status string `json:"status"`
		TxID   string `json:"txid"`
		SendID string `json:"idEnvio"`
		PixKey string `json:"chave"`
		Extras extras `json:"gnExtras"`
	}
	err := json.Unmarshal(item, &head)
	sendID := cmp.Or(head.SendID, head.Extras.SendID)
	isPayout := head.Type == "SOLICITACAO" || sendID != ""
	if err == nil && !isPayout && (head.Type != "" || head.Status != "") {
		err = errors.New("the item is neither a Pix received nor a payout")
	}
	if err != nil {
		return []provider.Observation{wire.Unreadable(apipix.KeyOf(cmp.Or(sendID, head.TxID)), item, err)}
	}
	var observations []provider.Observation
	if isPayout {
		observations = readPayoutItem(item)
	} else if observations = apipix.ReadPix(item); len(observations) > 0 && observations[0].Outcome == provider.Found {
		observations[0].Movements[0].Payer = wire.Payer(cmp.Or(head.Extras.Payer.CPF, head.Extras.Payer.CNPJ))
	}
	// Efí shows every customer the same certificate, and any of them can register our URL and pay a
	// charge of their own under our txid. Without our secret, only our key ties an item to us.
	namesOurKey := wire.Payee(head.PixKey) == a.api.PixKey
	if a.webhookSecret == "" && !namesOurKey {
		return asHearsay(observations)
	}
	for i := range observations {
		observations[i].Proven = a.certificateProves && namesOurKey
	}
	return observations
}

// asHearsay keeps of each finding only its key, to be looked up.
func asHearsay(observations []provider.Observation) []provider.Observation {
	var kept []provider.Observation
	for _, heard := range observations {
		switch {
		case heard.Outcome != provider.Found:
			kept = append(kept, heard)
		case heard.Key != uuid.Nil:
			kept = append(kept, provider.Observation{Outcome: provider.Mentioned, Key: heard.Key, Detail: heard.Detail})
		}
	}
	return kept
}

// RegisterWebhook implements provider.WebhookRegistrar. Efí probes the URL before it answers, so the
// gateway must be running.
func (a *Adapter) RegisterWebhook(ctx context.Context, address string) error {
	if a.webhookCA == nil && a.webhookSecret == "" {
		return errors.New("registering a webhook needs webhook_ca or webhook_secret")
	}
	separator := "?"
	if strings.Contains(address, "?") {
		separator = "&"
	}
	address += separator
	if a.webhookSecret != "" {
		address += secretParameter + "=" + url.QueryEscape(a.webhookSecret) + "&"
	}
	header := http.Header{}
	if a.webhookCA == nil {
		header.Set("X-Skip-Mtls-Checking", "true")
	}
	// The last parameter absorbs the "/pix" that Efí appends.
	return a.api.RegisterWebhook(ctx, address+"ignorar=", header)
}

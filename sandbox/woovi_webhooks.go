package sandbox

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/pixonce/pixonce/sandbox/books"
)

// wooviSigningKey is shared by every sandbox in the process, as Woovi's is by every merchant.
var wooviSigningKey = sync.OnceValue(func() *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 1024) //nolint:gosec // Woovi's own size; it guards no money.
	if err != nil {
		panic(err)
	}
	return key
})

func wooviPublicKeys(*call) reply {
	der, _ := x509.MarshalPKIXPublicKey(&wooviSigningKey().PublicKey) // An RSA key always encodes.
	id := sha256.Sum256(der)
	return reply{http.StatusOK, wooviObject{"public_keys": []wooviObject{{
		"key_identifier": hex.EncodeToString(id[:]), "is_current": true,
		"key": string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})),
	}}}}
}

func newWooviMessage(content wooviObject, authorization string) message {
	body := jsonBody(content)
	digest := sha256.Sum256(body)
	signature, _ := rsa.SignPKCS1v15(nil, wooviSigningKey(), crypto.SHA256, digest[:]) // The digest fits the key.
	return message{body: body, header: http.Header{
		"Authorization": {authorization}, "X-Openpix-Authorization": {authorization},
		"X-Webhook-Signature": {base64.StdEncoding.EncodeToString(signature)},
	}}
}

// wooviSubscription asks for one event. The sandbox has one receiver, so only those to the URL that
// was registered last are served.
type wooviSubscription struct {
	ID            string `json:"id"`
	Name          string `json:"name"`
	Event         string `json:"event"`
	URL           string `json:"url"`
	Authorization string `json:"authorization"`
	IsActive      bool   `json:"isActive"`
}

func (w *woovi) subscribe(c *call) reply {
	var body struct{ Webhook wooviSubscription }
	if err := json.Unmarshal(c.body, &body); err != nil {
		return wooviError(err.Error())
	}
	added := body.Webhook
	if added.Event == "" {
		return wooviError("webhook.event is required")
	}
	if err := w.registerWebhook(added.URL, http.Header{}); err != nil {
		return wooviError(err.Error())
	}
	w.mu.Lock()
	w.lastSubscription++
	added.ID = wooviID(w.lastSubscription)
	w.subscriptions = append(w.subscriptions, added)
	w.mu.Unlock()
	probe := wooviObject{"data_criacao": wireTime(time.Now()), "evento": "teste_webhook", "event": added.Event}
	w.webhooks.post(target{url: added.URL}, newWooviMessage(probe, added.Authorization))
	return reply{http.StatusOK, wooviObject{"webhook": added}}
}

func (w *woovi) listSubscriptions(c *call) reply {
	query, err := readWooviQuery(c)
	if err != nil {
		return wooviError(err.Error())
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	rows := []any{}
	for _, held := range w.subscriptions {
		if wanted := c.URL.Query().Get("url"); wanted == "" || wanted == held.URL {
			rows = append(rows, held)
		}
	}
	return wooviPage(query, len(rows), "webhooks", pageOf(rows, query))
}

func (w *woovi) unsubscribe(c *call) reply {
	w.mu.Lock()
	defer w.mu.Unlock()
	at := slices.IndexFunc(w.subscriptions, func(s wooviSubscription) bool { return s.ID == c.PathValue("id") })
	if at < 0 {
		return wooviError("Webhook not found")
	}
	w.subscriptions = slices.Delete(w.subscriptions, at, at+1)
	return reply{http.StatusOK, wooviObject{"status": "OK"}}
}

// announce sends each event to its subscriptions. A receiver that was set by option instead hears
// every event, with its URL's password as the authorization.
func (w *woovi) announce(n books.Notice) (messages []message) {
	receiver := http.Request{Header: w.webhooks.target.header} // The courier, which calls us, holds its lock.
	_, password, byOption := receiver.BasicAuth()
	w.mu.Lock()
	defer w.mu.Unlock()
	account := wooviObject{"accountId": w.options.ClientID}
	if w.has(TestAccount) {
		account["environment"] = "TESTING"
	}
	for _, event := range w.events(n) {
		event["account"] = account
		if byOption {
			messages = append(messages, newWooviMessage(event, password))
			continue
		}
		for _, held := range w.subscriptions {
			if held.IsActive && held.Event == event["event"] && held.URL == w.subscriptions[len(w.subscriptions)-1].URL {
				messages = append(messages, newWooviMessage(event, held.Authorization))
			}
		}
	}
	return messages
}

func (w *woovi) events(n books.Notice) []wooviObject {
	record, moved := n.Record, n.Movement
	switch {
	case moved.Type == books.PixReceived:
		line, charge := w.transaction(moved), w.charge(record)
		events := []wooviObject{{"event": "OPENPIX:TRANSACTION_RECEIVED", "charge": charge, "pixQrCode": nil, "pix": line}}
		if charge != nil { // One Pix, told twice.
			events = append(events, wooviObject{"event": "OPENPIX:CHARGE_COMPLETED", "charge": charge, "pix": line})
		}
		return events
	case moved.Type == books.ReturnSent:
		return w.returnEvent("PIX_TRANSACTION_REFUND_SENT_CONFIRMED", moved, "CONFIRMED")
	case moved.Type == books.ReturnReceived:
		return w.returnEvent("PIX_TRANSACTION_REFUND_RECEIVED_CONFIRMED", moved, "CONFIRMED")
	case record.Kind == books.Refund:
		tried := books.Movement{
			Type: books.ReturnSent, Direction: books.Out, Amount: record.Amount,
			EndToEndID: record.EndToEndID, Original: record.Original, At: record.ClosedAt,
		}
		return w.returnEvent("PIX_TRANSACTION_REFUND_SENT_REJECTED", tried, "REJECTED")
	case record.Kind == books.Charge:
		return []wooviObject{{"event": "OPENPIX:CHARGE_EXPIRED", "charge": w.charge(record)}}
	}
	payout := newWooviPayout(record)
	event := wooviObject{"event": "OPENPIX:MOVEMENT_CONFIRMED", "payment": payout.Payment, "transaction": payout.Transaction}
	if record.State == books.Failed {
		event["event"] = "OPENPIX:MOVEMENT_FAILED"
		event["error"] = wooviObject{"code": "PIX_OUT_NOT_AUTHORIZED", "description": payout.Transaction.RejectedReason}
	}
	return []wooviObject{event}
}

// returnEvent names the return and its original, and not the refund that asked for it.
func (w *woovi) returnEvent(name string, moved books.Movement, status string) []wooviObject {
	original, _ := w.books.Movement(moved.Original)
	line := w.transaction(moved)
	line.Status = status
	return []wooviObject{{"event": name, "refundTransaction": line, "originalTransaction": w.transaction(original)}}
}

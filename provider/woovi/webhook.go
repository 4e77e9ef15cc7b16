package woovi

import (
	"cmp"
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"net/http"
	"strings"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/wire"
)

// publishedKey is the key with which Woovi signs the webhooks of all its merchants.
const publishedKey = `-----BEGIN PUBLIC KEY-----
MIGfMA0GCSqGSIb3DQEBAQUAA4GNADCBiQKBgQC/+NtIkjzevvqD+I3MMv3bLXDt
pvxBjY4BsRrSdca3rtAwMcRYYvxSnd7jagVLpctMiOxQO8ieUCKLSWHpsMAjO/zZ
WMKbqoG8MNpi/u3fp6zz0mcHCOSqYsPUUG19buW8bis5ZZ2IZgBObWSpTvJ0cnj6
HKBAA82Jln+lGwS1MwIDAQAB
-----END PUBLIC KEY-----`

func parseSigningKey(text string) (*rsa.PublicKey, error) {
	if block, _ := pem.Decode([]byte(strings.TrimSpace(text))); block != nil {
		parsed, _ := x509.ParsePKIXPublicKey(block.Bytes)
		if key, ok := parsed.(*rsa.PublicKey); ok {
			return key, nil
		}
	}
	return nil, errors.New("webhook_public_key must be the text of an RSA key, starting with -----BEGIN PUBLIC KEY-----")
}

// The events that we subscribe to. One Pix for a charge also has events of its own, which we read too.
const (
	eventPixReceived    = "OPENPIX:TRANSACTION_RECEIVED"
	eventChargeExpired  = "OPENPIX:CHARGE_EXPIRED"
	eventPayoutPaid     = "OPENPIX:MOVEMENT_CONFIRMED"
	eventPayoutFailed   = "OPENPIX:MOVEMENT_FAILED"
	eventReturnSent     = "PIX_TRANSACTION_REFUND_SENT_CONFIRMED"
	eventReturnReceived = "PIX_TRANSACTION_REFUND_RECEIVED_CONFIRMED"
)

// message is any webhook's body. The event says which parts it has.
type message struct {
	Event string `json:"event"`
	payout
	Charge   charge      `json:"charge"`
	Pix      transaction `json:"pix"`
	Return   transaction `json:"refundTransaction"`
	Original transaction `json:"originalTransaction"`
	Account  struct {
		ID        string `json:"id"`
		AccountID string `json:"accountId"`
		// Environment is TESTING or PRODUCTION.
		Environment string `json:"environment"`
	} `json:"account"`
	// ProbedAt is in the test that Woovi sends when a webhook is registered.
	ProbedAt string `json:"data_criacao"`
}

func (m message) key() uuid.UUID { return cmp.Or(m.payout.key(), m.Charge.key(), m.Pix.key()) }

// ReadWebhook implements provider.WebhookReader. Any merchant can have Woovi sign a message and send
// it here, so only our own secret makes a message evidence.
func (a *Adapter) ReadWebhook(request *http.Request, body []byte) ([]provider.Observation, error) {
	ours := wire.SecretMatches(request.Header.Get("Authorization"), a.config.WebhookSecret) ||
		wire.SecretMatches(request.Header.Get("X-Openpix-Authorization"), a.config.WebhookSecret)
	if !ours && (a.config.WebhookSecret != "" || !a.signed(request, body)) {
		return nil, provider.ErrUnauthenticated
	}
	if len(body) == 0 {
		return nil, nil
	}
	m, err := decode[message](body)
	account := cmp.Or(m.Account.AccountID, m.Account.ID)
	// A company's webhook may also hear of its other accounts, its test account among them.
	if !ours || (account != "" && account != a.config.AccountID) {
		return m.mention(), nil
	}
	if err == nil && account != "" && a.isTestMessage(m) {
		err = errTestAccount
	}
	if err != nil {
		return []provider.Observation{wire.Unreadable(m.key(), body, err)}, nil
	}
	found, err := m.observe()
	// A message that names no account may be about any of the company's.
	if found.Outcome == provider.Mentioned || (err == nil && account == "") {
		return m.mention(), nil
	}
	found.Detail = wire.Text(string(body))
	found.Proven = a.signed(request, body)
	return report(found, err, m.key(), body), nil
}

func (a *Adapter) signed(request *http.Request, body []byte) bool {
	signature, err := base64.StdEncoding.DecodeString(request.Header.Get("X-Webhook-Signature"))
	digest := sha256.Sum256(body)
	return err == nil && rsa.VerifyPKCS1v15(a.signingKey, crypto.SHA256, digest[:], signature) == nil
}

func (m message) mention() []provider.Observation {
	if m.key() == uuid.Nil {
		return nil
	}
	return []provider.Observation{{Outcome: provider.Mentioned, Key: m.key()}}
}

var mentioned = provider.Observation{Outcome: provider.Mentioned}

func (m message) observe() (provider.Observation, error) {
	if m.ProbedAt != "" && m.key() == uuid.Nil && m.Pix == (transaction{}) && m.Return == (transaction{}) {
		return mentioned, nil
	}
	switch event := strings.Replace(m.Event, "woovi:", "OPENPIX:", 1); event {
	case eventPayoutPaid:
		return expect(m.payout, provider.Paid)
	case eventPayoutFailed:
		return expect(m.payout, provider.Failed)
	case eventChargeExpired:
		return expect(m.Charge, provider.Expired)
	case eventPixReceived, "OPENPIX:CHARGE_COMPLETED", "OPENPIX:CHARGE_COMPLETED_NOT_SAME_CUSTOMER_PAYER":
		return m.observePix()
	case eventReturnSent:
		return m.observeReturn(payment.Out)
	case eventReturnReceived:
		return m.observeReturn(payment.In)
	case "OPENPIX:CHARGE_CREATED", "OPENPIX:MOVEMENT_REMOVED", "OPENPIX:TRANSACTION_REFUND_RECEIVED",
		"PIX_TRANSACTION_REFUND_SENT_REJECTED", "PIX_TRANSACTION_REFUND_RECEIVED_REJECTED",
		"OPENPIX:DISPUTE_CREATED", "OPENPIX:DISPUTE_ACCEPTED", "OPENPIX:DISPUTE_REJECTED", "OPENPIX:DISPUTE_CANCELED":
		// These move no money, or tell of a return that another event and the list tell better.
		return mentioned, nil
	}
	return provider.Observation{}, errors.New("the event is unknown")
}

// expect reads an entry whose event claims a state. If the two disagree, a lookup decides.
func expect(held entry, state provider.State) (provider.Observation, error) {
	found, err := held.observe()
	if err == nil && found.Record.State != state {
		return mentioned, nil
	}
	return found, err
}

func (m message) observePix() (provider.Observation, error) {
	line := m.Pix
	if line.Type == typeRefund || line.Type == typeWithdraw || line.direction() == payment.Out {
		return provider.Observation{}, errors.New("the transaction is not a Pix received")
	}
	line.Type = typePayment // It may be absent, or name the kind of QR code.
	line.Charge.CorrelationID = cmp.Or(m.Charge.CorrelationID, line.Charge.CorrelationID)
	return line.observe(payment.In, "")
}

func (m message) observeReturn(direction payment.Direction) (provider.Observation, error) {
	if m.Return.direction() == direction.Opposite() {
		return provider.Observation{}, errors.New("the event and the parties disagree on which way the return went")
	}
	if m.Return.Type != typeRefund || m.Original.EndToEndID == "" {
		return provider.Observation{}, errors.New("the return or its original is missing")
	}
	return m.Return.observe(direction, m.Original.EndToEndID)
}

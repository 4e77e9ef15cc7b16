package sandbox

import (
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox/books"
)

// woovi speaks Woovi's wire. The client secret is the AppID, and the client id is the account's id.
// The texts of errors that Woovi does not publish are made up: see docs/woovi.md.
type woovi struct {
	*Sandbox

	mu               sync.Mutex
	subscriptions    []wooviSubscription
	lastSubscription int
}

func newWoovi(s *Sandbox) dialect { return &woovi{Sandbox: s} }

func (w *woovi) routes() []route {
	return []route{
		{"POST /api/v1/payment", write, w.createPayment},
		{"POST /api/v1/payment/approve", write, w.approvePayment},
		{"POST /api/v1/charge", write, w.createCharge},
		{"POST /api/v1/refund", write, w.createRefund},
		{"POST /api/v1/charge/{key}/refund", write, w.createRefund},

		{"GET /api/v1/payment/{key}", read, w.get(books.Payout, func(r books.Record) any { return newWooviPayout(r) })},
		{"GET /api/v1/charge/{key}", read, w.get(books.Charge, func(r books.Record) any { return wooviObject{"charge": w.charge(r)} })},
		{"GET /api/v1/refund/{key}", read, w.get(books.Refund, func(r books.Record) any { return wooviObject{"pixTransactionRefund": newWooviRefund(r)} })},
		{"GET /api/v1/charge/{key}/refund", read, w.get(books.Charge, w.chargeRefunds)},
		{"GET /api/v1/payment", read, w.list(books.Payout, "payments", func(r books.Record) any { return newWooviPayout(r) })},
		{"GET /api/v1/charge", read, w.list(books.Charge, "charges", func(r books.Record) any { return w.charge(r) })},
		{"GET /api/v1/refund", read, w.list(books.Refund, "refunds", func(r books.Record) any { return newWooviRefund(r) })},
		{"GET /api/v1/transaction", read, w.listTransactions},
		{"GET /api/v1/transaction/{id}", read, w.getTransaction},
		{"GET /api/v1/account", read, w.getAccount},
		{"GET /api/v1/account/{$}", read, w.getAccount},
		{"GET /api/v1/account/{id}", read, w.getAccount},

		{"POST /api/v1/webhook", setup, w.subscribe},
		{"GET /api/v1/webhook", setup, w.listSubscriptions},
		{"DELETE /api/v1/webhook/{id}", setup, w.unsubscribe},
		{"GET /api/v1/webhook/public-keys", public, wooviPublicKeys},
	}
}

func (w *woovi) authorized(r *http.Request) bool {
	return subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte(w.options.ClientSecret)) == 1
}

func (*woovi) refusal(status int) reply {
	switch status {
	case http.StatusUnauthorized:
		return reply{status, wooviObject{"data": nil, "errors": []wooviObject{{"message": "appID inválido"}}}}
	case http.StatusTooManyRequests:
		return reply{status, wooviObject{"error": "Too many requests", "errorCode": "TOO_MANY_REQUESTS"}}
	default:
		return reply{status, wooviObject{"error": http.StatusText(status)}}
	}
}

// wooviError is Woovi's answer to nearly everything: 400 and a sentence.
func wooviError(text string) reply { return reply{http.StatusBadRequest, wooviObject{"error": text}} }

func wooviCodedError(status int, code, text string) reply {
	return reply{status, wooviObject{"error": text, "errorCode": code}}
}

var (
	wooviDuplicate = map[books.Kind]string{
		books.Payout: "Já existe um pagamento com o correlationID fornecido",
		books.Charge: "Já existe uma cobrança com o correlationID fornecido",
		books.Refund: "Já existe um reembolso com o correlationID fornecido",
	}
	wooviNotFound = map[books.Kind]string{
		books.Payout: "Pagamento não encontrado", books.Charge: "Cobrança não encontrada", books.Refund: "Reembolso não encontrado",
	}
	wooviKeyTypes = map[string]pix.KeyType{
		"CPF": pix.KeyCPF, "CNPJ": pix.KeyCNPJ, "EMAIL": pix.KeyEmail, "PHONE": pix.KeyPhone, "RANDOM": pix.KeyEVP,
	}
	wooviNoSuchPixKey = wooviCodedError(http.StatusNotFound, "PIX_KEY_INFO_NOT_FOUND", "Chave Pix não encontrada")
	// wooviBadKeys has the keys that force an error in Woovi's own sandbox, and ours.
	wooviBadKeys = map[string]reply{
		DeadPixKey:                    wooviNoSuchPixKey,
		"pix-key-not-found@woovi.com": {http.StatusBadRequest, wooviNoSuchPixKey.body},
		"bank-error@woovi.com":        wooviCodedError(http.StatusBadRequest, "PIX_KEY_INFO_ERROR", "Não foi possível consultar a chave Pix"),
	}
	wooviTransferLimit = wooviCodedError(http.StatusBadRequest, "REACH_TRANSFER_LIMIT", "Limite de transferência atingido")
)

// wooviResult answers a write with the body, or with the books' refusal.
func wooviResult(kind books.Kind, body any, err error) reply {
	switch {
	case err == nil:
		return reply{http.StatusOK, body}
	case errors.Is(err, books.ErrDuplicate):
		return wooviError(wooviDuplicate[kind])
	case errors.Is(err, books.ErrNoBalance):
		return wooviError("Você não possui saldo o suficiente para realizar esse pagamento")
	case errors.Is(err, books.ErrInvalid) && errors.Is(err, books.ErrNotFound):
		return wooviError("Transaction not found")
	case errors.Is(err, books.ErrInvalid):
		return wooviError("Valor inválido: " + err.Error())
	case errors.Is(err, books.ErrWrongState):
		return wooviError(err.Error())
	case errors.Is(err, books.ErrNotFound):
		return wooviError(wooviNotFound[kind])
	}
	return reply{http.StatusInternalServerError, wooviObject{"error": err.Error()}}
}

// wooviWrite is the body of any write.
type wooviWrite struct {
	CorrelationID string `json:"correlationID"`
	Value         int64  `json:"value"`
	Comment       string `json:"comment"`

	Type                 string `json:"type"`
	DestinationAlias     string `json:"destinationAlias"`
	DestinationAliasType string `json:"destinationAliasType"`
	AutoApprove          bool   `json:"autoApprove"`

	ExpiresIn       int32 `json:"expiresIn"`
	EnsureSameTaxID bool  `json:"ensureSameTaxID"`
	Customer        struct {
		Name  string `json:"name"`
		TaxID string `json:"taxID"`
	} `json:"customer"`

	TransactionEndToEndID string `json:"transactionEndToEndId"`
}

// isWooviEmoji follows integrators' reports: Woovi counts typographic punctuation as emoji, and accents not.
func isWooviEmoji(r rune) bool {
	return r == '©' || r == '®' || (r >= 0x2000 && r <= 0x33ff) || (r >= 0xfe00 && r <= 0xfe0f) || r >= 0x1f000
}

func readWooviWrite(c *call, kind books.Kind) (body wooviWrite, order books.Order, err error) {
	switch err = json.Unmarshal(c.body, &body); {
	case err != nil:
	case body.CorrelationID == "":
		err = errors.New("correlationID is required")
	case utf8.RuneCountInString(body.Comment) > 140:
		err = errors.New("comment must have at most 140 characters")
	case strings.ContainsFunc(body.Comment, isWooviEmoji):
		err = errors.New("Emoji não é permitido no comentário") //nolint:staticcheck // Woovi's own sentence.
	}
	return body, books.Order{Kind: kind, Key: body.CorrelationID, Amount: pix.Amount(body.Value), Description: body.Comment}, err
}

func (w *woovi) createPayment(c *call) reply {
	body, order, err := readWooviWrite(c, books.Payout)
	if err != nil {
		return wooviError(err.Error())
	}
	keyType, known := wooviKeyTypes[body.DestinationAliasType]
	if !known || (body.Type != "" && body.Type != "PIX_KEY") {
		return wooviError("the sandbox takes type PIX_KEY, with destinationAliasType CPF, CNPJ, EMAIL, PHONE or RANDOM")
	}
	key, err := pix.ParseKey(body.DestinationAlias, keyType)
	if err != nil {
		return wooviCodedError(http.StatusBadRequest, "INVALID_PIX_KEY", err.Error())
	}
	switch refusal, bad := wooviBadKeys[key.Value]; {
	case w.has(KeyDirectoryDown):
		return wooviError("Error verifying pix key")
	case w.has(KeyLookupLimit):
		return wooviCodedError(http.StatusBadRequest, "ALIAS_LIMIT_ERROR", "Limite de consultas chave pix excedido")
	case bad:
		return refusal
	case w.has(TransferLimit) && body.AutoApprove:
		return wooviTransferLimit
	}
	order.PixKey, order.Extra = key.Value, body.DestinationAliasType
	place := c.place
	if !body.AutoApprove {
		place = c.draft
		if w.faults.nextIsForApproval() {
			c.fault = "" // Not None, at which a write would draw.
		}
	}
	record, err := place(order)
	return wooviResult(books.Payout, newWooviPayout(record), err)
}

func (w *woovi) approvePayment(c *call) reply {
	_, order, err := readWooviWrite(c, books.Payout)
	if err != nil {
		return wooviError(err.Error())
	}
	if w.has(TransferLimit) {
		return wooviTransferLimit
	}
	record, err := c.approve(books.Payout, order.Key)
	return wooviResult(books.Payout, newWooviPayout(record), err)
}

func (w *woovi) createCharge(c *call) reply {
	body, order, err := readWooviWrite(c, books.Charge)
	if err != nil {
		return wooviError(err.Error())
	}
	if order.ExpiresIn = time.Duration(body.ExpiresIn) * time.Second; body.ExpiresIn != 0 && order.ExpiresIn < 5*time.Minute {
		return wooviError("expiresIn must be at least 300")
	}
	if body.EnsureSameTaxID {
		taxID, err := pix.ParseTaxID(body.Customer.TaxID)
		if err != nil || body.Customer.Name == "" {
			return wooviError("ensureSameTaxID needs a customer with a name and a valid taxID")
		}
		order.TaxID = string(taxID)
	}
	record, err := c.place(order)
	if errors.Is(err, books.ErrDuplicate) && c.URL.Query().Get("return_existing") == "true" {
		err = nil
	}
	made := wooviObject{"charge": w.charge(record), "correlationID": record.Key, "brCode": w.brCode(record)}
	return wooviResult(books.Charge, made, err)
}

// createRefund serves both routes, which name the Pix and the statuses differently.
func (w *woovi) createRefund(c *call) reply {
	body, order, err := readWooviWrite(c, books.Refund)
	if err != nil {
		return wooviError(err.Error())
	}
	if key := c.PathValue("key"); key != "" {
		charge, ok := w.books.Lookup(books.Charge, key)
		if !ok {
			return wooviError(wooviNotFound[books.Charge])
		}
		order.Original = charge.EndToEndID
		if body.Value == 0 {
			order.Amount = charge.Amount
		}
		record, err := c.place(order)
		return wooviResult(books.Refund, wooviObject{"refund": newWooviChargeRefund(record)}, err)
	}
	if order.Original, err = pix.ParseEndToEndID(body.TransactionEndToEndID); err != nil {
		return wooviError(fmt.Sprint("transactionEndToEndId: ", err))
	}
	record, err := c.place(order)
	made := newWooviRefund(record)
	made.ReturnID = "" // Only a read shows it.
	return wooviResult(books.Refund, wooviObject{"refund": made}, err)
}

package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"time"
	"unicode/utf8"

	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox/books"
)

var (
	efiIDPattern     = regexp.MustCompile(`^[a-zA-Z0-9]{1,35}$`)
	efiTxIDPattern   = regexp.MustCompile(`^[a-zA-Z0-9]{26,35}$`)
	efiAmountPattern = regexp.MustCompile(`^\d{1,10}\.\d{2}$`)

	efiWrongOwnKey = efiError(http.StatusBadRequest, "chave_invalida", "the key is not one of this account's")

	efiDuplicates = map[books.Kind]string{
		books.Payout: "id_envio_duplicado", books.Charge: "txid_duplicado", books.Refund: "devolucao_id_duplicado",
	}
)

type efiParty struct {
	PixKey  string `json:"chave"`
	Message string `json:"infoPagador,omitempty"`
	CPF     string `json:"cpf,omitempty"`
	CNPJ    string `json:"cnpj,omitempty"`
}

func (e efi) sendPayout(c *call) reply {
	var body struct {
		Value string   `json:"valor"`
		Payer efiParty `json:"pagador"`
		Payee efiParty `json:"favorecido"`
	}
	if err := json.Unmarshal(c.body, &body); err != nil {
		return efiMalformed(err.Error())
	}
	if body.Payer.PixKey == "" || body.Payee.PixKey == "" {
		return efiMalformed("pagador.chave and favorecido.chave are required: the sandbox pays no contaBanco")
	}
	if e.has(WrongOwnKey) {
		return efiWrongOwnKey
	}
	if e.has(EmptyKeyBucket) {
		c.header.Set("Retry-After", "5")
		c.header.Set("Bucket-Size", "0")
		return efiError(http.StatusTooManyRequests, "balde_fichas_vazio", "the bucket of Pix key lookups is empty")
	}
	if err := checkPixKey(body.Payee.PixKey); err != nil {
		return efiError(http.StatusNotFound, "chave_favorecido_nao_encontrada", err.Error())
	}
	order := books.Order{
		Kind: books.Payout, PixKey: body.Payee.PixKey, TaxID: cmp.Or(body.Payee.CPF, body.Payee.CNPJ),
		Description: body.Payer.Message, Extra: body.Payer.PixKey,
	}
	return efiPlace(c, order, efiIDPattern, body.Value, func(r books.Record) any {
		// Efí's reply never says that a payout was made, but may say that it failed.
		status := efiInProgress
		if r.State == books.Failed {
			status = efiFailed
		}
		return map[string]any{
			"idEnvio": r.Key, "e2eId": r.EndToEndID, "valor": r.Amount.Decimal(),
			"horario": efiTimes{Requested: wireTime(r.CreatedAt)}, "status": status,
		}
	})
}

func (e efi) createCharge(c *call) reply {
	var body struct {
		Calendar *struct {
			LifeSeconds int32 `json:"expiracao"`
		} `json:"calendario"`
		Value struct {
			Original string `json:"original"`
		} `json:"valor"`
		Debtor      efiParty `json:"devedor"`
		PixKey      string   `json:"chave"`
		Description string   `json:"solicitacaoPagador"`
	}
	if err := json.Unmarshal(c.body, &body); err != nil {
		return efiMalformed(err.Error())
	}
	if body.Calendar == nil || body.PixKey == "" {
		return efiMalformed("calendario and chave are required")
	}
	if e.has(WrongOwnKey) {
		return efiWrongOwnKey
	}
	order := books.Order{
		Kind: books.Charge, PixKey: body.PixKey, TaxID: cmp.Or(body.Debtor.CPF, body.Debtor.CNPJ),
		Description: body.Description, ExpiresIn: time.Duration(body.Calendar.LifeSeconds) * time.Second,
	}
	return efiPlace(c, order, efiTxIDPattern, body.Value.Original, func(r books.Record) any { return e.charge(r) })
}

func (e efi) sendRefund(c *call) reply {
	var body struct {
		Value string `json:"valor"`
	}
	if err := json.Unmarshal(c.body, &body); err != nil {
		return efiMalformed(err.Error())
	}
	order := books.Order{Kind: books.Refund, Original: pix.EndToEndID(c.PathValue("e2eId"))}
	return efiPlace(c, order, efiIDPattern, body.Value, func(r books.Record) any {
		if r.State == books.Paid {
			r.State = books.Pending
		}
		return efiRefund(r)
	})
}

// efiPlace completes an order with its key and amount, checks it and places it.
func efiPlace(c *call, order books.Order, keyPattern *regexp.Regexp, value string, show func(books.Record) any) reply {
	order.Key = c.PathValue("key")
	switch {
	case !keyPattern.MatchString(order.Key):
		return efiMalformed(fmt.Sprintf("the id in the path must match %s", keyPattern))
	case !efiAmountPattern.MatchString(value):
		return efiMalformed(fmt.Sprintf("valor must be a string that matches %s", efiAmountPattern))
	case utf8.RuneCountInString(order.Description) > 140:
		return efiMalformed("the message must have at most 140 characters")
	}
	if _, err := pix.ParseTaxID(order.TaxID); order.TaxID != "" && err != nil {
		return efiError(http.StatusBadRequest, "valor_invalido", err.Error())
	}
	order.Amount, _ = pix.ParseDecimal(value) // The pattern has checked it.
	switch record, err := c.place(order); {
	case err == nil:
		return reply{http.StatusCreated, show(record)}
	case errors.Is(err, books.ErrDuplicate):
		return efiError(http.StatusConflict, efiDuplicates[order.Kind], err.Error())
	case errors.Is(err, books.ErrNoBalance): // The name is borrowed from Efí's Open Finance API.
		return efiError(http.StatusUnprocessableEntity, "saldo_insuficiente", err.Error())
	case errors.Is(err, books.ErrNotOwner):
		return efiError(http.StatusBadRequest, "chave_nao_pertence_ao_documento", err.Error())
	case errors.Is(err, books.ErrNotFound):
		return efiNoSuchPix
	case errors.Is(err, books.ErrInvalid) && order.Kind == books.Payout && c.fault == Refused:
		return efiError(http.StatusUnprocessableEntity, "pagamento_negado", err.Error())
	case errors.Is(err, books.ErrInvalid):
		return efiError(http.StatusBadRequest, "valor_invalido", err.Error())
	default:
		return efiError(http.StatusInternalServerError, "erro_aplicacao", err.Error())
	}
}

package sandbox

import (
	"strconv"
	"time"

	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox/books"
)

const (
	efiInProgress = "EM_PROCESSAMENTO"
	efiFailed     = "NAO_REALIZADO"
	efiReturned   = "DEVOLVIDO"
)

var (
	efiPayoutStatus = map[books.State]string{books.Pending: efiInProgress, books.Paid: "REALIZADO", books.Failed: efiFailed}
	efiRefundStatus = map[books.State]string{books.Pending: efiInProgress, books.Paid: efiReturned, books.Failed: efiFailed}
	// Expiry does not show in a charge's status.
	efiChargeStatus = map[books.State]string{
		books.Pending: "ATIVA", books.Expired: "ATIVA", books.Paid: "CONCLUIDA", books.Failed: "REMOVIDA_PELO_PSP",
	}
)

type efiTimes struct {
	Requested string `json:"solicitacao"`
	Settled   string `json:"liquidacao,omitempty"`
}

func efiTimesOf(r books.Record) efiTimes {
	times := efiTimes{Requested: wireTime(r.CreatedAt)}
	if r.State == books.Paid {
		times.Settled = wireTime(r.ClosedAt)
	}
	return times
}

type efiReturn struct {
	ID     string         `json:"id,omitempty"`
	RtrID  pix.EndToEndID `json:"rtrId"`
	Value  string         `json:"valor"`
	Nature string         `json:"natureza,omitempty"`
	Time   any            `json:"horario"`
	Status string         `json:"status,omitempty"`
	Reason string         `json:"motivo,omitempty"`
}

func efiRefund(r books.Record) efiReturn {
	return efiReturn{r.Key, r.EndToEndID, r.Amount.Decimal(), "ORIGINAL", efiTimesOf(r), efiRefundStatus[r.State], r.FailureCode}
}

// efiUnaskedReturn shows a return that no refund ordered, under an id of the provider's own.
func efiUnaskedReturn(m books.Movement, nature string) efiReturn {
	at := wireTime(m.At)
	return efiReturn{"RTR" + strconv.Itoa(m.ID), m.EndToEndID, m.Amount.Decimal(), nature, efiTimes{at, at}, efiReturned, ""}
}

type efiPix struct {
	EndToEndID pix.EndToEndID `json:"endToEndId"`
	TxID       string         `json:"txid,omitempty"`
	PixKey     string         `json:"chave,omitempty"`
	Value      string         `json:"valor"`
	Time       string         `json:"horario"`
	Returns    []efiReturn    `json:"devolucoes,omitempty"`
}

func (e efi) pixReceived(m books.Movement) efiPix {
	charge, _ := e.books.Record(m.RecordID)
	return efiPix{m.EndToEndID, m.Key, charge.PixKey, m.Amount.Decimal(), wireTime(m.At), e.returnsOfPix(m.EndToEndID)}
}

func (e efi) returnsOfPix(id pix.EndToEndID) (returns []efiReturn) {
	for _, refund := range e.books.Refunds(id) {
		returns = append(returns, efiRefund(refund))
	}
	for _, m := range e.books.Returns(id) {
		if m.RecordID == 0 {
			returns = append(returns, efiUnaskedReturn(m, "MED_FRAUDE"))
		}
	}
	return returns
}

type efiCharge struct {
	TxID        string            `json:"txid"`
	Revision    int               `json:"revisao"`
	Status      string            `json:"status"`
	Calendar    map[string]any    `json:"calendario"`
	Value       map[string]string `json:"valor"`
	PixKey      string            `json:"chave"`
	Description string            `json:"solicitacaoPagador,omitempty"`
	BRCode      string            `json:"pixCopiaECola"`
	Pix         []efiPix          `json:"pix,omitempty"`
}

func (e efi) charge(r books.Record) efiCharge {
	out := efiCharge{
		TxID: r.Key, Status: efiChargeStatus[r.State], PixKey: r.PixKey, Description: r.Description, BRCode: r.BRCode,
		Calendar: map[string]any{"criacao": wireTime(r.CreatedAt), "expiracao": max(1, r.ExpiresAt.Sub(r.CreatedAt)/time.Second)},
		Value:    map[string]string{"original": r.Amount.Decimal()},
	}
	if r.State == books.Paid && !e.has(ChargeWithoutPix) {
		for _, m := range e.books.Payments(r.ID) {
			out.Pix = append(out.Pix, e.pixReceived(m))
		}
	}
	return out
}

// efiPayout is a payout in a lookup or a list, or, with Type and Extras, in a webhook.
type efiPayout struct {
	EndToEndID pix.EndToEndID `json:"endToEndId"`
	SendID     string         `json:"idEnvio,omitempty"`
	Type       string         `json:"tipo,omitempty"`
	Value      string         `json:"valor"`
	// PayerKey is the account's own key.
	PayerKey string         `json:"chave,omitempty"`
	Status   string         `json:"status"`
	Message  string         `json:"infoPagador,omitempty"`
	Time     any            `json:"horario"`
	Payee    efiParty       `json:"favorecido,omitzero"`
	Returns  []efiReturn    `json:"devolucoes,omitempty"`
	Extras   map[string]any `json:"gnExtras,omitempty"`
}

func newEfiPayout(r books.Record) efiPayout {
	return efiPayout{
		EndToEndID: r.EndToEndID, Value: r.Amount.Decimal(), PayerKey: r.Extra, Status: efiPayoutStatus[r.State], Message: r.Description,
	}
}

// payout gives no reason for a failure, and its returns in short.
func (e efi) payout(r books.Record) efiPayout {
	out := newEfiPayout(r)
	out.SendID, out.Time, out.Payee = r.Key, efiTimesOf(r), efiParty{PixKey: r.PixKey}
	for _, m := range e.books.Returns(r.EndToEndID) {
		out.Returns = append(out.Returns, efiReturn{RtrID: m.EndToEndID, Value: m.Amount.Decimal(), Time: wireTime(m.At)})
	}
	return out
}

func (e efi) payoutNotice(r books.Record) efiPayout {
	out := newEfiPayout(r)
	out.Type, out.Extras = "SOLICITACAO", map[string]any{"idEnvio": r.Key}
	if r.State == books.Failed {
		out.Extras["erro"] = map[string]string{"codigo": r.FailureCode, "origem": "sandbox", "motivo": "the payout failed"}
		return out
	}
	out.Time = wireTime(r.ClosedAt)
	for _, m := range e.books.Returns(r.EndToEndID) {
		out.Returns = append(out.Returns, efiUnaskedReturn(m, "ORIGINAL"))
	}
	return out
}

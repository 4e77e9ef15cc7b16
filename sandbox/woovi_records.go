package sandbox

import (
	"cmp"
	"fmt"
	"time"

	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox/books"
)

type wooviObject = map[string]any

var (
	wooviPayoutStatus = map[books.State]string{books.Draft: "CREATED", books.Pending: "APPROVED", books.Paid: "CONFIRMED", books.Failed: "FAILED"}
	// Woovi has no rejected charge, so one shows as expired.
	wooviChargeStatus       = map[books.State]string{books.Pending: "ACTIVE", books.Paid: "COMPLETED", books.Expired: "EXPIRED", books.Failed: "EXPIRED"}
	wooviRefundStatus       = map[books.State]string{books.Pending: "IN_PROCESSING", books.Paid: "REFUNDED", books.Failed: "NOT_ACCOMPLISHED"}
	wooviChargeRefundStatus = map[books.State]string{books.Pending: "IN_PROCESSING", books.Paid: "CONFIRMED", books.Failed: "REJECTED"}
	wooviTransactionTypes   = map[books.MovementType]string{
		books.PixReceived: "PAYMENT", books.PixSent: "WITHDRAW", books.ReturnSent: "REFUND", books.ReturnReceived: "REFUND",
	}
)

func wooviID(id int) string { return fmt.Sprintf("%032x", id) }

type wooviPayout struct {
	Payment struct {
		Value                int64  `json:"value"`
		Status               string `json:"status"`
		DestinationAlias     string `json:"destinationAlias"`
		DestinationAliasType string `json:"destinationAliasType,omitempty"`
		Comment              string `json:"comment"`
		CorrelationID        string `json:"correlationID"`
	} `json:"payment"`
	Transaction struct {
		Value          int64  `json:"value"`
		EndToEndID     string `json:"endToEndId"`
		Time           string `json:"time"`
		RejectedReason string `json:"providerRejectedReason,omitempty"`
	} `json:"transaction,omitzero"`
	Destination map[string]string `json:"destination,omitempty"`
}

func newWooviPayout(r books.Record) (out wooviPayout) {
	p, t := &out.Payment, &out.Transaction
	p.Value, p.Status, p.Comment = int64(r.Amount), wooviPayoutStatus[r.State], r.Description
	p.DestinationAlias, p.DestinationAliasType = r.PixKey, r.Extra
	if p.CorrelationID = r.Key; r.Key == "" {
		p.CorrelationID = fmt.Sprint(wooviPortalPrefix, r.ID)
	}
	if r.EndToEndID != "" {
		t.Value, t.EndToEndID, t.Time = int64(r.Amount), string(r.EndToEndID), wireTime(cmp.Or(r.ClosedAt, r.CreatedAt))
	}
	if r.State == books.Failed {
		t.RejectedReason = r.FailureCode + " - Pagamento rejeitado"
	}
	if r.State == books.Paid {
		out.Destination = map[string]string{"name": "Sandbox Payee", "pixKey": r.PixKey, "bank": "Sandbox Bank"}
	}
	return out
}

type wooviCharge struct {
	Value           int64  `json:"value"`
	Status          string `json:"status"`
	Type            string `json:"type"`
	Comment         string `json:"comment"`
	CorrelationID   string `json:"correlationID"`
	TransactionID   string `json:"transactionID"`
	BRCode          string `json:"brCode"`
	EnsureSameTaxID bool   `json:"ensureSameTaxID"`
	ExpiresIn       int64  `json:"expiresIn"`
	ExpiresDate     string `json:"expiresDate"`
	CreatedAt       string `json:"createdAt"`
	PaidAt          string `json:"paidAt,omitempty"`
}

// brCode is, at a test account, the address that simulates the payment.
func (w *woovi) brCode(r books.Record) string {
	if w.has(TestAccount) {
		return "https://sandbox.invalid/woovi/testing?transactionID=" + wooviID(r.ID)
	}
	return r.BRCode
}

func (w *woovi) charge(r books.Record) *wooviCharge {
	if r.Kind != books.Charge {
		return nil
	}
	out := &wooviCharge{
		Value: int64(r.Amount), Status: wooviChargeStatus[r.State], Type: "DYNAMIC", Comment: r.Description,
		CorrelationID: r.Key, TransactionID: wooviID(r.ID), BRCode: w.brCode(r), EnsureSameTaxID: r.TaxID != "",
		ExpiresIn: int64(r.ExpiresAt.Sub(r.CreatedAt) / time.Second), ExpiresDate: wireTime(r.ExpiresAt), CreatedAt: wireTime(r.CreatedAt),
	}
	if r.State == books.Failed {
		out.ExpiresDate = wireTime(r.ClosedAt)
	}
	if r.State == books.Paid {
		out.PaidAt = wireTime(r.ClosedAt)
	}
	return out
}

type wooviRefund struct {
	Value         int64  `json:"value"`
	Status        string `json:"status"`
	CorrelationID string `json:"correlationID"`
	Comment       string `json:"comment"`
	Time          string `json:"time"`
	RefundID      string `json:"refundId,omitempty"`
	// The return's own id has a different name on each route.
	ReturnID   string `json:"returnIdentification,omitempty"`
	EndToEndID string `json:"endToEndId,omitempty"`
}

func newWooviRefund(r books.Record) wooviRefund {
	return wooviRefund{
		Value: int64(r.Amount), Status: wooviRefundStatus[r.State], CorrelationID: r.Key, Comment: r.Description,
		Time: wireTime(r.CreatedAt), RefundID: wooviID(r.ID), ReturnID: string(r.EndToEndID),
	}
}

func newWooviChargeRefund(r books.Record) wooviRefund {
	out := newWooviRefund(r)
	out.Status, out.EndToEndID, out.RefundID, out.ReturnID = wooviChargeRefundStatus[r.State], out.ReturnID, "", ""
	return out
}

// wooviTransaction is a line of the statement. It has a charge's key, and never a payment's or a refund's.
type wooviTransaction struct {
	Value       int64             `json:"value"`
	Type        string            `json:"type"`
	Status      string            `json:"status"`
	EndToEndID  string            `json:"endToEndId"`
	Time        string            `json:"time"`
	Partial     *bool             `json:"partial,omitempty"`
	Charge      *wooviCharge      `json:"charge,omitempty"`
	Withdraw    map[string]string `json:"withdraw,omitempty"`
	Payer       wooviObject       `json:"payer,omitempty"`
	DebitParty  wooviObject       `json:"debitParty"`
	CreditParty wooviObject       `json:"creditParty"`
}

var (
	wooviOwnParty   = wooviObject{"psp": wooviObject{"id": "54811417", "name": "WOOVI IP LTDA."}}
	wooviOtherPSP   = wooviObject{"id": "99999002", "name": "Sandbox Bank"}
	wooviOtherParty = wooviObject{"psp": wooviOtherPSP}
)

func (w *woovi) transaction(m books.Movement) wooviTransaction {
	out := wooviTransaction{
		Value: int64(m.Amount), Type: wooviTransactionTypes[m.Type], Status: "CONFIRMED",
		EndToEndID: string(m.EndToEndID), Time: wireTime(m.At), DebitParty: wooviOwnParty, CreditParty: wooviOtherParty,
	}
	if m.Direction == books.In {
		out.DebitParty, out.CreditParty = wooviOtherParty, wooviOwnParty
	}
	if m.Payer != "" {
		taxID := wooviObject{"taxID": m.Payer, "type": "BR:CNPJ"}
		if pix.TaxID(m.Payer).IsCPF() {
			taxID["type"] = "BR:CPF"
		}
		out.Payer = wooviObject{"name": "Sandbox Payer", "taxID": taxID}
		out.DebitParty = wooviObject{"psp": wooviOtherPSP, "holder": out.Payer}
	}
	root := m
	if original, isReturn := w.books.Movement(m.Original); isReturn {
		root, out.Partial = original, new(m.Amount < original.Amount)
	}
	if m.Type == books.ReturnReceived {
		out.Withdraw = map[string]string{"endToEndId": string(m.Original)}
	}
	record, _ := w.books.Record(root.RecordID)
	out.Charge = w.charge(record)
	return out
}

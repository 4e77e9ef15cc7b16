package sandbox

import (
	"strconv"
	"time"

	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox/books"
)

var (
	lbEvents = map[books.Kind]map[books.State]string{
		books.Payout: {books.Paid: "pixWithdrawSuccess", books.Failed: "pixWithdrawFailed"},
		books.Refund: {books.Paid: "pixRefundSuccess", books.Failed: "pixRefundFailed"},
		books.Charge: {books.Paid: "pixChargePaid", books.Failed: "pixChargeRejected", books.Expired: "pixChargeExpired"},
	}
	lbPaymentStatus = map[books.State]string{books.Draft: "pending", books.Pending: "pending", books.Paid: "success", books.Failed: "failed"}
	lbChargeStatus  = map[books.State]string{books.Pending: "pending", books.Paid: "paid", books.Failed: "rejected", books.Expired: "expired"}
)

// lbRecord is a withdrawal, a refund or a charge.
type lbRecord struct {
	WithdrawID     string        `json:"withdrawId,omitempty"`
	RefundID       string        `json:"refundId,omitempty"`
	ChargeID       string        `json:"chargeId,omitempty"`
	ExternalID     string        `json:"externalId,omitempty"`
	Status         string        `json:"status"`
	Amount         int64         `json:"amount"`
	PixKey         string        `json:"pixKey,omitempty"`
	Description    string        `json:"description,omitempty"`
	BRCode         string        `json:"brCode,omitempty"`
	ErrorCode      string        `json:"errorCode,omitempty"`
	CreatedAt      time.Time     `json:"createdAt"`
	ExpiresAt      time.Time     `json:"expiresAt,omitzero"`
	PaidAt         time.Time     `json:"paidAt,omitzero"`
	Debtor         lbDebtor      `json:"debtor,omitzero"`
	PixTransaction lbTransaction `json:"pixTransaction,omitzero"`
}

type lbTransaction struct {
	TransactionID string `json:"transactionId"`
	EndToEndID    string `json:"endToEndId"`
}

type lbDebtor struct {
	BankCode      string `json:"bankCode"`
	BranchCode    string `json:"branchCode"`
	AccountNumber string `json:"accountNumber"`
	PersonType    string `json:"personType"`
	AccountType   string `json:"accountType"`
	TaxID         string `json:"taxId"`
	Name          string `json:"name"`
}

// newLBRecord shows a record with the movement that paid it, if any.
func newLBRecord(r books.Record, m books.Movement) lbRecord {
	out := lbRecord{ExternalID: r.Key, Status: lbPaymentStatus[r.State], Amount: int64(r.Amount), CreatedAt: r.CreatedAt}
	paid := r.State == books.Paid
	if paid {
		out.PixTransaction = lbTransaction{"tx-" + strconv.Itoa(m.ID), string(m.EndToEndID)}
	}
	switch id := strconv.Itoa(r.ID); r.Kind {
	case books.Payout:
		out.WithdrawID, out.PixKey, out.ErrorCode = "wd-"+id, r.PixKey, r.FailureCode
	case books.Refund:
		out.RefundID, out.ErrorCode = "rf-"+id, r.FailureCode
	case books.Charge:
		out.ChargeID, out.Status, out.Description = "ch-"+id, lbChargeStatus[r.State], r.Description
		out.BRCode, out.ExpiresAt = r.BRCode, r.ExpiresAt
		if paid {
			out.Amount, out.PaidAt, out.Debtor = int64(m.Amount), m.At, newLBDebtor(m.Payer)
		}
	}
	return out
}

func newLBDebtor(taxID string) lbDebtor {
	debtor := lbDebtor{"99999002", "0001", "1234567", "company", "checking", taxID, "Sandbox Payer"}
	if pix.TaxID(taxID).IsCPF() {
		debtor.PersonType = "individual"
	}
	return debtor
}

package lbpay

// This file holds every path, field and code that LB Pay's public pages do not confirm. Those that
// they do confirm, and that share a type with a guess, are marked. Correct the guesses here.

import (
	"net/http"
	"time"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/wire"
)

const (
	keyMemory      = 24 * time.Hour
	failureUsesKey = true
	// checksPayee rests on LB Pay refusing a withdrawal whose taxId does not own the key.
	checksPayee = true

	balancePath = "/v1/balance"
)

// route is where one kind of order is sent, and where its externalId is looked up.
type route struct{ send, lookup string }

var routes = map[payment.Kind]route{
	payment.Withdrawal: {"/v1/pix/withdraw", "/v1/pix/withdraw/"},                // both confirmed
	payment.Deposit:    {"/v1/pix/deposit/immediate-charge", "/v1/pix/deposit/"}, // the first confirmed
	payment.Refund:     {"/v1/pix/refund", "/v1/pix/refund/"},
}

// orderBody is the body of all three writes.
type orderBody struct {
	ExternalID  string         `json:"externalId"` // confirmed
	Amount      pix.Amount     `json:"amount"`
	PixKey      string         `json:"pixKey,omitempty"`
	ExpiresIn   int64          `json:"expiresIn,omitempty"`
	EndToEndID  pix.EndToEndID `json:"endToEndId,omitempty"`
	TaxID       pix.TaxID      `json:"taxId,omitempty"`
	Description string         `json:"description,omitempty"`
}

func bodyOf(order provider.Order) orderBody {
	body := orderBody{ExternalID: wire.KeyText(order), Amount: order.Amount}
	if order.Kind == payment.Refund {
		body.EndToEndID = order.Original
		return body
	}
	body.PixKey, body.ExpiresIn = order.PixKey.Value, int64(order.ExpiresIn/time.Second)
	body.TaxID, body.Description = order.TaxID, order.Description
	return body
}

// record is a withdrawal, a charge or a refund, in a reply or a webhook. A paid charge's fields are
// confirmed, but for brCode.
type record struct {
	WithdrawID any    `json:"withdrawId"`
	ChargeID   any    `json:"chargeId"`
	RefundID   any    `json:"refundId"`
	ExternalID string `json:"externalId"`
	Status     string `json:"status"`
	// Amount is in centavos.
	Amount    *int64 `json:"amount"`
	PixKey    string `json:"pixKey"`
	BRCode    string `json:"brCode"`
	ErrorCode string `json:"errorCode"`
	ExpiresAt string `json:"expiresAt"`
	PaidAt    string `json:"paidAt"`
	Debtor    struct {
		TaxID string `json:"taxId"`
	} `json:"debtor"`
	PixTransaction struct {
		EndToEndID string `json:"endToEndId"`
	} `json:"pixTransaction"`
}

// kind is what the record's own id says that it is; empty if it has none.
func (r record) kind() payment.Kind {
	switch {
	case r.RefundID != nil:
		return payment.Refund
	case r.WithdrawID != nil:
		return payment.Withdrawal
	case r.ChargeID != nil:
		return payment.Deposit
	}
	return ""
}

var (
	paymentStates = map[string]provider.State{
		"pending": provider.InProgress, "success": provider.Paid, "failed": provider.Failed,
	}
	chargeStates = map[string]provider.State{
		"pending": provider.InProgress, "paid": provider.Paid, // "paid" is confirmed
		"expired": provider.Expired, "rejected": provider.Failed,
	}
)

type errorBody struct {
	Code string `json:"code"`
}

// refusal is a status with its code. Any pair that is not listed below is unclear.
type refusal struct {
	status int
	code   string
}

var (
	sendRefusals = map[refusal]provider.Outcome{
		{http.StatusBadRequest, "INVALID_REQUEST"}:               provider.Refused,
		{http.StatusUnprocessableEntity, "INVALID_PIX_KEY"}:      provider.Refused,
		{http.StatusUnprocessableEntity, "INSUFFICIENT_BALANCE"}: provider.NoBalance,
		{http.StatusUnauthorized, "UNAUTHORIZED"}:                provider.Unavailable,
		{http.StatusTooManyRequests, "RATE_LIMITED"}:             provider.Unavailable,
	}
	lookupRefusals = map[refusal]provider.Outcome{
		{http.StatusNotFound, "NOT_FOUND"}:           provider.NoSuchKey,
		{http.StatusUnauthorized, "UNAUTHORIZED"}:    provider.Unavailable,
		{http.StatusTooManyRequests, "RATE_LIMITED"}: provider.Unavailable,
	}
)

type balanceBody struct {
	// Available is in centavos.
	Available *int64 `json:"available"`
}

type registrationBody struct {
	URL      string `json:"url"`
	Username string `json:"username"`
	Password string `json:"password"`
}

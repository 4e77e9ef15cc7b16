package woovi

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/wire"
)

// entry is anything that Woovi keeps under a correlationID.
type entry interface {
	correlationID() string
	// observe reads the entry as a Record, whoever's key it has.
	observe() (provider.Observation, error)
}

// keyOf reads a correlationID. To Woovi it is plain text, so another spelling of a UUID is not our key.
func keyOf(correlationID string) uuid.UUID {
	key, err := uuid.Parse(correlationID)
	if err != nil || key.String() != correlationID {
		return uuid.Nil
	}
	return key
}

func checkAmount(amount pix.Amount) error {
	if amount < 1 || amount > pix.MaxAmount {
		return errors.New("the value is missing or out of range")
	}
	return nil
}

func newRecord(kind payment.Kind, states map[string]provider.State, status string, amount pix.Amount) (*provider.Record, error) {
	state, known := states[status]
	if !known {
		return nil, errors.New("the status is unknown")
	}
	return &provider.Record{Kind: kind, State: state, Amount: amount}, checkAmount(amount)
}

// payout is a payment as replies, lists and webhooks all show it.
type payout struct {
	Payment struct {
		CorrelationID    string     `json:"correlationID"`
		Status           string     `json:"status"`
		Value            pix.Amount `json:"value"`
		DestinationAlias string     `json:"destinationAlias"`
	} `json:"payment"`
	Transaction struct {
		EndToEndID             string `json:"endToEndId"`
		Time                   string `json:"time"`
		ProviderErrorCode      string `json:"providerErrorCode"`
		ProviderRejectedReason string `json:"providerRejectedReason"`
	} `json:"transaction"`
	Error json.RawMessage `json:"error"`
}

var payoutStates = map[string]provider.State{
	"CREATED":   provider.Draft,
	"APPROVED":  provider.InProgress,
	"CONFIRMED": provider.Paid,
	"FAILED":    provider.Failed,
	"DENIED":    provider.Failed,
	"REJECTED":  provider.Failed,
}

func (p payout) correlationID() string { return p.Payment.CorrelationID }

func (p payout) key() uuid.UUID { return keyOf(p.Payment.CorrelationID) }

func (p payout) observe() (provider.Observation, error) {
	record, err := newRecord(payment.Withdrawal, payoutStates, p.Payment.Status, p.Payment.Value)
	if err != nil {
		return provider.Observation{}, err
	}
	found := provider.Observation{Outcome: provider.Found, Key: p.key(), Record: record}
	record.PixKey = wire.Payee(p.Payment.DestinationAlias)
	if record.State == provider.Failed {
		found.Code = p.failureCode()
		return found, nil
	}
	if record.State == provider.Paid {
		record.At = wire.Time(p.Transaction.Time)
	}
	if record.State == provider.Paid || p.Transaction.EndToEndID != "" {
		record.EndToEndID, err = pix.ParseEndToEndID(p.Transaction.EndToEndID)
	}
	return found, err
}

// failureCode prefers the settlement system's code, which may only lead the reason: "AC06 - Conta…".
func (p payout) failureCode() string {
	var cause struct {
		Code string `json:"code"`
	}
	_ = json.Unmarshal(p.Error, &cause) // It is absent from a lookup, and may be plain text.
	leading, _, _ := strings.Cut(p.Transaction.ProviderRejectedReason, " - ")
	if len(leading) != len("AC06") {
		leading = ""
	}
	return wire.Code(cmp.Or(p.Transaction.ProviderErrorCode, leading, cause.Code, p.Payment.Status))
}

type charge struct {
	CorrelationID string     `json:"correlationID"`
	Status        string     `json:"status"`
	Value         pix.Amount `json:"value"`
	BRCode        string     `json:"brCode"`
	ExpiresDate   string     `json:"expiresDate"`
	PaidAt        string     `json:"paidAt"`
}

var chargeStates = map[string]provider.State{
	"ACTIVE":    provider.InProgress,
	"COMPLETED": provider.Paid,
	"EXPIRED":   provider.Expired,
}

func (c charge) correlationID() string { return c.CorrelationID }

func (c charge) key() uuid.UUID { return keyOf(c.CorrelationID) }

func (c charge) observe() (provider.Observation, error) {
	record, err := newRecord(payment.Deposit, chargeStates, c.Status, c.Value)
	if err != nil {
		return provider.Observation{}, err
	}
	record.BRCode, record.ExpiresAt, record.At = wire.Text(c.BRCode), wire.Time(c.ExpiresDate), wire.Time(c.PaidAt)
	return provider.Observation{Outcome: provider.Found, Key: c.key(), Record: record}, nil
}

type refund struct {
	CorrelationID string     `json:"correlationID"`
	Status        string     `json:"status"`
	Value         pix.Amount `json:"value"`
	Time          string     `json:"time"`
	// ReturnID is the return's own id. Woovi's examples have it, and its schema does not.
	ReturnID string `json:"returnIdentification"`
}

// refundStates has the words of both refund routes, and those of the return's transaction.
var refundStates = map[string]provider.State{
	"":                 provider.InProgress,
	"CREATED":          provider.InProgress,
	"IN_PROCESSING":    provider.InProgress,
	"REFUNDED":         provider.Paid,
	"CONFIRMED":        provider.Paid,
	"NOT_ACCOMPLISHED": provider.Failed,
	"REJECTED":         provider.Failed,
}

func (r refund) correlationID() string { return r.CorrelationID }

func (r refund) key() uuid.UUID { return keyOf(r.CorrelationID) }

func (r refund) observe() (provider.Observation, error) {
	record, err := newRecord(payment.Refund, refundStates, r.Status, r.Value)
	if err != nil {
		return provider.Observation{}, err
	}
	found := provider.Observation{Outcome: provider.Found, Key: r.key(), Record: record}
	switch {
	case record.State == provider.Failed:
		found.Code = r.Status
	case r.ReturnID == "":
		// Settled without its id, the refund would be debited again when its return shows up keyless.
		record.State = provider.InProgress
	default:
		record.EndToEndID, err = pix.ParseEndToEndID(r.ReturnID)
	}
	if record.State == provider.Paid {
		record.At = wire.Time(r.Time)
	}
	return found, err
}

// envelope is the reply to any write or lookup of one entry.
type envelope struct {
	payout
	Charge charge `json:"charge"`
	// A refund has one name when it is made and another when it is looked up.
	Refund         refund `json:"refund"`
	LookedUpRefund refund `json:"pixTransactionRefund"`
}

func (e envelope) entry(kind payment.Kind) entry {
	switch kind {
	case payment.Deposit:
		return e.Charge
	case payment.Refund:
		return cmp.Or(e.Refund, e.LookedUpRefund)
	default:
		return e.payout
	}
}

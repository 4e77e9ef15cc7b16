package woovi

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/wire"
)

// wooviISPB is Woovi's code in the settlement system.
const wooviISPB = "54811417"

// The types of transaction that are a Pix or a return.
const (
	typePayment  = "PAYMENT"
	typeWithdraw = "WITHDRAW"
	typeRefund   = "REFUND"
	typeReversal = "REVERSAL"
)

// transaction is a line of the account's statement. It never has a payment's or a refund's key.
type transaction struct {
	Type       string      `json:"type"`
	Status     string      `json:"status"`
	Value      *pix.Amount `json:"value"`
	EndToEndID string      `json:"endToEndId"`
	Time       string      `json:"time"`
	Charge     struct {
		CorrelationID string `json:"correlationID"`
		BRCode        string `json:"brCode"`
	} `json:"charge"`
	Withdraw struct {
		EndToEndID string `json:"endToEndId"`
	} `json:"withdraw"`
	Payer       person `json:"payer"`
	DebitParty  party  `json:"debitParty"`
	CreditParty party  `json:"creditParty"`
}

type person struct {
	TaxID struct {
		TaxID string `json:"taxID"`
	} `json:"taxID"`
}

type party struct {
	Holder person `json:"holder"`
	PSP    struct {
		ID   string `json:"id"`
		Code string `json:"code"`
	} `json:"psp"`
}

func (p party) atWoovi() bool { return p.PSP.ID == wooviISPB || p.PSP.Code == wooviISPB }

// direction is empty unless exactly one end is at Woovi.
func (t transaction) direction() payment.Direction {
	switch from, to := t.DebitParty.atWoovi(), t.CreditParty.atWoovi(); {
	case from && !to && t.CreditParty != party{}:
		return payment.Out
	case to && !from && t.DebitParty != party{}:
		return payment.In
	}
	return ""
}

// isReturn reports whether the row sends back a Pix. Woovi does not say what a REVERSAL is: one that has a
// return's own id is taken for a return.
func (t transaction) isReturn() bool {
	return t.Type == typeRefund || (t.Type == typeReversal && strings.HasPrefix(t.EndToEndID, "D"))
}

// showsOnlyInBalance reports whether the row is no Pix. A REVERSAL that is no return undoes a fee or the debit
// of a payout that failed. To credit it would give that payout's money back a second time.
func (t transaction) showsOnlyInBalance() bool {
	return !t.isReturn() &&
		slices.Contains([]string{"FEE", "INTERNAL_TRANSFER", "BALANCE_BLOCK", "BALANCE_UNBLOCK", typeReversal}, t.Type)
}

// settled reports whether the money has moved. A Pix that was refunded since had moved first.
func (t transaction) settled() (bool, error) {
	switch t.Status {
	case "CONFIRMED", "REFUNDED", "PARTIAL_REFUND":
		return true, nil
	case "CREATED", "IN_PROCESSING", "REJECTED":
		return false, nil
	case "":
		// Woovi's own examples show a Pix received with no status.
		if t.Type == typePayment {
			return true, nil
		}
	}
	return false, errors.New("the status is unknown")
}

// observe reads the transaction as a movement. One that has not settled is an observation with none.
func (t transaction) observe(direction payment.Direction, original string) (provider.Observation, error) {
	found := provider.Observation{Outcome: provider.Found}
	if settled, err := t.settled(); !settled {
		return found, err
	}
	if t.Value == nil {
		return found, errors.New("the value is missing")
	}
	if *t.Value == 0 && t.Type == typePayment && direction == payment.In {
		return found, nil // A Pix that is being held is announced with no amount, and again once it is released.
	}
	movement := provider.Movement{Direction: direction, Amount: *t.Value, At: wire.Time(t.Time)}
	var idErr, originalErr error
	movement.EndToEndID, idErr = pix.ParseEndToEndID(t.EndToEndID)
	if original != "" {
		movement.Original, originalErr = pix.ParseEndToEndID(original)
	}
	if t.Type == typePayment && direction == payment.In {
		found.Key = t.key()
		movement.ChargeID = wire.Text(t.Charge.CorrelationID)
		// The bank's own word on the payer comes before Woovi's customer record.
		movement.Payer = cmp.Or(wire.Payer(t.DebitParty.Holder.TaxID.TaxID), wire.Payer(t.Payer.TaxID.TaxID))
	}
	found.Movements = []provider.Movement{movement}
	return found, cmp.Or(checkAmount(*t.Value), idErr, originalErr)
}

func (t transaction) key() uuid.UUID { return keyOf(t.Charge.CorrelationID) }

// report turns one item's reading into what is worth telling: nothing, the item, or its fault.
func report(found provider.Observation, err error, key uuid.UUID, item []byte) []provider.Observation {
	if err != nil {
		return []provider.Observation{wire.Unreadable(key, item, err)}
	}
	// Another integration's record matters only for the money that it moved.
	if record := found.Record; record != nil && found.Key == uuid.Nil {
		found.Record = nil
		if record.Kind == payment.Withdrawal && record.State == provider.Paid {
			found.Movements = []provider.Movement{
				{EndToEndID: record.EndToEndID, Direction: payment.Out, Amount: record.Amount, At: record.At},
			}
		}
	}
	if found.Record == nil && len(found.Movements) == 0 {
		return nil
	}
	return []provider.Observation{found}
}

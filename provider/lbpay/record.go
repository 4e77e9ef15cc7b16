package lbpay

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/wire"
)

// readReply translates the 2xx answer to a send or a lookup.
func readReply(order provider.Order, reply wire.Reply) provider.Observation {
	var held record
	// A field of the wrong type fails the decoding, but leaves the others read.
	err := json.Unmarshal(reply.Body, &held)
	state, known := held.state(order.Kind)
	if !known || held.ExternalID != wire.KeyText(order) {
		return reply.Observe(provider.Unclear, "")
	}
	var found provider.Observation
	if err == nil {
		found, err = held.observe(order.Key, order.Kind, state)
	}
	if err != nil {
		return wire.Unreadable(order.Key, []byte(reply.Detail()), err)
	}
	found.Detail = reply.Detail()
	return found
}

// key is uuid.Nil unless the externalId is spelt exactly as we send ours.
func (r record) key() uuid.UUID {
	key, err := uuid.Parse(r.ExternalID)
	if err != nil || key.String() != r.ExternalID {
		return uuid.Nil
	}
	return key
}

func (r record) state(kind payment.Kind) (provider.State, bool) {
	states := paymentStates
	if kind == payment.Deposit {
		states = chargeStates
	}
	state, known := states[r.Status]
	return state, known
}

// isHeldPix reports whether a charge's Pix is being held for a fraud check. It is then shown with an amount of
// zero, and again once it is released.
func (r record) isHeldPix(kind payment.Kind) bool {
	return kind == payment.Deposit && r.Amount != nil && *r.Amount == 0
}

// observe reads the record as that of the order under key, which is uuid.Nil if it is not ours.
func (r record) observe(key uuid.UUID, kind payment.Kind, state provider.State) (provider.Observation, error) {
	// LB Pay answers a reused externalId with the first result, whatever that was.
	if own := r.kind(); own != "" && own != kind {
		return provider.Observation{}, fmt.Errorf("the record is a %s, not a %s", own, kind)
	}
	if r.isHeldPix(kind) {
		r.Amount = nil
		if state == provider.Paid {
			// No money has moved yet, so the gateway asks again.
			return provider.Observation{Outcome: provider.Found, Key: key, Record: &provider.Record{Kind: kind, State: state}}, nil
		}
	}
	moved, err := r.movement(kind)
	if err != nil {
		return provider.Observation{}, err
	}
	found := provider.Observation{Outcome: provider.Found, Key: key, Code: wire.Code(r.ErrorCode)}
	held := provider.Record{Kind: kind, State: state, At: moved.At}
	switch {
	case kind != payment.Deposit:
		held.Amount, held.EndToEndID, held.PixKey = moved.Amount, moved.EndToEndID, wire.Payee(r.PixKey)
	case state != provider.Paid:
		held.Amount, held.BRCode, held.ExpiresAt = moved.Amount, wire.Text(r.BRCode), wire.Time(r.ExpiresAt)
	default:
		// A paid charge's one amount is taken as what was paid, so it says nothing of what was asked.
		held.BRCode, held.ExpiresAt = wire.Text(r.BRCode), wire.Time(r.ExpiresAt)
	}
	if found.Key != uuid.Nil {
		found.Record = &held
	}
	if state == provider.Paid && (kind == payment.Deposit || found.Key == uuid.Nil) {
		if moved.Amount == 0 || moved.EndToEndID == "" {
			return provider.Observation{}, errors.New("a settled Pix lacks its amount or its endToEndId")
		}
		found.Movements = []provider.Movement{moved}
	}
	return found, nil
}

// movement reads the record's money. What the record omits is left zero.
func (r record) movement(kind payment.Kind) (moved provider.Movement, err error) {
	moved = provider.Movement{Direction: payment.Out, At: wire.Time(r.PaidAt)}
	if kind == payment.Deposit {
		moved.Direction, moved.Payer = payment.In, wire.Payer(r.Debtor.TaxID)
		moved.ChargeID = wire.Text(r.ExternalID)
	}
	if r.Amount != nil {
		if moved.Amount = pix.Amount(*r.Amount); moved.Amount <= 0 || moved.Amount > pix.MaxAmount {
			return moved, errors.New("the amount is out of range")
		}
	}
	if id := r.PixTransaction.EndToEndID; id != "" {
		moved.EndToEndID, err = pix.ParseEndToEndID(id)
	}
	return moved, err
}

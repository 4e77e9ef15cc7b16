package apipix

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/wire"
)

type received struct {
	EndToEndID string  `json:"endToEndId"`
	TxID       string  `json:"txid"`
	Value      string  `json:"valor"`
	Time       Time    `json:"horario"`
	Returns    Returns `json:"devolucoes"`
}

// isHeld reports whether the Pix is being held for a fraud check. It is then announced with an amount of zero,
// and again once it is released.
func (r received) isHeld() bool {
	amount, err := pix.ParseDecimal(r.Value)
	return err == nil && amount == 0
}

var errHeld = errors.New("the Pix is being held")

// FindPix implements provider.PixFinder.
func (a *API) FindPix(ctx context.Context, id pix.EndToEndID) []provider.Observation {
	reply, err := a.Client.Do(ctx, wire.Request{Method: http.MethodGet, Path: a.pixPath(id)})
	if err != nil {
		return []provider.Observation{wire.Failure(err)}
	}
	if !reply.OK() {
		return []provider.Observation{readError(reply, a.LookupErrors, lookupErrors)}
	}
	var held received
	_ = json.Unmarshal(reply.Body, &held) // ReadPix reports what is wrong with the other fields.
	if held.EndToEndID != string(id) {
		return []provider.Observation{reply.Observe(provider.Unclear, "")}
	}
	if held.isHeld() {
		return []provider.Observation{reply.Observe(provider.Unclear, "")}
	}
	return ReadPix(reply.Body)
}

func (a *API) pixPath(id pix.EndToEndID) string {
	return a.Prefix + "/pix/" + url.PathEscape(string(id))
}

// ReadPix translates a Pix received, from a webhook or a list. The first observation is the Pix
// itself, with the returns that are not ours. One follows for each refund under a key, and for each
// return that cannot be read. A Pix that is being held gives none.
func ReadPix(item []byte) []provider.Observation { return readPixItem(item, KeyOf) }

func readPixItem(item []byte, refundKey KeyReader) []provider.Observation {
	found, rest, err := readPix(item, refundKey)
	if errors.Is(err, errHeld) {
		return nil
	}
	if err != nil {
		return []provider.Observation{wire.Unreadable(found.Key, item, err)}
	}
	found.Detail = wire.Text(string(item))
	return append([]provider.Observation{found}, rest...)
}

func readPix(item []byte, refundKey KeyReader) (found provider.Observation, rest []provider.Observation, err error) {
	var held received
	err = json.Unmarshal(item, &held)
	found = provider.Observation{Outcome: provider.Found, Key: KeyOf(held.TxID)}
	if err != nil {
		return found, nil, err
	}
	if held.isHeld() {
		return found, nil, errHeld
	}
	credit, err := Movement(payment.In, held.EndToEndID, held.Value, held.Time)
	if err != nil {
		return found, nil, err
	}
	credit.ChargeID = wire.Text(held.TxID)
	found.Movements = []provider.Movement{credit}
	for _, part := range held.Returns {
		refund, err := readRefund(part, credit.EndToEndID, refundKey)
		switch {
		case err != nil:
			rest = append(rest, UnreadableReturn(refund.Key, credit.EndToEndID, part, err))
		case refund.Key == uuid.Nil:
			found.Movements = append(found.Movements, refund.Movements...)
		default:
			refund.Detail = wire.Text(string(part))
			rest = append(rest, refund)
		}
	}
	return found, rest, nil
}

// UnreadableReturn reports a return that cannot be read, naming the Pix that it is part of.
func UnreadableReturn(key uuid.UUID, original pix.EndToEndID, item []byte, cause error) provider.Observation {
	return wire.Unreadable(key, append([]byte("in a return of "+original+": "), item...), cause)
}

// Movement reads the fields of a settled Pix or return.
func Movement(direction payment.Direction, id, value string, at Time) (provider.Movement, error) {
	endToEndID, idErr := pix.ParseEndToEndID(id)
	amount, amountErr := Amount(value)
	moved := provider.Movement{EndToEndID: endToEndID, Direction: direction, Amount: amount, At: at.Time}
	return moved, errors.Join(idErr, amountErr)
}

// Amount reads a decimal amount above zero.
func Amount(value string) (pix.Amount, error) {
	amount, err := pix.ParseDecimal(value)
	if err == nil && amount <= 0 {
		return 0, errors.New("the amount is zero")
	}
	return amount, err
}

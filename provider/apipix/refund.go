package apipix

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/wire"
)

// clockMargin widens a search, for a provider whose clock differs from ours.
const clockMargin = 24 * time.Hour

type refundBody struct {
	Value string `json:"valor"`
}

// Return is a "devolução": part of a Pix that goes back.
type Return struct {
	ID     string `json:"id"`
	RtrID  string `json:"rtrId"`
	Value  string `json:"valor"`
	Nature string `json:"natureza"`
	Time   Time   `json:"horario"`
	Status string `json:"status"`
}

var returnStates = map[string]provider.State{
	"EM_PROCESSAMENTO": provider.InProgress,
	"DEVOLVIDO":        provider.Paid,
	"NAO_REALIZADO":    provider.Failed,
}

// Settled gives the return as a movement, or none if it is pending or has failed.
func (r Return) Settled(direction payment.Direction, original pix.EndToEndID) ([]provider.Movement, error) {
	state, known := returnStates[r.Status]
	if !known {
		return nil, ErrUnknownStatus
	}
	if state != provider.Paid {
		return nil, nil
	}
	moved, err := Movement(direction, r.RtrID, r.Value, r.Time)
	if err != nil {
		return nil, err
	}
	moved.Original = original
	return []provider.Movement{moved}, nil
}

func (a *API) refundPath(order provider.Order) string {
	return a.pixPath(order.Original) + "/devolucao/" + url.PathEscape(ID(order))
}

func refundReader(order provider.Order) Reader {
	return func(body []byte) (provider.Observation, error) {
		return readRefund(body, order.Original, OnlyKeyOf(order))
	}
}

// readRefund gives a record for a return under a key, and otherwise its movement, if any.
func readRefund(body []byte, original pix.EndToEndID, keyOf KeyReader) (provider.Observation, error) {
	var held Return
	decodeErr := json.Unmarshal(body, &held)
	found := provider.Observation{Outcome: provider.Found}
	// A fraud return is never ours, even if the provider's id for it looks like a key.
	if !strings.HasPrefix(held.Nature, "MED_") {
		found.Key = keyOf(held.ID)
	}
	settled, err := held.Settled(payment.Out, original)
	if err := errors.Join(decodeErr, err); err != nil {
		return found, err
	}
	if found.Key == uuid.Nil {
		found.Movements = settled
		return found, nil
	}
	record := provider.Record{Kind: payment.Refund, State: returnStates[held.Status], Original: original}
	if record.Amount, err = Amount(held.Value); err != nil {
		return found, err
	}
	// The id of a return under way links it to its movement, should that come first.
	record.EndToEndID, _ = pix.ParseEndToEndID(held.RtrID)
	if record.State == provider.Paid {
		record.At = held.Time.Time
	}
	if record.State == provider.Failed {
		found.Code = held.Status
	}
	found.Record = &record
	return found, nil
}

// searchRefund finds a refund whose original Pix is not known, among all that it could belong to.
func (a *API) searchRefund(ctx context.Context, order provider.Order) provider.Observation {
	if order.Since.IsZero() {
		return wire.Failure(errors.New("a refund's lookup needs its original Pix or its date"))
	}
	window := provider.Window{
		From:         order.Since.Add(-pix.RefundWindow - clockMargin),
		To:           time.Now().Add(clockMargin),
		OnlyReturned: true,
	}
	absent := provider.Observation{Outcome: provider.NoSuchKey, Detail: "not among the returns of any Pix received"}
	read := func(row []byte) []provider.Observation { return readPixItem(row, OnlyKeyOf(order)) }
	for page, err := range a.Scan(ctx, Listing{Path: a.Prefix + "/pix", Read: read}, window) {
		if err != nil {
			return wire.Failure(err)
		}
		for _, row := range page {
			if row.Key == order.Key && row.Record != nil {
				return row
			}
			// The quotes keep a short id from matching part of another value.
			if row.Outcome == provider.Unreadable && strings.Contains(row.Detail, `"`+ID(order)+`"`) {
				absent = row
			}
		}
	}
	return absent
}

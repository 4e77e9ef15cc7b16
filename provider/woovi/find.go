package woovi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/wire"
)

var notReceived = provider.Observation{Outcome: provider.NoSuchKey, Detail: "the transaction is not a Pix received"}

// FindPix implements provider.PixFinder. A return does not name its original at Woovi, so the Pix comes
// with its returns only if it paid a charge, and was the only Pix to pay it.
func (a *Adapter) FindPix(ctx context.Context, id pix.EndToEndID) []provider.Observation {
	row, failure := a.findTransaction(ctx, string(id))
	if row == nil {
		return []provider.Observation{failure}
	}
	found := a.readReceived(ctx, row)
	if found.Outcome != provider.Found {
		return []provider.Observation{found}
	}
	returns, err := a.returnsOf(ctx, found.Movements[0])
	if err != nil {
		return []provider.Observation{readFailure(err)}
	}
	return append([]provider.Observation{found}, returns...)
}

// findTransaction gives the transaction with this endToEndId, or else nil and the reason. As in Lookup,
// no error is believed by itself.
func (a *Adapter) findTransaction(ctx context.Context, id string) (json.RawMessage, provider.Observation) {
	reply, err := a.ask(ctx, "transaction", id)
	if err != nil {
		return nil, wire.Failure(err)
	}
	body, _ := decode[struct{ Transaction json.RawMessage }](reply.Body)
	switch {
	case reply.OK() && endToEndIDOf(body.Transaction) == id:
		return body.Transaction, provider.Observation{}
	case turnedAway(reply.Status):
		return nil, reply.Observe(provider.Unavailable, "")
	case !mayMeanUnknown(reply.Status):
		return nil, reply.Observe(provider.Unclear, "")
	}
	first, err := a.firstPage(ctx, listing{collection: "transaction"})
	if err != nil {
		return nil, readFailure(fmt.Errorf("searching the list after %s: %w", reply.Detail(), err))
	}
	for _, row := range first.rows {
		if endToEndIDOf(row) == id {
			return row, provider.Observation{}
		}
	}
	if !first.more {
		return nil, reply.Observe(provider.NoSuchKey, "")
	}
	unknown, err := a.provesUnknown(ctx, comparison{
		collection: "transaction", asked: id, answer: reply,
		madeUp: madeUpEndToEndID(), listed: lastID(first.rows, endToEndIDOf),
	})
	switch {
	case err != nil:
		return nil, readFailure(fmt.Errorf("testing the answer %s: %w", reply.Detail(), err))
	case unknown:
		return nil, reply.Observe(provider.NoSuchKey, "")
	}
	return nil, reply.Observe(provider.Unclear, "")
}

func endToEndIDOf(row json.RawMessage) string {
	line, _ := decode[transaction](row)
	return line.EndToEndID
}

// madeUpEndToEndID is well formed, so that it gets the error for an unknown id and not for a bad one.
func madeUpEndToEndID() string {
	now := time.Now()
	return string(pix.NewEndToEndID('E', wooviISPB, now, uint64(now.UnixNano())))
}

// readReceived says Found, with one movement, if the transaction is a settled Pix received.
func (a *Adapter) readReceived(ctx context.Context, row json.RawMessage) provider.Observation {
	line, err := decode[transaction](row)
	hasCharge := line.Charge.CorrelationID != ""
	switch {
	case err != nil:
		return wire.Unreadable(line.key(), row, err)
	case line.Type == typeWithdraw, line.Type == typeRefund, line.Type == typeReversal, line.Status == "REJECTED",
		!hasCharge && line.direction() == payment.Out:
		return notReceived
	case line.Type != typePayment:
		return wire.Unreadable(line.key(), row, errors.New("the type is unknown"))
	}
	found, err := line.observe(payment.In, "")
	if err != nil {
		return wire.Unreadable(line.key(), row, err)
	}
	if len(found.Movements) == 0 {
		return wire.Failure(errors.New("the Pix has not settled yet"))
	}
	// Woovi's examples give this type to a Pix sent as well, so it may be one of the account's payouts.
	if !hasCharge && line.direction() == "" {
		if sent, err := a.isPayout(ctx, found.Movements[0]); err != nil {
			return readFailure(err)
		} else if sent {
			return notReceived
		}
	}
	found.Detail = wire.Text(string(row))
	return found
}

func (a *Adapter) isPayout(ctx context.Context, moved provider.Movement) (bool, error) {
	query := listing{collection: "payment", from: moved.At.Add(-lookBack), to: cmp.Or(moved.At, time.Now()).Add(clockSlack)}
	for row, err := range a.rows(ctx, query) {
		if err != nil {
			return false, err
		}
		if held, _ := decode[payout](row); held.Transaction.EndToEndID == string(moved.EndToEndID) {
			return true, nil
		}
	}
	return false, nil
}

// returnsOf reads the returns of the charge that a Pix paid, as List does, and keeps those of that Pix.
func (a *Adapter) returnsOf(ctx context.Context, received provider.Movement) ([]provider.Observation, error) {
	if received.ChargeID == "" {
		return nil, nil
	}
	var returns []provider.Observation
	s := a.newStatement(provider.Window{From: received.At, OnlyReturned: true}, func(page []provider.Observation, _ error) bool {
		returns = append(returns, page...)
		return true
	})
	if err := s.read(ctx, listing{collection: "transaction", filter: url.Values{"charge": {received.ChargeID}}}); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(returns, func(seen provider.Observation) bool {
		if seen.Record != nil {
			return seen.Record.Original != received.EndToEndID
		}
		return seen.Outcome == provider.Found && seen.Movements[0].Original != received.EndToEndID
	}), nil
}

package woovi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/wire"
)

// clockSlack widens a search by what the Date header cannot show of the gap between two clocks.
const clockSlack = 10 * time.Second

var collections = map[payment.Kind]string{
	payment.Withdrawal: "payment",
	payment.Deposit:    "charge",
	payment.Refund:     "refund",
}

// Spellings implements provider.KeySpeller. A correlationID is any text.
func (a *Adapter) Spellings(kind payment.Kind, id string, key uuid.UUID) []string {
	return wire.TextSpellings(kind, id, key)
}

// Lookup implements provider.Adapter. Woovi does not document its answer to an unknown key, and
// uses 400 for every error. So no error is believed by itself: the key is unknown if it is also absent
// from a complete list of what was made since it can first have been sent, or, where that list is
// long, if the error proves to be the one for an unknown key.
func (a *Adapter) Lookup(ctx context.Context, order provider.Order) provider.Observation {
	if _, known := collections[order.Kind]; !known {
		return unknownKind(order.Kind)
	}
	seen, reply := a.fetch(ctx, order)
	if !mayMeanUnknown(reply.Status) && !showsNamesake(order, reply) {
		return seen
	}
	seen, err := a.search(ctx, order, reply)
	if err != nil {
		return readFailure(fmt.Errorf("searching the list after %s: %w", reply.Detail(), err))
	}
	return seen
}

// showsNamesake reports whether a spelled key was answered with another entry. The route also takes
// Woovi's own ids, and a caller's id may equal one of those.
func showsNamesake(order provider.Order, reply wire.Reply) bool {
	if order.Spelling == "" || !reply.OK() {
		return false
	}
	body, _ := decode[envelope](reply.Body)
	shown := body.entry(order.Kind).correlationID()
	return shown != "" && shown != order.Spelling
}

// search decides a lookup that got the given reply in place of the order's entry.
func (a *Adapter) search(ctx context.Context, order provider.Order, reply wire.Reply) (provider.Observation, error) {
	query, absent := listingSince(order, reply), reply.Observe(provider.NoSuchKey, "")
	first, err := a.firstPage(ctx, query)
	if err != nil {
		return provider.Observation{}, err
	}
	if seen, listed := a.findRow(ctx, order, first.rows); listed {
		return seen, nil
	}
	if !first.more {
		return absent, nil
	}
	// The list of refunds takes no dates, so it can be long while the part that matters is short.
	endsSoon := query.collection == "refund" && len(first.rows) > 0 && descendsPast(first.rows[len(first.rows)/2:], query.from)
	if !endsSoon {
		unknown, err := a.provesUnknown(ctx, comparison{
			collection: query.collection, asked: wire.KeyText(order), answer: reply,
			madeUp: uuid.NewString(), listed: lastID(first.rows, correlationOf),
		})
		if err != nil {
			return provider.Observation{}, err
		}
		if unknown {
			return absent, nil
		}
	}
	for rows, err := range a.pages(ctx, query) {
		if err != nil {
			return provider.Observation{}, err
		}
		if seen, listed := a.findRow(ctx, order, rows); listed {
			return seen, nil
		}
	}
	return absent, nil
}

// listingSince asks for all that was made since the order can first have been sent, by either clock.
func listingSince(order provider.Order, reply wire.Reply) listing {
	from, to := order.Since, time.Now()
	if theirs, err := http.ParseTime(reply.Header.Get("Date")); err == nil {
		from, to = from.Add(min(theirs.Sub(to), 0)), to.Add(max(theirs.Sub(to), 0))
	}
	return listing{collection: collections[order.Kind], from: from.Add(-clockSlack), to: to.Add(clockSlack)}
}

// findRow reads the row that holds the order's key, if one does.
func (a *Adapter) findRow(ctx context.Context, order provider.Order, rows []json.RawMessage) (provider.Observation, bool) {
	id := wire.KeyText(order)
	for _, row := range rows {
		held, err := decodeRow(order.Kind, row)
		switch {
		case held.correlationID() == id && err != nil:
			return wire.Unreadable(order.Key, row, err), true
		case held.correlationID() == id:
			return a.complete(ctx, order.Key, held, row), true
		case order.Spelling != "" && held.correlationID() != "":
			// A caller's id, such as "1001", may also be the correlationID of a customer in another's row.
		case mentions(row, id):
			return wire.Unreadable(order.Key, row, errors.New("a row holds the key in an unexpected place")), true
		}
	}
	return provider.Observation{}, false
}

// decodeRow reads a list's row. After an error, the entry still has the key if that was readable.
func decodeRow(kind payment.Kind, row json.RawMessage) (entry, error) {
	switch kind {
	case payment.Deposit:
		return decode[charge](row)
	case payment.Refund:
		return decode[refund](row)
	default:
		return decode[payout](row)
	}
}

func decode[T any](item []byte) (value T, err error) {
	err = json.Unmarshal(item, &value)
	return value, err
}

// fetch asks for the entry under the order's key.
func (a *Adapter) fetch(ctx context.Context, order provider.Order) (provider.Observation, wire.Reply) {
	reply, err := a.ask(ctx, collections[order.Kind], wire.KeyText(order))
	switch {
	case err != nil:
		return wire.Failure(err), reply
	case reply.OK():
		return a.readReply(ctx, order, reply), reply
	case turnedAway(reply.Status):
		return reply.Observe(provider.Unavailable, ""), reply
	}
	return reply.Observe(provider.Unclear, ""), reply
}

func (a *Adapter) readReply(ctx context.Context, order provider.Order, reply wire.Reply) provider.Observation {
	body, err := decode[envelope](reply.Body)
	held := body.entry(order.Kind)
	if held.correlationID() != wire.KeyText(order) {
		return reply.Observe(provider.Unclear, "")
	}
	if err != nil {
		return wire.Unreadable(order.Key, []byte(reply.Detail()), err)
	}
	return a.complete(ctx, order.Key, held, []byte(reply.Detail()))
}

// complete reads the entry under key, and asks for what Woovi keeps apart from it. Whatever goes wrong
// in those further calls is Unclear, since the entry exists.
func (a *Adapter) complete(ctx context.Context, key uuid.UUID, held entry, raw []byte) provider.Observation {
	unclear := func(err error) provider.Observation {
		failure := wire.Failure(err)
		failure.Outcome = provider.Unclear
		return failure
	}
	// Woovi's example of a refund's lookup has no status, but the return's transaction has one.
	if r, ok := held.(refund); ok && r.Status == "" && r.ReturnID != "" {
		line, err := a.transaction(ctx, r.ReturnID)
		if err != nil {
			return unclear(err)
		}
		r.Status, r.Time = line.Status, line.Time
		held = r
	}
	if c, ok := held.(charge); ok && a.isTestCharge(c.BRCode) {
		return wire.Unreadable(key, raw, errTestAccount)
	}
	found, err := held.observe()
	if err != nil {
		return wire.Unreadable(key, raw, err)
	}
	found.Key = key
	found.Detail = wire.Text(string(raw))
	if c, ok := held.(charge); ok && found.Record.State == provider.Paid {
		if found.Movements, err = a.paymentsOf(ctx, c.CorrelationID); err != nil {
			return unclear(err)
		}
	}
	return found
}

func (a *Adapter) transaction(ctx context.Context, id string) (transaction, error) {
	var body struct {
		Transaction transaction `json:"transaction"`
	}
	err := a.get(ctx, "/transaction/"+url.PathEscape(id), &body)
	if err == nil && body.Transaction.EndToEndID != id {
		err = errors.New("the provider showed another transaction than the one asked for")
	}
	return body.Transaction, err
}

// paymentsOf lists each Pix that paid a charge.
func (a *Adapter) paymentsOf(ctx context.Context, correlationID string) ([]provider.Movement, error) {
	var movements []provider.Movement
	for row, err := range a.rows(ctx, listing{collection: "transaction", filter: url.Values{"charge": {correlationID}}}) {
		if err != nil {
			return nil, err
		}
		line, err := decode[transaction](row)
		// The filter gives all that is related to the charge, fees and returns too.
		if line.Type != typePayment || line.Charge.CorrelationID != correlationID {
			continue
		}
		found, readErr := line.observe(payment.In, "")
		if err := errors.Join(err, readErr); err != nil {
			return nil, fmt.Errorf("a Pix of the charge is unreadable: %w: %s", err, row)
		}
		movements = append(movements, found.Movements...)
	}
	return movements, nil
}

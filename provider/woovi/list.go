package woovi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/wire"
)

// lookBack is how long before its money moved we search for a payment's or a refund's key.
const lookBack = 24 * time.Hour

// statement joins three lists. Transactions show all that moved, but only payments and refunds
// show keys, so what may have one waits until those have been read.
type statement struct {
	adapter          *Adapter
	window           provider.Window
	yield            func([]provider.Observation, error) bool
	payouts, returns map[pix.EndToEndID]provider.Observation
	sawRealCharge    bool
}

// List implements provider.Lister. Woovi lists a return under its own date.
func (a *Adapter) List(ctx context.Context, window provider.Window) iter.Seq2[[]provider.Observation, error] {
	return func(yield func([]provider.Observation, error) bool) {
		transactions := listing{collection: "transaction", from: window.From, to: window.To}
		if window.OnlyReturned {
			transactions.filter = url.Values{"type": {typeRefund}}
		}
		if err := a.newStatement(window, yield).read(ctx, transactions); err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

func (a *Adapter) newStatement(window provider.Window, yield func([]provider.Observation, error) bool) *statement {
	return &statement{
		adapter: a, window: window, yield: yield,
		payouts: map[pix.EndToEndID]provider.Observation{}, returns: map[pix.EndToEndID]provider.Observation{},
	}
}

// read yields the listed transactions, each under its key if it has one.
func (s *statement) read(ctx context.Context, transactions listing) error {
	// Transactions come first, so that no payout in them is newer than the list of payments.
	if err := s.readTransactions(ctx, transactions); err != nil {
		return err
	}
	if err := s.readPayments(ctx); err != nil {
		return err
	}
	if err := s.readRefunds(ctx); err != nil {
		return err
	}
	return s.flush()
}

// each yields, a page at a time, what read makes of each row.
func (s *statement) each(ctx context.Context, query listing, read func(json.RawMessage) ([]provider.Observation, error)) error {
	for rows, err := range s.adapter.pages(ctx, query) {
		if err != nil {
			return err
		}
		var found []provider.Observation
		for _, row := range rows {
			seen, err := read(row)
			if err != nil {
				return err
			}
			found = append(found, seen...)
		}
		if len(found) > 0 && !s.yield(found, nil) {
			return errStopped
		}
	}
	return nil
}

func (s *statement) readTransactions(ctx context.Context, query listing) error {
	return s.each(ctx, query, func(row json.RawMessage) ([]provider.Observation, error) {
		line, err := decode[transaction](row)
		if err := s.requireRealAccount(ctx, line); err != nil {
			return nil, err
		}
		var found provider.Observation
		var waiting map[pix.EndToEndID]provider.Observation
		switch {
		case line.showsOnlyInBalance():
			return nil, nil
		case err != nil:
		case line.isReturn():
			direction, original, callErr := s.adapter.traceReturn(ctx, line)
			if callErr != nil {
				return nil, callErr
			}
			found, err = line.observe(direction, original)
			if direction == "" && len(found.Movements) > 0 {
				err = errors.New("the return does not show which way it went")
			} else if direction == payment.Out {
				waiting = s.returns
			}
		case s.window.OnlyReturned:
		case line.Type == typeWithdraw:
			found, err = line.observe(payment.Out, "")
			waiting = s.payouts
		case line.Type == typePayment && line.Charge.CorrelationID == "" && line.direction() != payment.In:
			// Woovi's examples give this type to a Pix sent as well, so it may be one of our payouts.
			found, err = line.observe(cmp.Or(line.direction(), payment.In), "")
			waiting = s.payouts
		case line.Type == typePayment:
			found, err = line.observe(payment.In, "")
		default:
			err = errors.New("the type is unknown")
		}
		if err == nil && waiting != nil && len(found.Movements) > 0 {
			waiting[found.Movements[0].EndToEndID] = found
			return nil, nil
		}
		return report(found, err, line.key(), row), nil
	})
}

// traceReturn finds which way a listed return went and, if it can, the Pix that it sends back. The
// row names neither.
func (a *Adapter) traceReturn(ctx context.Context, line transaction) (direction payment.Direction, original string, err error) {
	if settled, _ := line.settled(); !settled || line.EndToEndID == "" {
		return "", "", nil
	}
	if line.Charge.CorrelationID != "" {
		paid, err := a.paymentsOf(ctx, line.Charge.CorrelationID)
		if len(paid) == 1 {
			original = string(paid[0].EndToEndID)
		}
		return payment.Out, original, err
	}
	if line.DebitParty == (party{}) {
		if line, err = a.transaction(ctx, line.EndToEndID); err != nil {
			return "", "", err
		}
	}
	if line.direction() == payment.In {
		original = line.Withdraw.EndToEndID
	}
	return line.direction(), original, nil
}

// readPayments yields the payments created in the window, and earlier ones that were paid in it.
func (s *statement) readPayments(ctx context.Context) error {
	if s.window.OnlyReturned {
		return nil
	}
	read := func(from, to time.Time, all bool) error {
		return s.each(ctx, listing{collection: "payment", from: from, to: to}, func(row json.RawMessage) ([]provider.Observation, error) {
			held, err := decode[payout](row)
			id := pix.EndToEndID(held.Transaction.EndToEndID)
			if _, waiting := s.payouts[id]; !all && !waiting {
				return nil, nil
			}
			delete(s.payouts, id)
			found, readErr := held.observe()
			return report(found, cmp.Or(err, readErr), held.key(), row), nil
		})
	}
	if err := read(s.window.From, s.window.To, true); err != nil || len(s.payouts) == 0 {
		return err
	}
	return read(s.window.From.Add(-lookBack), s.window.From, false)
}

// readRefunds yields under its key each return that a refund of ours asked for.
func (s *statement) readRefunds(ctx context.Context) error {
	if len(s.returns) == 0 {
		return nil
	}
	query := listing{collection: "refund", from: s.window.From.Add(-lookBack)}
	return s.each(ctx, query, func(row json.RawMessage) ([]provider.Observation, error) {
		held, _ := decode[refund](row) // A return whose refund is unreadable is reported without a key.
		madeAt := wire.Time(held.Time)
		tooOld := !madeAt.IsZero() && madeAt.Before(query.from)
		if held.ReturnID == "" && held.key() != uuid.Nil && !tooOld && s.awaitsReturnOf(held.Value) {
			// The row need not have the return's id, and without it our refund would be listed as a stranger's.
			var body envelope
			if err := s.adapter.get(ctx, "/refund/"+held.CorrelationID, &body); err != nil {
				return nil, err
			}
			if shown := cmp.Or(body.Refund, body.LookedUpRefund); shown.CorrelationID == held.CorrelationID {
				held.ReturnID = shown.ReturnID
			}
		}
		keyless, waiting := s.returns[pix.EndToEndID(held.ReturnID)]
		if !waiting || held.key() == uuid.Nil {
			return nil, nil
		}
		moved := keyless.Movements[0]
		delete(s.returns, moved.EndToEndID)
		return []provider.Observation{{Outcome: provider.Found, Key: held.key(), Record: &provider.Record{
			Kind: payment.Refund, State: provider.Paid,
			Amount: moved.Amount, EndToEndID: moved.EndToEndID, Original: moved.Original, At: moved.At,
		}}}, nil
	})
}

// awaitsReturnOf reports whether a return of this amount still lacks its key.
func (s *statement) awaitsReturnOf(amount pix.Amount) bool {
	for _, keyless := range s.returns {
		if keyless.Movements[0].Amount == amount {
			return true
		}
	}
	return false
}

// flush yields what turned out to have no key.
func (s *statement) flush() error {
	for _, waiting := range []map[pix.EndToEndID]provider.Observation{s.payouts, s.returns} {
		for ids := range slices.Chunk(slices.Sorted(maps.Keys(waiting)), pageSize) {
			found := make([]provider.Observation, len(ids))
			for i, id := range ids {
				found[i] = waiting[id]
			}
			if !s.yield(found, nil) {
				return errStopped
			}
		}
	}
	return nil
}

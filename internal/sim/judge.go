package sim

import (
	"slices"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/sandbox/books"
)

// This file is invariant 5, which holds the gateway to the provider's own books. Either side can
// break it, so it is checked after each commit and after each change to the books.

// records gives all that any provider has under a payout's key or its id, even if it has forgotten them.
func (w *world) records(r *request) (records []books.Record) {
	for _, s := range w.sites {
		records = append(records, s.books.History(direct.Kind(r.content.Kind), r.Key.String())...)
		if w.bySpelling[r.ExternalID] != nil {
			records = append(records, s.books.History(direct.Kind(r.content.Kind), r.ExternalID)...)
		}
	}
	return records
}

// record finds the request's own order in a given state.
func (w *world) record(r *request, state books.State) (books.Record, bool) {
	for _, record := range w.records(r) {
		if record.State == state && record.Amount == r.content.Amount && record.PixKey == r.content.PixKey.Value {
			return record, true
		}
	}
	return books.Record{}, false
}

// remembers reports whether a lookup would still show that a payout was paid.
func (w *world) remembers(r *request) bool {
	return slices.ContainsFunc(w.sites, func(s *site) bool {
		record, known := s.books.Lookup(direct.Kind(r.content.Kind), r.Key.String())
		return known && record.State == books.Paid
	})
}

// requestUnder gives the request that a key in the books belongs to, or nil.
func (w *world) requestUnder(key string) *request {
	if id, err := uuid.Parse(key); err == nil {
		return w.byKey[id]
	}
	return w.bySpelling[key]
}

func (s *site) judgeBooks() {
	for _, m := range s.books.Movements(s.judged) {
		s.judged = m.ID
		if m.Key == "" || m.Direction == books.In {
			continue
		}
		r := s.requestUnder(m.Key)
		if r == nil {
			fail("invariant 5: %s paid under %s, which is the key of no operation", s.Name, m.Key)
		}
		if m.Amount != r.content.Amount || m.PixKey != r.content.PixKey.Value {
			if r.usurped {
				continue
			}
			fail("invariant 5: %s paid %d to %q, and the caller asked for %+v", m.Key, m.Amount, m.PixKey, r.content)
		}
		if r.payments++; r.payments > 1 {
			s.breach(r, "invariant 5: %s was paid twice", r.Key)
		}
		if op := s.db.operation(r.Key); released(r.told) || op != nil && released(op.Status) {
			s.breach(r, "invariant 5: %s was paid after it had failed or been cancelled", r.Key)
		}
	}
}

func (w *world) judgeCommit(c *commit) {
	w.checkFunds(c)
	for _, m := range c.Movements.Inserted {
		actual, ok := w.sites[m.ProviderSeq-1].books.Movement(m.EndToEndID)
		if !ok || actual.Amount != m.Amount || string(actual.Direction) != string(m.Direction) || actual.Original != m.Original {
			fail("invariant 5: the gateway booked %+v, and the provider has %+v", *m, actual)
		}
	}
	for _, closed := range slices.Concat(c.Cases.Inserted, c.Cases.Updated) {
		// With no sign of the rewind, nobody is asked about a Pix that has all gone back, and that may have been assigned.
		w.balancesExcused = w.balancesExcused || w.blind() && closed.MovementSeq != 0 && closed.Resolution.Action == payment.Settled
	}
	for _, opened := range c.Cases.Inserted {
		if opened.Type != payment.CaseUnrequestedReturn {
			continue
		}
		actual, _ := w.sites[opened.ProviderSeq-1].books.Movement(opened.EndToEndID)
		if r := w.requestUnder(actual.Key); r != nil && !r.lost {
			fail("our own refund %s was taken for a return that nobody asked for", r.Key)
		}
	}
	for _, op := range c.operations {
		if op.Status != op.wasStatus || op.EndToEndID != "" && !op.wasNamed {
			w.judgeOperation(op.Operation)
			w.judgeFailure(op.Operation)
		}
	}
}

func (w *world) judgeOperation(op *core.Operation) {
	r := w.byKey[op.Key]
	switch {
	case r == nil:
		fail("invariant 5: the gateway stored an operation under %s, which is not its id's key", op.Key)
	case released(op.Status) && r.payments > 0:
		w.breach(r, "invariant 5: %s is %s, and was paid", op.Key, op.Status)
	case op.Status != payment.Succeeded || op.Kind == payment.Transfer:
	case paysOut(op.Kind) && r.payments == 0:
		fail("invariant 5: %s succeeded, and was not paid", op.Key)
	case op.EndToEndID != "" || op.Kind != payment.Withdrawal:
		actual, _ := w.sites[op.ProviderSeq-1].books.Movement(op.EndToEndID)
		if w.requestUnder(actual.Key) != r || actual.Amount != op.Amount || op.TaxID != "" && actual.Payer != string(op.TaxID) {
			fail("invariant 5: %s succeeded by a Pix that is not its own: %+v", op.Key, actual)
		}
	}
}

// judgeClaim checks a call that is about to be made, and gives its request.
func (w *world) judgeClaim(call *core.Call) *request {
	r, op, g := w.byKey[call.Order.Key], w.db.operation(call.Order.Key), &w.db.gateway
	switch {
	case r == nil:
		fail("invariant 5: a call goes out under %s, which is the key of no operation", call.Order.Key)
	case call.Send && (op == nil || !op.Sending || op.Calls != call.Number):
		fail("a send of %s goes out, and no commit has recorded it", r.Key)
	case !call.Send:
	case g.ChargesPaused || g.Unclaimed || (g.Paused || g.Recovering) && paysOut(op.Kind):
		fail("a send of %s was claimed during a pause or a recovery", r.Key)
	case paysOut(op.Kind):
		w.db.checkCover(op)
		w.judgeResend(op, call)
	}
	return r
}

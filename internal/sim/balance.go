package sim

import (
	"slices"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox/books"
)

// readBalance takes a reading as reconciliation does: it asks for the balance, books what the lists show, and
// looks up the payouts in progress. It gives nil if the lists failed, or the database was replaced meanwhile.
func (s *site) readBalance(list bool, done func(*core.Reading)) {
	era := s.era
	reading := &core.Reading{Provider: s.Name, Before: *s.row(), Balance: s.books.Available(), Lasting: s.stuckAfter}
	moved, inProgress := s.books.Movements(0), s.books.Pending()
	// Money that no open operation of ours accounts for is a true drift.
	unowned := slices.ContainsFunc(inProgress, func(record books.Record) bool {
		r := s.requestUnder(record.Key)
		op := s.db.operation(r.Key)
		return op == nil || op.Status != payment.Pending || op.ProviderSeq != reading.Before.Seq || r.payments > 0 || r.excused
	})
	unbooked, unnamed := s.unbooked(moved), s.anyUnnamed()
	finish := func(complete bool) {
		if !complete {
			done(nil)
			return
		}
		for _, record := range s.books.Pending() {
			if op := s.db.operation(s.requestUnder(record.Key).Key); op != nil && op.Status == payment.Pending {
				reading.UnderWay += record.Amount
			}
		}
		s.insist(func() []core.Command {
			if s.era != era {
				return []core.Command{core.Heartbeat{MaxAge: patience}}
			}
			return []core.Command{reading}
		}, func(error) {
			if s.era != era {
				done(nil)
				return
			}
			s.judgeReading(reading, list && !unowned && !unnamed && !s.anyUnnamed(), unbooked)
			done(reading)
		})
	}
	if list {
		s.reconcile(provider.Window{}, finish)
	} else {
		finish(true)
	}
}

// anyUnnamed reports whether a withdrawal has succeeded with no Pix yet. Until it has one, that Pix may be
// counted a second time, in suspense.
func (w *world) anyUnnamed() bool {
	for i := range w.db.operations {
		if op := &w.db.operations[i]; op.Kind == payment.Withdrawal && op.Status == payment.Succeeded && op.EndToEndID == "" {
			return true
		}
	}
	return false
}

func (s *site) row() *core.Provider {
	return &s.db.providers[slices.IndexFunc(s.db.providers, func(p core.Provider) bool { return p.Account == s.Account })]
}

// unbooked is what has left the account, less what has come in, beyond the totals in the database.
func (s *site) unbooked(moved []books.Movement) pix.Amount {
	net := s.row().In - s.row().Out
	for _, m := range moved {
		net -= m.Signed()
	}
	return net
}

// judgeReading fails a drift where all was booked, and a shortfall that misses a forgotten payout.
func (s *site) judgeReading(reading *core.Reading, allBooked bool, unbooked pix.Amount) {
	if s.databaseLost || s.Shared {
		return // the baseline, or the offset, is not the opening balance
	}
	s.reach(balanceAgrees, allBooked)
	if allBooked && reading.Drift != 0 && reading.Case == uuid.Nil {
		fail("%s shows a drift of %d, and all of its money is booked", s.Name, reading.Drift)
	}
	bookedSince := s.row().Out - reading.Before.Out
	if missing := unbooked - max(bookedSince, 0) - reading.UnderWay; !allBooked && s.listless && reading.Shortfall < missing {
		fail("%s is short by at least %d, and the reading says %d", s.Name, missing, reading.Shortfall)
	}
}

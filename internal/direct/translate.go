package direct

import (
	"cmp"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox/books"
)

var (
	toKind   = map[payment.Kind]books.Kind{payment.Withdrawal: books.Payout, payment.Deposit: books.Charge, payment.Refund: books.Refund}
	fromKind = map[books.Kind]payment.Kind{books.Payout: payment.Withdrawal, books.Charge: payment.Deposit, books.Refund: payment.Refund}
	states   = map[books.State]provider.State{
		books.Draft: provider.Draft, books.Pending: provider.InProgress, books.Paid: provider.Paid,
		books.Failed: provider.Failed, books.Expired: provider.Expired,
	}
	directions = map[books.Direction]payment.Direction{books.In: payment.In, books.Out: payment.Out}
)

// Kind is the books' name for a kind of operation. A transfer has none.
func Kind(kind payment.Kind) books.Kind { return toKind[kind] }

func booksKey(o provider.Order) string { return cmp.Or(o.Spelling, o.Key.String()) }

func toBooks(o provider.Order) books.Order {
	return books.Order{
		Kind: Kind(o.Kind), Key: booksKey(o), Amount: o.Amount, PixKey: o.PixKey.Value, TaxID: string(o.TaxID),
		Description: o.Description, ExpiresIn: o.ExpiresIn, Original: o.Original,
	}
}

// announce turns a notice into what its webhook would say.
func announce(notice books.Notice) provider.Observation {
	if notice.Movement.ID == 0 {
		return found(notice.Record)
	}
	return found(notice.Record, notice.Movement)
}

// answer shows the record that a send or a lookup met. A list cannot tell whose a spelled key is, but
// here the order says so.
func (a *Adapter) answer(order provider.Order, r books.Record) provider.Observation {
	r.Key = order.Key.String()
	return a.observe(r)
}

// observe shows a record as it stands, with all the money that it moved.
func (a *Adapter) observe(r books.Record) provider.Observation {
	switch {
	case r.State != books.Paid:
		return found(r)
	case r.Kind == books.Charge:
		return found(r, a.books.Payments(r.ID)...)
	}
	movement, _ := a.books.Movement(r.EndToEndID)
	return found(r, movement)
}

func (a *Adapter) returnsOfPayout(r books.Record) (returns []provider.Movement) {
	if r.Kind != books.Payout || r.State != books.Paid {
		return nil
	}
	for _, m := range a.books.Returns(r.EndToEndID) {
		returns = append(returns, toMovement(m))
	}
	return returns
}

// found shows a record under its key. Movements are listed unless the record stands for them.
func found(r books.Record, movements ...books.Movement) provider.Observation {
	seen := provider.Observation{Outcome: provider.Found}
	if key, err := uuid.Parse(r.Key); err == nil {
		seen.Key, seen.Code, seen.Record = key, r.FailureCode, toRecord(r)
		if r.Kind != books.Charge {
			return seen
		}
	}
	for _, m := range movements {
		seen.Movements = append(seen.Movements, toMovement(m))
	}
	return seen
}

func toMovement(m books.Movement) provider.Movement {
	movement := provider.Movement{
		EndToEndID: m.EndToEndID, Direction: directions[m.Direction], Amount: m.Amount,
		Original: m.Original, Payer: pix.TaxID(m.Payer), At: m.At,
	}
	if m.Type == books.PixReceived {
		movement.ChargeID = m.Key
	}
	return movement
}

func toRecord(r books.Record) *provider.Record {
	record := &provider.Record{
		Kind: fromKind[r.Kind], State: states[r.State], Amount: r.Amount, PixKey: r.PixKey,
		Original: r.Original, BRCode: r.BRCode, ExpiresAt: r.ExpiresAt,
	}
	if r.Kind != books.Charge {
		record.EndToEndID = r.EndToEndID
	}
	if r.State == books.Paid {
		record.At = r.ClosedAt
	}
	return record
}

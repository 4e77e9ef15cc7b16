package core

import (
	"slices"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// Event is a stored event. It refers to its rows, and keeps of them only what may change later.
type Event struct {
	Seq  int64
	ID   uuid.UUID
	Type payment.EventType
	At   Time

	OperationSeq int64
	Status       payment.Status
	Stage        payment.Stage
	// Previous is the same operation's event before this one.
	Previous int64

	MovementSeq int64
	Account     string
	// Amount is negative where the event undoes a booking.
	Amount pix.Amount

	CaseSeq int64
	// Entry is the money that the event reports, if any.
	Entry Entry
}

func (op *Operation) subject() string { return string(op.Key[:]) }

var statusWords = map[payment.Status]string{
	payment.Succeeded: ".succeeded", payment.Failed: ".failed", payment.Cancelled: ".cancelled", payment.Expired: ".expired",
}

// announce reports an operation's new status.
func (b *Batch) announce(op *Operation, m *Movement) int64 {
	var id uuid.UUID
	switch op.Status {
	case payment.Succeeded:
		id = b.successID(op, m)
	case payment.Failed, payment.Cancelled:
		// One id for both: after a restore the caller cancels what had failed, and must release once.
		id = factID("released", op.subject())
	default:
		id = factID(string(op.Status), op.subject())
	}
	return b.emit(id, payment.EventType(string(op.Kind)+statusWords[op.Status]), op, m, nil)
}

// A consumer applies each event id once. So whatever takes a movement to a wallet must have one id in every
// history, whichever way it comes about. For money that came in, that id is made from the movement. For money
// that left under a provider key it is made from the key, because a withdrawal can succeed before its Pix has
// a name. A payout that a rewind has lost, and that nobody repeats, is then booked under the id that it had.

func (m *Movement) bookedID() uuid.UUID { return factID("booked", m.subject()) }

func paidID(key uuid.UUID) uuid.UUID { return factID(string(payment.Succeeded), string(key[:])) }

// successID names an operation's success. m is the movement that settles it, if any.
func (b *Batch) successID(op *Operation, m *Movement) uuid.UUID {
	switch {
	case op.Kind == payment.Deposit:
		return m.bookedID()
	case op.Account == payment.Suspense:
		// No wallet pays for this refund yet. One does, under the key's id, when its Pix is assigned.
		return factID("refunded from suspense", op.subject())
	case m != nil && (m.TookKeyID || op.HasCases && b.keyIDTaken(op.Key)):
		return m.bookedID()
	default:
		return paidID(op.Key)
	}
}

// bookingID names the booking of a movement to a wallet, where that is not an operation's success.
func (b *Batch) bookingID(m *Movement) uuid.UUID {
	if m.Direction == payment.In || !m.keyed() || m.TookKeyID || b.keyIDTaken(m.Key) {
		return m.bookedID()
	}
	if op := b.operation(m.Key); op != nil {
		refundedFromSuspense := op.Account == payment.Suspense && op.EndToEndID == m.EndToEndID
		if !refundedFromSuspense && !released(op.Status) || op.KeyIDTaken {
			return m.bookedID() // the key's id is for that operation's own payment
		}
		op.KeyIDTaken = true
	}
	m.TookKeyID = true
	return paidID(m.Key)
}

// keyIDTaken reports whether a movement with no operation has been booked under a key's id.
func (b *Batch) keyIDTaken(key uuid.UUID) bool {
	return slices.ContainsFunc(b.strays.get(key), func(m *Movement) bool { return m.TookKeyID })
}

// announceMovement reports the booking of a movement that settles no operation.
func (b *Batch) announceMovement(m *Movement, op *Operation) int64 {
	switch {
	case m.Account == payment.Suspense:
		return b.emit(factID("unmatched", m.subject()), payment.PixUnmatched, op, m, nil)
	case m.Direction == payment.In:
		return b.emit(b.bookingID(m), payment.WithdrawalReturned, op, m, nil)
	default:
		return b.emit(b.bookingID(m), payment.DepositReturned, op, m, nil)
	}
}

func (b *Batch) emit(id uuid.UUID, kind payment.EventType, op *Operation, m *Movement, c *Case) int64 {
	event := Event{Seq: next(&b.gateway.LastEvent), ID: id, Type: kind, At: b.now}
	if op != nil {
		event.OperationSeq, event.Status, event.Stage = op.Seq, op.Status, op.Stage()
		event.Previous, op.LastEvent = op.LastEvent, event.Seq
	}
	if m != nil {
		event.MovementSeq, event.Account, event.Amount = m.Seq, m.Account, m.Amount
	}
	if c != nil {
		event.CaseSeq = c.Seq
	}
	b.events = append(b.events, event)
	return event.Seq
}

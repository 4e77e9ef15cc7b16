package core

import (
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
	switch {
	case op.Status == payment.Succeeded && op.Kind == payment.Deposit:
		id = m.bookedID()
	case op.Status == payment.Failed || op.Status == payment.Cancelled:
		// One id for both: after a restore the caller cancels what had failed, and must release once.
		id = factID("released", op.subject())
	default:
		id = factID(string(op.Status), op.subject())
	}
	return b.emit(id, payment.EventType(string(op.Kind)+statusWords[op.Status]), op, m, nil)
}

// bookedID names a movement's booking to its holder, whichever way that came about.
func (m *Movement) bookedID() uuid.UUID { return factID("booked", m.subject()) }

// announceMovement reports the booking of a movement that settles no operation.
func (b *Batch) announceMovement(m *Movement, op *Operation) int64 {
	switch {
	case m.Account == payment.Suspense:
		return b.emit(factID("unmatched", m.subject()), payment.PixUnmatched, op, m, nil)
	case m.Direction == payment.In:
		return b.emit(m.bookedID(), payment.WithdrawalReturned, op, m, nil)
	default:
		return b.emit(m.bookedID(), payment.DepositReturned, op, m, nil)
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

package sim

import (
	"strings"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// checkEvents is invariant 4.
func (d *database) checkEvents(c *commit) {
	for i := range c.Events {
		event := &c.Events[i]
		if d.tally.eventIDs[event.ID] {
			fail("invariant 4: event %d, %s, has the id of an earlier one", event.Seq, event.Type)
		}
		d.tally.eventIDs[event.ID] = true
		// A backend may go by the event's type and not by its effects, so both must give the entry.
		if told, booked := effectByType(d.public(event)), bookedBy(event); told != booked {
			fail("invariant 4: by its type, event %d, %s, tells a consumer %v, and its entry books %v", event.Seq, event.Type, told, booked)
		}
		if told, booked := effectOf(d.public(event)), bookedBy(event); told != booked {
			fail("invariant 4: event %d, %s, tells a consumer %v, and its entry books %v", event.Seq, event.Type, told, booked)
		}
	}
	for _, op := range c.operations {
		checkStatusEvents(op, c.Events)
	}
	for _, m := range c.movements {
		d.checkBookingEvents(m, c)
	}
}

func reportsStatus(event *core.Event) bool {
	_, word, _ := strings.Cut(string(event.Type), ".")
	return event.OperationSeq != 0 && strings.EqualFold(word, string(event.Status))
}

// checkStatusEvents follows an operation's events from its old status, and must reach its new one.
func checkStatusEvents(op operationChange, events []core.Event) {
	if op.wasStatus.Final() && op.Status != op.wasStatus {
		fail("invariant 4: %s went from %s to %s", op.Key, op.wasStatus, op.Status)
	}
	if op.Kind == "" {
		return // an id that was cancelled unseen has its event when it is created
	}
	status := op.wasStatus
	if op.wasKind == "" {
		status = payment.Pending
	}
	for i := range events {
		if event := &events[i]; event.OperationSeq == op.Seq && reportsStatus(event) {
			if status.Final() || status == event.Status {
				fail("invariant 4: %s is reported for %s, which was already %s", event.Type, op.Key, status)
			}
			status = event.Status
		}
	}
	if status != op.Status {
		fail("invariant 4: %s is %s, and its events leave it %s", op.Key, op.Status, status)
	}
}

// checkBookingEvents follows a movement's events from its old account, and must reach its new one.
func (d *database) checkBookingEvents(m movementChange, c *commit) {
	account := m.wasAccount
	for i := range c.Events {
		event := &c.Events[i]
		if event.MovementSeq != m.Seq || event.CaseSeq != 0 {
			continue
		}
		if event.Amount < 0 {
			account = payment.Suspense // its booking is undone
			continue
		}
		if account != "" && account != payment.Suspense {
			fail("invariant 4: %s books %s again, which %s holds", event.Type, m.EndToEndID, account)
		}
		account = event.Account
	}
	// A withdrawal that succeeded before its Pix had a name has had its event.
	op := row(d.operations, m.OperationSeq)
	named := op != nil && op.Kind == payment.Withdrawal && op.EndToEndID == m.EndToEndID && op.Account == m.Account
	if account != m.Account && !named {
		fail("invariant 4: %s holds %s, and its events leave it with %q", m.Account, m.EndToEndID, account)
	}
}

func (d *database) public(e *core.Event) payment.Event {
	m := row(d.movements, e.MovementSeq)
	var original *core.Operation
	if m != nil && d.movement(m.OriginalID()) != nil {
		original = row(d.operations, d.movement(m.OriginalID()).OperationSeq)
	}
	return e.Public(row(d.operations, e.OperationSeq), m, row(d.cases, e.CaseSeq), original)
}

// effect is money that leaves one of the caller's accounts, reaches one, or both.
type effect struct {
	from, to string
	amount   pix.Amount
}

// newEffect leaves out the accounts that a caller does not keep.
func newEffect(from, to string, amount pix.Amount) effect {
	keep := func(account string) string {
		if payment.IsWallet(account) || account == payment.Business {
			return account
		}
		return ""
	}
	if from, to = keep(from), keep(to); from == to {
		return effect{}
	}
	return effect{from, to, amount}
}

func bookedBy(event *core.Event) effect {
	return newEffect(event.Entry.From.Account, event.Entry.To.Account, event.Entry.Amount)
}

package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// consumer is the caller's reader of events. It keeps balances of its own, and no restore rewinds it.
type consumer struct {
	// cursor counts the events that it has read, and cursorAt is the time of the last.
	cursor   int
	cursorAt core.Time
	// reporting is set while the gateway is being shown a cursor that it lacks.
	reporting bool
	// seen is what each event did to the balances.
	seen     map[uuid.UUID]effect
	balances map[string]pix.Amount
	// transferred holds the keys of the transfers that it has applied.
	transferred map[uuid.UUID]bool
	// received is the Pix that it has heard of, which the caller may refund.
	received []payment.Movement
}

func newConsumer() consumer {
	return consumer{seen: map[uuid.UUID]effect{}, balances: map[string]pix.Amount{}, transferred: map[uuid.UUID]bool{}}
}

// effectOf is all that a business must know to keep its balances from the events.
func effectOf(event payment.Event) (change effect) {
	for _, each := range event.Effects {
		if each.Amount < 0 {
			change.from, change.amount = each.Wallet, -each.Amount
		} else {
			change.to, change.amount = each.Wallet, each.Amount
		}
	}
	return change
}

func effectByType(event payment.Event) effect {
	op, m := event.Operation, event.Movement
	switch event.Type {
	case payment.WithdrawalSucceeded, payment.RefundSucceeded:
		return newEffect(cmp.Or(op.Wallet, payment.Business), "", op.Amount)
	case payment.TransferSucceeded:
		return newEffect(op.From, op.To, op.Amount)
	case payment.DepositSucceeded, payment.PixAssigned, payment.WithdrawalReturned, payment.DepositReturned:
		if m.Direction == payment.In {
			return newEffect("", m.Wallet, m.Amount)
		}
		return newEffect(m.Wallet, "", m.Amount)
	default:
		return effect{}
	}
}

// consume reads the feed to its end. It sometimes starts a little back, as delivery is at least once.
func (w *world) consume() {
	c := &w.consumer
	if last := row(w.db.events, int64(c.cursor)); c.cursor > 0 && (last == nil || last.At != c.cursorAt) {
		w.showLostCursor()
		return
	}
	if w.strikes(0.05) {
		c.cursor = max(c.cursor-w.IntN(8), 0)
	}
	for ; c.cursor < len(w.db.events); c.cursor++ {
		stored := &w.db.events[c.cursor]
		c.cursorAt = stored.At
		if _, seen := c.seen[stored.ID]; seen {
			if reportsStatus(stored) {
				w.tell(w.byKey[row(w.db.operations, stored.OperationSeq).Key], stored.Status)
			}
			continue
		}
		event := w.db.public(stored)
		change := effectOf(event)
		if c.seen[stored.ID] = change; change.amount != 0 {
			c.balances[change.from] -= change.amount
			c.balances[change.to] += change.amount
			if w.Trace != nil {
				w.tracef("consumer applies event %d %s: %v", stored.Seq, event.Type, change)
			}
		}
		if reportsStatus(stored) {
			w.tell(w.byKey[row(w.db.operations, stored.OperationSeq).Key], stored.Status)
		}
		if event.Type == payment.TransferSucceeded {
			c.transferred[row(w.db.operations, stored.OperationSeq).Key] = true
		}
		if m := event.Movement; m != nil && event.Case == nil && stored.Amount > 0 && m.Direction == payment.In && m.OriginalEndToEndID == "" {
			if row(w.db.movements, stored.MovementSeq).Direction == payment.In { // and not the undoing of a payout
				c.received = append(c.received, *m)
			}
		}
	}
}

// showLostCursor does what the feed does with a cursor that it lacks. The consumer then reads from the start.
func (w *world) showLostCursor() {
	c := &w.consumer
	if w.databaseLost {
		c.cursor = 0 // another database signed it
		return
	} else if c.reporting {
		return
	}
	c.reporting = true
	var era int64
	w.insist(func() []core.Command {
		era = w.era
		lost := core.LostCursor{At: c.cursorAt}
		for i := 0; i < len(w.db.events) && w.db.events[i].At < lost.At; i++ {
			lost.EarlierEvent = w.db.events[i].At
		}
		return []core.Command{lost}
	}, func(error) {
		if g := &w.db.gateway; w.era == era && w.lostFrom != 0 && w.lostFrom < c.cursorAt && g.LossEpoch() == 0 {
			fail("a lost cursor went unnoticed")
		}
		c.cursor, c.reporting = 0, false
	})
}

// disagreements lists the events on which the consumer and the history that survived differ.
func (w *world) disagreements() string {
	var lines []string
	for id, applied := range w.consumer.seen {
		var stored effect
		if i := slices.IndexFunc(w.db.events, func(e core.Event) bool { return e.ID == id }); i >= 0 {
			stored = effectOf(w.db.public(&w.db.events[i]))
		}
		if applied != stored {
			lines = append(lines, fmt.Sprintf("\nevent %s was applied as %v, and is now %v", id, applied, stored))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

package sim

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox/books"
)

// patience is far longer than any backoff, freeze, charge or late request lasts.
const patience = time.Hour

// heal stops the faults. With no admin, no reconciliation and perhaps no webhooks, every operation
// must then end or wait on an open case.
func (w *world) heal() {
	w.tracef("healed")
	w.healed = true
	w.runUntil("every operation ended or had an open case", patience, func() bool { return w.waiting() == nil && w.calm() })
}

// calm reports whether the gateway is sending, and nobody is still dealing with a rewind.
func (w *world) calm() bool {
	return !w.db.gateway.Recovering && !w.db.gateway.Paused && w.catchingUp == 0 && !w.consumer.reporting
}

// waiting gives a request that is not answered, or is pending and waits for no person.
func (w *world) waiting() *request {
	for _, r := range slices.Backward(w.requests) {
		if !r.answered {
			return r
		}
	}
	for _, due := range w.db.due {
		if op := row(w.db.operations, due.seq); op.Status == payment.Pending && op.Awaits == "" && !w.hasOpenCase(op) {
			return w.byKey[op.Key]
		}
	}
	for i := range w.db.operations {
		if op := &w.db.operations[i]; op.Status == payment.Pending && op.DueAt == 0 {
			fail("liveness: %s is pending, and no call is due for it", op.Key)
		}
	}
	return nil
}

func (w *world) hasOpenCase(op *core.Operation) bool {
	return slices.ContainsFunc(w.db.openCases, func(seq int64) bool {
		c := row(w.db.cases, seq)
		return c.OperationSeq == op.Seq || op.Starved && c.Type == payment.CaseProviderNoBalance && c.ProviderSeq == op.ProviderSeq
	})
}

// settle lets admins and reconciliation finish the rest, and then compares all three sets of books.
func (w *world) settle() {
	w.runUntil("the providers were quiet", patience, func() bool {
		return !slices.ContainsFunc(w.requests, func(r *request) bool { return r.sendsOut > 0 }) &&
			!slices.ContainsFunc(w.sites, func(s *site) bool { return len(s.books.Pending()) > 0 })
	})
	w.every(5*time.Second, w.workCases)
	// What an admin approves may be paid with no webhook, and a late sign may start another recovery.
	for events := -1; events != len(w.db.events); {
		events = len(w.db.events)
		reconciled := false
		w.reconcileAll(w.sites, func() { reconciled = true })
		w.runUntil("a reconciliation ended", patience, func() bool { return reconciled })
		w.runUntil("admins had closed every case", patience, func() bool {
			w.consume()
			return w.calm() && w.waiting() == nil && w.consumer.cursor == len(w.db.events) && len(w.db.openCases) == 0 &&
				!slices.ContainsFunc(w.db.providers, func(p core.Provider) bool { return p.OpenOperations > 0 })
		})
	}
	for _, s := range w.sites {
		s.compareBooks()
	}
	w.compareCaller()
}

func (s *site) compareBooks() {
	var moved pix.Amount
	for _, m := range s.books.Movements(0) {
		if s.db.movement(movementID(m)) == nil {
			fail("in the end, the gateway lacks %+v", m)
		}
		moved += m.Signed()
	}
	if booked := -s.db.accounts[payment.ProviderAccount(s.Name)].Balance; booked != moved {
		fail("in the end, %d moved at %s, and the ledger has %d", moved, s.Name, booked)
	}
}

func (w *world) compareCaller() {
	for i := range w.db.movements {
		m := &w.db.movements[i]
		if m.Account == payment.Suspense && !w.sites[m.ProviderSeq-1].Shared && !w.databaseLost && w.leftOf(m) != 0 {
			fail("in the end, %s is in suspense with no open case", m.EndToEndID)
		}
	}
	kept := w.keptBalances()
	for _, wallet := range wallets {
		id := holder(wallet)
		if account := w.db.accounts[id]; account.Balance != kept[id] && !w.balancesExcused || account.Held != 0 {
			fail("in the end, %s has %d with %d held, and the consumer of events has %d%s", id, account.Balance, account.Held, kept[id], w.disagreements())
		}
	}
	w.reach(balancesAgreeAfterRewind, w.era > 0 && !w.balancesExcused)
	for _, r := range w.requests {
		op := w.db.operation(r.Key)
		switch {
		case released(r.told) && (op == nil || op.Status != payment.Succeeded):
		case r.excused, r.lost && (r.bySupport && op == nil || r.content.Kind == payment.Deposit && op != nil):
		case op == nil:
			fail("in the end, %s is lost; the caller was told %s", r.Key, r.told)
		case op.Status == payment.Pending || op.Status != r.told && r.told != payment.Expired:
			fail("in the end, %s is %s, and the caller was told %s", r.Key, op.Status, r.told)
		}
		if r.content.Kind == payment.Deposit && op != nil && op.Status == payment.Expired && r.site != nil && !r.lost {
			w.compareExpired(r)
		}
	}
}

// leftOf is what suspense holds of a Pix and its returns together.
func (w *world) leftOf(m *core.Movement) pix.Amount {
	if original := w.db.movement(m.OriginalID()); original != nil && original.Account == payment.Suspense {
		m = original
	}
	left := m.Amount
	for _, seq := range w.db.byOriginal[m.EndToEndID] {
		if r := row(w.db.movements, seq); r.Account == payment.Suspense {
			left -= r.Amount
		}
	}
	return left
}

// keptBalances gives the consumer's, less the transfers that a rewind lost and that were repeated too late.
func (w *world) keptBalances() map[string]pix.Amount {
	kept := maps.Clone(w.consumer.balances)
	for _, r := range w.requests {
		if r.excused && r.content.Kind == payment.Transfer && w.consumer.transferred[r.Key] && w.db.operation(r.Key).Status != payment.Succeeded {
			kept[r.content.Wallet] += r.content.Amount
			kept[r.content.To] -= r.content.Amount
		}
	}
	return kept
}

// compareExpired fails if the right Pix paid a deposit that never succeeded.
func (w *world) compareExpired(r *request) {
	charge, _ := r.site.books.Lookup(books.Charge, r.Key.String())
	for _, m := range r.site.books.Payments(charge.ID) {
		if m.Amount == r.content.Amount && (r.content.TaxID == "" || m.Payer == string(r.content.TaxID)) {
			fail("in the end, %s has expired, and %s paid it", r.Key, m.EndToEndID)
		}
	}
}

// unfinished describes what a run is still waiting for.
func (w *world) unfinished() (text string) {
	if r := w.waiting(); r != nil {
		text += fmt.Sprintf("\nrequest %s (%s, in a batch: %t), stored as %+v", r.Key, r.content.Kind, r.bulk != nil, w.db.operation(r.Key))
	}
	if len(w.db.openCases) > 0 {
		text += fmt.Sprintf("\ncase %+v", *row(w.db.cases, w.db.openCases[0]))
	}
	return text
}

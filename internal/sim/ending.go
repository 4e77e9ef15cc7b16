package sim

import (
	"fmt"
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
	w.runUntil("every operation ended or had an open case", patience, func() bool { return w.waiting() == nil })
}

// waiting gives a request that is not answered, or is pending with no open case.
func (w *world) waiting() *request {
	for _, r := range slices.Backward(w.requests) {
		if !r.answered {
			return r
		}
	}
	for _, due := range w.db.due {
		if op := row(w.db.operations, due.seq); op.Status == payment.Pending && !w.hasOpenCase(op) {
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
	reconciled := false
	w.reconcileAll(w.sites, func() { reconciled = true })
	w.runUntil("a reconciliation ended", patience, func() bool { return reconciled })
	w.every(5*time.Second, w.workCases)
	w.runUntil("admins had closed every case", patience, func() bool {
		return len(w.db.openCases) == 0 && !slices.ContainsFunc(w.db.providers, func(p core.Provider) bool { return p.OpenOperations > 0 })
	})
	w.consume()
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
	if left := w.db.accounts[payment.Suspense].Balance; left != 0 {
		fail("in the end, %d is in suspense with no open case", left)
	}
	for _, wallet := range wallets {
		id := holder(wallet)
		if account, kept := w.db.accounts[id], w.consumer.balances[id]; account.Balance != kept || account.Held != 0 {
			fail("in the end, %s has %d with %d held, and the consumer of events has %d%s", id, account.Balance, account.Held, kept, w.disagreements())
		}
	}
	for _, r := range w.requests {
		op := w.db.operation(r.Key)
		switch {
		case released(r.told) && (op == nil || op.Status != payment.Succeeded):
		case op == nil:
			fail("in the end, %s is lost; the caller was told %s", r.Key, r.told)
		case op.Status == payment.Pending || op.Status != r.told && r.told != payment.Expired:
			fail("in the end, %s is %s, and the caller was told %s", r.Key, op.Status, r.told)
		}
		if r.content.Kind == payment.Deposit && op != nil && op.Status == payment.Expired {
			w.compareExpired(r)
		}
	}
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
		text += fmt.Sprintf("\nrequest %s, stored as %+v", r.Key, w.db.operation(r.Key))
	}
	if len(w.db.openCases) > 0 {
		text += fmt.Sprintf("\ncase %+v", *row(w.db.cases, w.db.openCases[0]))
	}
	return text
}

package sim

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// request is the caller's own record of an operation, which it saves before it calls.
type request struct {
	core.Identity
	content core.Content
	batch   string
	site    *site
	// told is the last status that a reply or an event gave, or the first that was final.
	told payment.Status
	// answered is set once a create has had its reply.
	answered bool

	// The rest is what only the simulator knows.
	sendsOut int // claimed or on their way, and yet to land
	payments int
	usurped  bool
	invited  bool
	// disorderly marks a charge whose payers may pay twice, or wrongly.
	disorderly bool
}

// arrive makes new operations until there are enough.
func (w *world) arrive() {
	if len(w.requests) >= w.Operations {
		return
	}
	if w.recovery == nil {
		w.after(w.gap, w.arrive)
	} else {
		w.after(w.gap+5*time.Second, w.arrive)
	}
	r := w.newRequest(w.drawCreate())
	if r.content.Kind == payment.Withdrawal && r.site.books.Traits().KeyMemory == 0 && w.chance(0.01) {
		r.site.usurp(r)
	}
	w.create(r)
	soon := func(step func(*request)) {
		w.after(pick(w, 0, w.latency, 5*time.Second, time.Minute), func() { step(r) })
	}
	for w.chance(w.repeat) {
		soon(w.create)
	}
	if w.chance(w.changeBody) {
		soon(w.createChanged)
	}
	if w.chance(w.cancel) {
		soon(w.tryCancel)
	}
	if w.chance(0.05) {
		soon(w.ask)
	}
}

func (w *world) newID() string {
	if w.chance(0.2) {
		return fmt.Sprint("order-", len(w.requests))
	}
	var id uuid.UUID
	binary.BigEndian.PutUint64(id[:], w.Uint64())
	binary.BigEndian.PutUint64(id[8:], w.Uint64())
	return id.String()
}

func (w *world) drawCreate() *core.Create {
	id, amount, wallet, at := w.newID(), w.amount(), w.wallet(), pick(w, w.sites...).Name
	received := w.consumer.received
	switch choice := w.IntN(100); {
	case choice < 42:
		return must(w.secret.Withdrawal(payment.WithdrawalRequest{ExternalID: id, Amount: amount, PixKey: payee, Wallet: wallet, Provider: at}))
	case choice < 70:
		return must(w.secret.Deposit(payment.DepositRequest{
			ExternalID: id, Amount: 2 * amount, TaxID: pick(w, "", customer), Wallet: wallet, ExpiresIn: pick[int64](w, 5, 20, 60), Provider: at,
		}))
	case choice < 88 && len(received) > 0:
		original := received[len(received)-1-w.IntN(min(len(received), pick(w, 2, 30)))]
		if w.siteHolding(original.EndToEndID).mayReturn(original.EndToEndID) {
			return must(w.secret.Refund(payment.RefundRequest{ExternalID: id, EndToEndID: original.EndToEndID, Amount: w.partOf(original.Amount)}))
		}
	}
	from, to := holder(w.wallet()), holder(wallet)
	if from == to {
		from, to = payment.Business, wallets[0]
	}
	return must(w.secret.Transfer(payment.TransferRequest{ExternalID: id, From: from, To: to, Amount: amount}))
}

func (w *world) newRequest(c *core.Create) *request {
	r := &request{Identity: c.Identity, content: c.Content, disorderly: w.chance(0.15)}
	if c.Kind == payment.Withdrawal && w.chance(0.1) {
		r.batch = "payroll"
	}
	if i := slices.IndexFunc(w.sites, func(s *site) bool { return s.Name == c.AskedProvider }); i >= 0 {
		r.site = w.sites[i]
	} else if c.Kind == payment.Refund {
		r.site = w.siteHolding(c.Original)
	}
	w.requests, w.byKey[r.Key] = append(w.requests, r), r
	return r
}

func (w *world) siteHolding(id pix.EndToEndID) *site {
	for _, s := range w.sites {
		if _, ok := s.books.Movement(id); ok {
			return s
		}
	}
	return nil
}

// create repeats a request, with the same id, until it is stored.
func (w *world) create(r *request) {
	w.createOnce(r, func(stored bool) {
		again := func() { w.after(10*time.Second, func() { w.create(r) }) }
		switch {
		case stored:
		case w.recovery != nil:
			again()
		default:
			w.reconcileAll(w.sites, again) // it refunds a Pix that a restore lost and only the lists show
		}
	})
}

// createOnce repeats a request until it has an answer, which in recovery may be "not now".
func (w *world) createOnce(r *request, done func(stored bool)) {
	var c *core.Create
	w.insist(func() []core.Command {
		if released(r.told) && w.db.operation(r.Key) == nil {
			r.answered = true
			return nil // a restore lost it, and the caller never repeats what it was told had failed
		}
		c = &core.Create{Identity: r.Identity, Content: r.content, Batch: r.batch}
		return []core.Command{c}
	}, func(refusal error) {
		switch {
		case refusal == nil:
			if r.answered = true; c.Replayed {
				w.reached[callerRepeats]++
			}
			w.tell(r, c.Result.Status)
		case w.era > 0 && slices.Contains([]payment.Code{payment.Unavailable, payment.NotFound}, payment.CodeOf(refusal)):
			// A restore has lost its funds, or the Pix that it refunds, for now.
			w.tracef("create %s: %v", r.Key, refusal)
		default:
			fail("the create of %s was refused: %v", r.Key, refusal)
		}
		done(refusal == nil)
	})
}

// createChanged reuses the id of a stored operation for another amount.
func (w *world) createChanged(r *request) {
	c := &core.Create{Identity: r.Identity, Content: r.content}
	c.Amount++
	w.insist(func() []core.Command {
		if op := w.db.operation(r.Key); op == nil || op.Preempted {
			return nil
		}
		return []core.Command{c}
	}, func(refusal error) {
		if w.reached[callerChangesBody]++; payment.CodeOf(refusal) != payment.ExternalIDReused {
			fail("the id of %s was reused for another amount, and the answer was %v", r.Key, refusal)
		}
	})
}

// tryCancel is a change of mind. The caller has none during a recovery.
func (w *world) tryCancel(r *request) {
	var c *core.Cancel
	w.insist(func() []core.Command {
		if w.recovery != nil {
			return nil
		}
		c = &core.Cancel{Identity: r.Identity}
		return []core.Command{c}
	}, func(refusal error) {
		switch {
		case payment.CodeOf(refusal) == payment.TooLate:
			w.reached[callerCancelsTooLate]++
		case refusal != nil || c.Result == nil:
			fail("the cancel of %s was answered %v", r.Key, refusal)
		default:
			w.reached[callerCancels]++
			w.tell(r, c.Result.Status)
		}
	})
}

// ask has the provider asked now, which must disturb nothing.
func (w *world) ask(r *request) {
	w.insist(just(&core.Ask{Identity: r.Identity}), func(error) {})
}

// tell gives the caller a status, on which it acts for good: no restore takes that back.
func (w *world) tell(r *request, status payment.Status) {
	if w.Trace != nil && status != r.told {
		w.tracef("caller is told that %s is %s", r.Key, status)
	}
	switch {
	case r.told == payment.Expired && status == payment.Pending: // a reply that an event has overtaken
	case !r.told.Final():
		r.told = status
	case status.Final() && released(status) != released(r.told):
		fail("the caller was told that %s %s was %s, and now that it is %s", r.content.Kind, r.Key, r.told, status)
	}
}

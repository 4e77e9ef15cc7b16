package sim

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
)

// request is the caller's own record of an operation, which it saves before it calls.
type request struct {
	// forged is set once a false webhook has called its charge paid. Nobody pays it after that.
	forged bool
	core.Identity
	content core.Content
	// bulk is its batch, if it is a row of one.
	bulk *bulk
	// bySupport marks one that a person made by hand, and that nobody repeats after a rewind.
	bySupport bool
	// site is where its charge was made, if it is a deposit.
	site *site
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
	feeding    bool
	// lost is set once a rewind has taken some of its history, and exposed until a recovery that allows for that
	// has ended. repeatedLate is set if it was then stored again outside any recovery.
	lost, exposed, repeatedLate bool
	// excused is set once it has left the guarantee's bounds.
	excused bool
}

// arrive makes new operations until there are enough.
func (w *world) arrive() {
	if len(w.requests) >= w.Operations {
		return
	}
	if w.db.gateway.Recovering {
		w.after(w.gap+time.Second, w.arrive)
	} else {
		w.after(w.gap, w.arrive)
	}
	if w.chance(0.015) {
		w.newBulk()
		return
	}
	r := w.newRequest(w.drawCreate())
	if s := w.siteNamed(r.content.AskedProvider); s != nil && r.content.Kind == payment.Withdrawal && s.books.Traits().KeyMemory == 0 {
		switch {
		case w.guarded && !w.aged && r.ExternalID != r.Key.String() && w.chance(0.3):
			s.sendDirectly(r)
		case w.chance(0.02):
			s.usurp(r)
		}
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
	id, amount, wallet, at := w.newID(), w.amount(), w.wallet(), pick(w, "", pick(w, w.sites...).Name)
	received := w.consumer.received
	if account := w.db.accounts[wallet]; account.Balance > account.Held && w.chance(0.15) {
		amount = account.Balance - account.Held // a seller takes out all that there is
	}
	switch choice := w.IntN(100); {
	case choice < 42:
		return must(w.secret.Withdrawal(payment.WithdrawalRequest{ExternalID: id, Amount: amount, PixKey: payee, Wallet: wallet, Provider: at}))
	case choice < 70:
		return must(w.secret.Deposit(payment.DepositRequest{
			ExternalID: id, Amount: 2 * w.amount(), TaxID: pick(w, "", customer), Wallet: wallet, ExpiresIn: pick[int64](w, 5, 20, 60), Provider: at,
		}))
	case choice < 88 && len(received) > 0:
		original := received[len(received)-1-w.IntN(min(len(received), pick(w, 2, 30)))]
		return must(w.secret.Refund(payment.RefundRequest{ExternalID: id, EndToEndID: original.EndToEndID, Amount: w.partOf(original.Amount)}))
	}
	from, to := holder(w.wallet()), holder(wallet)
	if from == to {
		from, to = payment.Business, wallets[0]
	}
	return must(w.secret.Transfer(payment.TransferRequest{ExternalID: id, From: from, To: to, Amount: amount}))
}

func (w *world) newRequest(c *core.Create) *request {
	r := &request{Identity: c.Identity, content: c.Content, disorderly: w.chance(0.15), bySupport: paysOut(c.Kind) && w.chance(0.15)}
	w.requests, w.byKey[r.Key] = append(w.requests, r), r
	return r
}

func (w *world) siteNamed(name string) *site {
	if i := slices.IndexFunc(w.sites, func(s *site) bool { return s.Name == name }); i >= 0 {
		return w.sites[i]
	}
	return nil
}

// inquire gives a command until it is answered, with the lookups that it asks for. build gives nil to withdraw it.
func (w *world) inquire(build func() core.Inquirer, done func(c core.Inquirer, refusal error)) {
	var c core.Inquirer
	w.insist(func() []core.Command {
		if c = build(); c == nil {
			return nil
		}
		return []core.Command{c}
	}, func(refusal error) {
		if !errors.Is(refusal, core.ErrMustAsk) {
			done(c, refusal)
			return
		}
		c.Inquiry().Answers = w.answer(c.Inquiry().Questions)
		again := &job{
			build: func() []core.Command {
				if build() == nil {
					return nil
				}
				if cancel, ok := c.(*core.Cancel); ok && w.Focus == OnHistory {
					w.judgeCancel(*cancel)
				}
				return []core.Command{c}
			},
			done: func(refusal error) { done(c, refusal) },
			lost: func() { w.inquire(build, done) },
		}
		w.after(pick(w, 0, 0, 3*time.Second), func() { w.submit(again) })
	})
}

func (w *world) answer(questions []core.Question) []provider.Observation {
	answers := make([]provider.Observation, len(questions))
	for i, question := range questions {
		answers[i] = w.siteNamed(question.Provider).call(false, question.Order, 0)
	}
	return answers
}

// create repeats a request, with the same id, until it is stored.
func (w *world) create(r *request) {
	w.inquire(func() core.Inquirer {
		if op := w.db.operation(r.Key); released(r.told) && (op == nil || !op.Status.Final()) {
			r.answered = true
			return nil // a rewind lost its end, and the caller never repeats what it was told had failed
		}
		return &core.Create{Identity: r.Identity, Content: r.content}
	}, func(c core.Inquirer, refusal error) {
		again := func(error) { w.after(20*time.Second, func() { w.create(r) }) }
		switch created := c.(*core.Create); {
		case refusal == nil:
			r.answered = true
			w.reach(callerRepeats, created.Replayed)
			w.tell(r, created.Result.Status)
		case w.era > 0 && (errors.Is(refusal, core.ErrNoPix) || errors.Is(refusal, core.ErrNoPixYet)):
			w.findPix(r.content.Original, again)
		case payment.CodeOf(refusal) == payment.Unavailable && (w.guarded || w.db.gateway.Epoch > 0 || w.era > 0):
			w.tracef("create %s: %v", r.Key, refusal)
			again(nil)
		default:
			fail("the create of %s was refused: %v", r.Key, refusal)
		}
	})
}

// findPix fetches a Pix that is to be refunded, as the engine does.
func (w *world) findPix(id pix.EndToEndID, done func(error)) {
	for _, s := range w.sites {
		if found := s.adapter.FindPix(context.Background(), id); found[0].Outcome == provider.Found {
			w.reached[refundFindsPix]++
			w.insist(just(&core.Observe{Provider: s.Name, Source: payment.FromLookup, Observations: found, Past: true}), done)
			return
		}
	}
	done(nil)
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

// tryCancel is a change of mind.
func (w *world) tryCancel(r *request) {
	w.cancelOnce(r, func(refusal error) {
		w.reach(callerCancels, refusal == nil)
		w.reach(callerCancelsTooLate, payment.CodeOf(refusal) == payment.TooLate)
	})
}

func (w *world) cancelOnce(r *request, done func(refusal error)) {
	w.inquire(func() core.Inquirer { return &core.Cancel{Identity: r.Identity} }, func(c core.Inquirer, refusal error) {
		switch code := payment.CodeOf(refusal); {
		case refusal == nil:
			w.tell(r, c.(*core.Cancel).Result.Status)
		case code != payment.TooLate && (code != payment.Unavailable || len(c.Inquiry().Questions) == 0):
			fail("the cancel of %s was answered %v", r.Key, refusal)
		}
		done(refusal)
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
	case !status.Final() || released(status) == released(r.told):
	case r.lost && r.content.Kind == payment.Deposit:
		// Its charge was made again, perhaps at another account. Its Pix is booked once in any case.
	default:
		w.breach(r, "the caller was told that %s %s was %s, and now that it is %s", r.content.Kind, r.Key, r.told, status)
	}
}

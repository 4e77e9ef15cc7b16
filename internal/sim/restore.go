package sim

import (
	"slices"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
)

// recovery is the procedure after a restore, as the caller and an admin carry it out.
type recovery struct {
	*world
	// left is what was open at the backup or written since, in order, and is still to be done.
	left []*request
	// refused is what got "not now" in this round.
	refused []*request
	rounds  int
}

func (w *world) planBackup() {
	if w.restores == 0 {
		return
	}
	w.restores--
	w.after(w.span()/2, func() {
		w.backup = w.db.clone()
		w.tracef("backup")
		w.after(pick(w, w.latency, w.span()/20, w.span()/4), w.restore)
	})
}

// restore rewinds the database: by the command, with every node stopped, or by a failover, which
// they live through with their queues and their calls in flight.
func (w *world) restore() {
	if w.healed {
		w.backup = nil
		return
	}
	w.db, w.backup = w.backup, nil
	w.era++
	w.consumer.cursor = min(w.consumer.cursor, len(w.db.events))
	p := &recovery{world: w}
	w.recovery = p
	for _, r := range w.requests {
		if op := w.db.operation(r.Key); op == nil || !op.Status.Final() {
			p.left = append(p.left, r)
		}
	}
	if w.chance(0.5) {
		w.tracef("failover")
		w.reached[faultFailover]++
		w.timeline++
	} else {
		w.tracef("restore")
		w.reached[faultRestore]++
		for _, n := range w.nodes {
			n.kill()
		}
		w.offline(core.Recover{})
	}
	if w.chance(0.7) {
		p.next()
	} else {
		w.reconcileAll(w.sites, p.next)
	}
}

// next cancels what the caller was told had failed or been cancelled, and repeats the rest.
func (p *recovery) next() {
	switch {
	case len(p.left) > 0:
	case len(p.refused) > 0 && p.rounds > 0:
		p.reconcileAll(p.sites, p.endRound) // the funds may be in a return or a Pix that only the lists show
		return
	default:
		p.endRound()
		return
	}
	// A caller may have several requests under way at once.
	group := p.left[:min(len(p.left), pick(p.world, 1, 16))]
	p.left = p.left[len(group):]
	waiting := len(group)
	for _, r := range group {
		p.redo(r, func(settled bool) {
			if !settled {
				p.refused = append(p.refused, r)
			}
			if waiting--; waiting == 0 {
				p.next()
			}
		})
	}
}

func (p *recovery) redo(r *request, done func(settled bool)) {
	if released(r.told) {
		p.cancel(r, done)
	} else {
		p.createOnce(r, done)
	}
}

func (p *recovery) cancel(r *request, done func(settled bool)) {
	var c *core.Cancel
	finish := func(refusal error) {
		switch code := payment.CodeOf(refusal); {
		case refusal == nil:
			p.reached[callerCancelsInRecovery]++
			p.tell(r, c.Result.Status)
		case code == payment.Unavailable:
		case code != payment.TooLate || paysOut(r.content.Kind) && !r.usurped:
			// An open charge, or someone else's payment under the key, is a fair reason for "too late".
			fail("%s was %s before the restore, and its cancel was refused: %v", r.Key, r.told, refusal)
		}
		done(payment.CodeOf(refusal) != payment.Unavailable)
	}
	p.insist(func() []core.Command {
		c = &core.Cancel{Identity: r.Identity}
		return []core.Command{c}
	}, func(refusal error) {
		if refusal != nil || c.Result != nil {
			finish(refusal)
			return
		}
		var commands []core.Command
		for _, question := range c.Ask {
			s := p.sites[slices.IndexFunc(p.sites, func(s *site) bool { return s.Name == question.Provider })]
			commands = append(commands, c.Answer(question, s.call(false, question.Order, 0)))
		}
		p.submit(&job{build: just(append(commands, c)...), done: finish, lost: func() { done(false) }})
	})
}

// endRound goes through what was refused once more, or resumes. A write can be refused for as long
// as the recovery lasts, when its funds are not there. If the caller has acted on it, the business
// lends the funds. If nothing under its key has moved or can move, it waits until after the resume.
func (p *recovery) endRound() {
	p.rounds++
	for _, r := range p.refused {
		switch {
		case p.rounds < 2 || released(r.told) || !r.quiet() || r.payments > 0:
			p.left = append(p.left, r)
		case r.told == payment.Succeeded && r.content.Kind == payment.Transfer:
			p.lend(r)
		default:
			p.reached[callerDefers]++
			p.create(r)
		}
	}
	p.refused = nil
	if len(p.left) > 0 {
		p.after(5*time.Second, p.next)
		return
	}
	p.insist(func() []core.Command { return []core.Command{core.Resume{Epoch: p.db.gateway.Epoch}} }, func(refusal error) {
		if refusal != nil { // this was the batch that noticed the failover
			p.endRound()
			return
		}
		p.tracef("resumed")
		p.recovery = nil
		p.planBackup()
	})
}

func (p *recovery) lend(r *request) {
	account := p.db.accounts[r.content.Wallet]
	if short := r.content.Amount - (account.Balance - account.Held); short > 0 {
		p.reached[adminLends]++
		loan := payment.TransferRequest{ExternalID: p.newID(), From: payment.Business, To: r.content.Wallet, Amount: short}
		p.left = append(p.left, p.newRequest(must(p.secret.Transfer(loan))))
	}
	p.left = append(p.left, r)
}

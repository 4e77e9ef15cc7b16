package core

import (
	"cmp"
	"slices"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
)

// Claim takes up to Limit of the calls that are due at a provider. Placed last in a batch, it also
// takes what that batch accepted, so an operation and its first claim share a commit.
type Claim struct {
	Provider string
	Limit    int
	// Rationed holds a lower limit, which may be zero, for each kind of call that the provider has turned away.
	Rationed map[CallKind]int
	// SkipStored takes only from the rows that the batch's other commands load, which spares a query.
	SkipStored bool

	Calls []Call
	// batch and misdatedIn are the batches that have been asked for its rows.
	batch, misdatedIn *Batch
}

// CallKind is a kind of call that a provider may ration apart from the others.
type CallKind int

// The kinds.
const (
	PayoutCalls CallKind = iota
	ChargeCalls
	LookupCalls
	CallKinds
)

// Kind gives the call's kind.
func (c *Call) Kind() CallKind {
	switch {
	case !c.Send:
		return LookupCalls
	case c.Order.Kind == payment.Deposit:
		return ChargeCalls
	default:
		return PayoutCalls
	}
}

// Call is permission to make one provider call. It must not be used before its batch has committed.
type Call struct {
	Provider string
	// Send is false for a lookup.
	Send  bool
	Order provider.Order
	// Inquiry, if set, is made in place of the one lookup.
	Inquiry *Inquiry
	// Number and ClaimedAt tell this claim from any other, even across a restore.
	Number    int64
	ClaimedAt Time
	// account lets the result's batch load the wallet along with the operation.
	account string
}

func (c *Claim) prefetch(b *Batch) {
	if policy := b.rules.named(c.Provider); policy != nil && c.batch != b && !c.SkipStored {
		c.batch = b
		b.due = append(b.due, Due{Account: policy.Account, Limit: c.Limit})
	}
	for op := range b.operations.all() {
		if op.Lane.sends() && op.paysOut() && payment.IsWallet(op.Account) {
			b.accounts.get(op.Account)
		}
	}
}

func (c *Claim) decide(b *Batch) error {
	c.Calls = c.Calls[:0]
	at, err := b.siteNamed(c.Provider)
	if err != nil {
		return err
	}
	queues := c.queues(b, at)
	var taken [CallKinds]int
	// The queues take turns, so that none starves. It ends after a whole round in which none gave a call.
	for turn, idle := int(b.random(0)%uint64(len(queues))), 0; len(c.Calls) < c.Limit && idle < len(queues); turn++ {
		queue := &queues[turn%len(queues)]
		ration, rationed := c.Rationed[queue.kind]
		if len(queue.due) == 0 || rationed && taken[queue.kind] >= ration {
			idle++
			continue
		}
		op := queue.due[0]
		queue.due, idle = queue.due[1:], 0
		taken[queue.kind]++
		b.forgetFuture(op)
		c.Calls = append(c.Calls, b.claim(op, at, op.Lane.sends() && b.maySend(op)))
	}
	return nil
}

type queue struct {
	kind CallKind
	due  []*Operation
}

// queues sorts what is due at a provider into payouts, charges, lookups and polls. Among payouts, a batch goes last.
func (c *Claim) queues(b *Batch, at site) [4]queue {
	g := &b.gateway
	payouts, charges, lookups, polls := queue{kind: PayoutCalls}, queue{kind: ChargeCalls}, queue{kind: LookupCalls}, queue{kind: LookupCalls}
	maySend := !g.Unclaimed && !at.unproven()
	impossible := b.impossibleAfter(at)
	if impossible != 0 && !c.SkipStored && c.misdatedIn != b {
		c.misdatedIn = b
		b.misdated = append(b.misdated, Misdated{at.row.Seq, impossible, c.Limit})
	}
	for op := range b.operations.all() {
		if op.ProviderSeq != at.row.Seq || op.DueAt == 0 {
			continue
		}
		if impossible != 0 && op.DueAt > impossible {
			op.DueAt = b.now
		}
		if op.DueAt > b.now {
			continue
		}
		b.catchUp(op)
		switch {
		case op.Lane == LaneLookup:
			lookups.due = append(lookups.due, op)
		case op.Lane == LaneWatch:
			polls.due = append(polls.due, op)
		case op.Lane == LaneCharge && maySend && !g.ChargesPaused:
			charges.due = append(charges.due, op)
		case op.Lane != LaneCharge && maySend && !g.Paused:
			payouts.due = append(payouts.due, op)
		}
	}
	queues := [...]queue{payouts, charges, lookups, polls}
	for _, queue := range queues {
		slices.SortFunc(queue.due, func(x, y *Operation) int {
			return cmp.Or(cmp.Compare(x.Lane, y.Lane), cmp.Compare(x.DueAt, y.DueAt), cmp.Compare(x.Seq, y.Seq))
		})
	}
	return queues
}

// claim records a send, or else a lookup.
func (b *Batch) claim(op *Operation, at site, send bool) Call {
	if op.Sending {
		// Its process may be frozen, not dead, so that send stays in doubt.
		b.record(op, Step{Source: payment.FromGateway, Type: payment.StepLapsed, Call: op.Calls})
	}
	op.Calls++
	op.ClaimedAt, op.Sending = b.now, send
	op.Lane, op.DueAt = LaneLookup, b.now.Add(2*at.Timeout)
	if send {
		op.InDoubt++
		op.SentAt, op.Resent = b.now, op.LostSince != 0
		op.DoubtSince = earliest(op.DoubtSince, b.now)
		op.WaitingSince = earliest(op.WaitingSince, b.now)
		if op.Kind == payment.Deposit {
			op.ExpiresAt = b.now.Add(op.life())
		}
		b.record(op, Step{Source: payment.FromGateway, Type: payment.StepSent, Call: op.Calls})
	}
	call := Call{Provider: at.Name, Send: send, Order: op.Order(), Number: op.Calls, ClaimedAt: op.ClaimedAt, account: op.Account}
	if !send && op.mayBeElsewhere() {
		call.Inquiry = new(b.inquiry(b.questionsAbout(op)))
	}
	return call
}

// mayBeElsewhere reports whether a lookup of a payout at its own account would not be enough.
func (op *Operation) mayBeElsewhere() bool {
	return op.Status == payment.Pending && op.paysOut() && !op.Acknowledged && (op.Unasked || op.LostSince != 0 && !op.Resent)
}

// Questions gives what the call is to send or look up: one order, or an inquiry's several.
func (c *Call) Questions() []Question {
	if c.Inquiry != nil {
		return c.Inquiry.Questions
	}
	return []Question{{c.Provider, c.Order}}
}

// Result is the command that records what the call observed: one answer for each of its Questions.
func (c *Call) Result(answers ...provider.Observation) *Observe {
	for i := range answers {
		answers[i].Key = c.Order.Key
	}
	if c.Inquiry != nil {
		c.Inquiry.Answers = answers
	}
	source := payment.FromLookup
	if c.Send {
		source = payment.FromReply
	}
	return &Observe{Provider: c.Provider, Source: source, Observations: answers, call: c}
}

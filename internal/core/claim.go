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
	// SkipStored takes only from the rows that the batch's other commands load, which spares a query.
	SkipStored bool

	Calls []Call
	batch *Batch
}

// Call is permission to make one provider call. It must not be used before its batch has committed.
type Call struct {
	Provider string
	// Send is false for a lookup.
	Send  bool
	Order provider.Order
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
}

func (c *Claim) decide(b *Batch) error {
	c.Calls = c.Calls[:0]
	at, err := b.siteNamed(c.Provider)
	if err != nil {
		return err
	}
	// Sends, lookups and charge polls take turns, so that none starves. Among sends, a batch goes last.
	var queues [3][]*Operation
	for op := range b.operations.all() {
		if op.ProviderSeq != at.row.Seq || op.DueAt == 0 || op.DueAt > b.now {
			continue
		}
		b.catchUp(op)
		switch {
		case op.Lane == LaneLookup:
			queues[1] = append(queues[1], op)
		case op.Lane == LaneWatch:
			queues[2] = append(queues[2], op)
		case !b.gateway.Paused && !b.gateway.Recovering && !at.unproven():
			queues[0] = append(queues[0], op)
		}
	}
	waiting := 0
	for _, queue := range queues {
		waiting += len(queue)
		slices.SortFunc(queue, func(x, y *Operation) int {
			return cmp.Or(cmp.Compare(x.Lane, y.Lane), cmp.Compare(x.DueAt, y.DueAt), cmp.Compare(x.Seq, y.Seq))
		})
	}
	c.Calls = slices.Grow(c.Calls, min(c.Limit, waiting))
	for turn := int(b.random(0) % 3); len(c.Calls) < min(c.Limit, waiting); turn++ {
		if queue := &queues[turn%3]; len(*queue) > 0 {
			c.Calls = append(c.Calls, b.claim((*queue)[0], at))
			*queue = (*queue)[1:]
		}
	}
	return nil
}

func (b *Batch) claim(op *Operation, at site) Call {
	if op.Sending {
		// Its process may be frozen, not dead, so that send stays in doubt.
		b.record(op, Step{Source: payment.FromGateway, Type: payment.StepLapsed, Call: op.Calls})
	}
	send := op.Lane.sends() && op.Review == ""
	if send && op.paysOut() && op.InDoubt > 0 && b.now.Sub(op.DoubtSince) >= at.KeyMemory/2 {
		b.review(op, payment.CaseKeyMemoryPassed, "")
		send = false
	}
	if send && op.Kind == payment.Refund && b.overRefunded(b.movement(op.Original, payment.In)) {
		b.review(op, payment.CaseRefundOverCap, "")
		send = false
	}
	op.Calls++
	op.ClaimedAt, op.Sending = b.now, send
	op.Lane, op.DueAt = LaneLookup, b.now.Add(2*at.Timeout)
	if send {
		op.InDoubt++
		op.DoubtSince = earliest(op.DoubtSince, b.now)
		op.WaitingSince = earliest(op.WaitingSince, b.now)
		if op.Kind == payment.Deposit {
			op.ExpiresAt = b.now.Add(op.life())
		}
		b.record(op, Step{Source: payment.FromGateway, Type: payment.StepSent, Call: op.Calls})
	}
	return Call{Provider: at.Name, Send: send, Order: op.Order(), Number: op.Calls, ClaimedAt: op.ClaimedAt, account: op.Account}
}

// Result is the command that records what the call observed.
func (c *Call) Result(seen provider.Observation) *Observe {
	seen.Key = c.Order.Key
	source := payment.FromLookup
	if c.Send {
		source = payment.FromReply
	}
	return &Observe{Provider: c.Provider, Source: source, Observations: []provider.Observation{seen}, call: c}
}

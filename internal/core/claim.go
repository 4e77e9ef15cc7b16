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
		case !b.gateway.Paused && !b.gateway.Unclaimed && !at.unproven():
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
			op := (*queue)[0]
			c.Calls = append(c.Calls, b.claim(op, at, op.Lane.sends() && b.maySend(op)))
			*queue = (*queue)[1:]
		}
	}
	return nil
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
		op.Resent = op.LostSince != 0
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

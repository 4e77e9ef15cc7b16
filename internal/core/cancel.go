package core

import (
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
)

// Cancel stops an operation that nothing sent can pay, or reserves an id not seen yet.
//
// In recovery our own record of what was sent cannot be trusted. The command then decides nothing
// and fills Ask; it is given again after each of those lookups has been given to Answer.
type Cancel struct {
	Identity

	Result *Operation
	Ask    []Question

	answers []provider.Observation
	epoch   int64
}

// Question is a lookup to make at a provider.
type Question struct {
	Provider string
	Order    provider.Order
}

// Answer takes a lookup's result, and gives the command that books it. That goes first.
func (c *Cancel) Answer(question Question, seen provider.Observation) *Observe {
	c.answers = append(c.answers, seen)
	return &Observe{Provider: question.Provider, Source: payment.FromLookup, Observations: []provider.Observation{seen}}
}

var errTooLate = payment.Errorf(payment.TooLate, "it may already have reached the provider, and cannot be cancelled; wait for its final status")

func (c *Cancel) prefetch(b *Batch) {
	b.operations.get(c.Key)
	b.strays.get(c.Key)
}

func (c *Cancel) decide(b *Batch) error {
	c.Result = nil
	op, err := b.identified(c.Identity)
	switch {
	case err != nil:
		return err
	case op != nil && (op.Status == payment.Cancelled || op.Status == payment.Failed):
		c.Result = op
		return nil
	case op != nil && op.Status != payment.Pending, op == nil && len(b.straysFor(c.Key, &Content{})) > 0:
		return errTooLate
	case b.gateway.Recovering && c.answers == nil:
		c.epoch = b.gateway.Epoch
		c.Ask, err = b.questions(c.Identity, op)
		return err
	}
	if err := c.weighAnswers(b); err != nil {
		return err
	}
	switch {
	case op == nil:
		op = b.insertOperation(c.Identity, Terms{Preempted: true})
		op.Status = payment.Cancelled
		b.record(op, Step{Source: payment.FromCaller, Type: payment.StepCancelled})
	case b.gateway.Recovering || op.InDoubt == 0 && !op.Acknowledged:
		b.record(op, Step{Source: payment.FromCaller, Type: payment.StepCancelled})
		b.abandon(op, payment.Cancelled, "")
	default:
		return errTooLate
	}
	c.Result = op
	return nil
}

// questions lists the lookups that could find a payment. An id that we have never seen could be of
// any kind, at any provider.
func (b *Batch) questions(id Identity, op *Operation) ([]Question, error) {
	if op != nil {
		at, err := b.siteOf(op.ProviderSeq)
		return []Question{{at.Name, op.Order()}}, err
	}
	var questions []Question
	for _, policy := range b.rules.Providers {
		for _, kind := range []payment.Kind{payment.Withdrawal, payment.Deposit, payment.Refund} {
			if kind != payment.Refund || policy.Refunds {
				questions = append(questions, Question{policy.Name, provider.Order{Kind: kind, Key: id.Key, Since: b.gateway.RewoundTo.UTC()}})
			}
		}
	}
	if len(questions) == 0 {
		return nil, payment.Errorf(payment.Unavailable, "in recovery a cancel must ask the provider, and none is configured")
	}
	return questions, nil
}

func (c *Cancel) weighAnswers(b *Batch) error {
	unsure := c.answers != nil && c.epoch != b.gateway.Epoch
	for _, seen := range c.answers {
		switch {
		case seen.Outcome == provider.NoSuchKey:
		case seen.Outcome != provider.Found:
			unsure = true
		case len(seen.Movements) > 0, seen.Record == nil, seen.Record.State == provider.Paid, seen.Record.State == provider.InProgress:
			return errTooLate
		}
	}
	if unsure {
		return payment.Errorf(payment.Unavailable, "in recovery a cancel must ask the provider, which gave no clear answer; repeat the request later")
	}
	return nil
}

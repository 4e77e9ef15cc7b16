package core

import (
	"cmp"
	"slices"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
)

// Inquiry asks about one key wherever a send that the database does not know of could have gone. A wary
// database makes one before it sends a payout, refuses it for lack of funds, or cancels it.
type Inquiry struct {
	Questions []Question
	// Answers holds each question's lookup, once they have been made.
	Answers []provider.Observation

	epoch   int64
	askedAt Time
}

// Question is a lookup to make at a provider.
type Question struct {
	Provider string
	Order    provider.Order
}

// Inquirer is a command that may be refused with ErrMustAsk. Its giver then fills in the inquiry's Answers,
// and gives the command again.
type Inquirer interface {
	Command
	Inquiry() *Inquiry
}

// ErrMustAsk refuses an Inquirer that cannot be decided until its inquiry is answered.
var ErrMustAsk = payment.Errorf(payment.Unavailable, "the provider must be asked first; repeat the request")

var errUnanswered = payment.Errorf(payment.Unavailable,
	"the provider may already have this payment, and gave no clear answer; repeat the request later")

func (q *Inquiry) answered() bool { return q.Answers != nil }

// ask fills an inquiry for a command, and gives that command's refusal.
func (b *Batch) ask(q *Inquiry, questions []Question) error {
	if len(questions) == 0 {
		return payment.Errorf(payment.Unavailable, "the provider must be asked first, and none is configured")
	}
	*q = b.inquiry(questions)
	return ErrMustAsk
}

func (b *Batch) inquiry(questions []Question) Inquiry {
	return Inquiry{Questions: questions, epoch: b.gateway.Epoch, askedAt: b.now}
}

// accountsFor gives the accounts that could hold an operation's key. After a rewind a withdrawal may have
// gone to any, since the default may have been another. A refund can only go to its Pix's.
func (b *Batch) accountsFor(terms *Terms) []Policy {
	if terms.Kind == payment.Withdrawal && b.gateway.LossEpoch() != 0 {
		return b.rules.Providers
	}
	if at, err := b.siteOf(terms.ProviderSeq); err == nil {
		return []Policy{*at.Policy}
	}
	return nil
}

// questionsAbout lists the lookups that could find an operation.
func (b *Batch) questionsAbout(op *Operation) []Question {
	if op.Acknowledged {
		if at, err := b.siteOf(op.ProviderSeq); err == nil {
			return []Question{{at.Name, op.Order()}}
		}
		return nil
	}
	var questions []Question
	for _, policy := range b.accountsFor(&op.Terms) {
		questions = append(questions, b.questionsAt(&policy, op.Identity, op.Order())...)
	}
	return questions
}

// questionsAboutID is the same for an id that we have never seen, which could be of any kind.
func (b *Batch) questionsAboutID(id Identity) []Question {
	var questions []Question
	for _, policy := range b.rules.Providers {
		for _, kind := range []payment.Kind{payment.Withdrawal, payment.Deposit, payment.Refund} {
			if kind != payment.Refund || policy.Refunds {
				questions = append(questions, b.questionsAt(&policy, id, provider.Order{Kind: kind, Key: id.Key})...)
			}
		}
	}
	return questions
}

// questionsAt asks one account about the provider key. While the database is new, or has been rewound to
// when it was, it also asks about the id itself, which an earlier integration may have sent as the key.
func (b *Batch) questionsAt(policy *Policy, id Identity, order provider.Order) []Question {
	g := &b.gateway
	since := earliest(TimeOf(order.Since), b.now)
	if g.LossEpoch() != 0 {
		since = min(since, g.RewoundTo)
	}
	accountMayHavePast := since < g.NewUntil
	if accountMayHavePast {
		since = min(since, b.now.Add(-pix.RefundWindow))
	}
	order.Since = since.UTC()
	questions := []Question{{policy.Name, order}}
	if accountMayHavePast && policy.Speller != nil && order.Kind != payment.Deposit {
		for _, order.Spelling = range policy.Speller.Spellings(order.Kind, cmp.Or(id.AsGiven, id.ExternalID), id.Key) {
			questions = append(questions, Question{policy.Name, order})
		}
	}
	return questions
}

// finding is what an answer says of the key. Of several, the greatest decides.
type finding int

const (
	absent   finding = iota
	dormant          // a record that will not pay by itself: failed, expired or a draft
	unclear          // it may be any of the others
	underWay         // in progress; for a charge, open
	moved
)

func findingOf(seen *provider.Observation) finding {
	switch {
	case seen.Outcome == provider.NoSuchKey:
		return absent
	case seen.Outcome != provider.Found:
		return unclear
	case len(seen.Movements) > 0:
		return moved
	case seen.Record == nil:
		return unclear
	case seen.Record.State == provider.Paid:
		return moved
	case seen.Record.State == provider.InProgress:
		return underWay
	default:
		return dormant
	}
}

// decisive gives the position of the answer that decides, and what it says.
func (q *Inquiry) decisive() (position int, found finding) {
	for i := range q.Answers {
		if answer := vetted(q.Answers[i]); findingOf(&answer) > found {
			position, found = i, findingOf(&answer)
		}
	}
	return position, found
}

// askedLateEnough reports whether an inquiry came late enough to see every send that a rewind has lost.
func (b *Batch) askedLateEnough(q *Inquiry) bool {
	return q.epoch == b.gateway.Epoch && q.askedAt >= b.landedAt()
}

// errTooSoon refuses what must rest on an absence, while a forgotten send could still land.
func (b *Batch) errTooSoon() error {
	return payment.Errorf(payment.Unavailable, "a request from before the recovery may still reach the provider; repeat this one after %s",
		max(b.landedAt(), b.now).UTC().Format("15:04:05 UTC"))
}

// safeToSendAfter reports whether a payout that an inquiry did not find may be sent. A forgotten send that
// lands later does no harm if it can only land at the account that deduplicates this one.
func (b *Batch) safeToSendAfter(q *Inquiry, op *Operation) bool {
	accounts := b.accountsFor(&op.Terms)
	return b.askedLateEnough(q) || len(accounts) == 1 && accounts[0].KeyMemory > 0
}

// applyAnswers applies an inquiry's answers. The decisive one is the result of the call, if there is one. Any other
// record is evidence like a webhook's.
func (b *Batch) applyAnswers(q *Inquiry, call *Call) {
	op := b.operation(q.Questions[0].Order.Key)
	if op != nil && op.InDoubt > 0 {
		q = b.ignoringDormantElsewhere(q, op)
	}
	decisive, found := q.decisive()
	if e := b.answerIn(q, decisive); e != nil && op != nil && op.Status == payment.Pending {
		b.judgeDecisive(op, e, q, found)
		if call != nil || e.Outcome == provider.Found {
			b.observe(e, call)
		}
	} else {
		decisive = -1
	}
	for i := range q.Answers {
		switch e := b.answerIn(q, i); {
		case e == nil, i == decisive, e.Outcome != provider.Found:
		case op == nil && e.spelling != "":
			// With no operation to bind it to, a record under another spelling is not known to be ours.
		case op != nil && op.Status == payment.Pending && findingOf(&e.Observation) == dormant:
			// Another answer outranks it, so it must not release the hold.
		default:
			b.observe(e, nil)
		}
	}
}

// ignoringDormantElsewhere is for a payout with a send in doubt at its own account. It cannot follow a failure or
// a draft at another, and neither of those will pay, so they count as absences.
func (b *Batch) ignoringDormantElsewhere(q *Inquiry, op *Operation) *Inquiry {
	filtered := *q
	filtered.Answers = slices.Clone(q.Answers)
	for i := range filtered.Answers {
		if e := b.answerIn(q, i); e != nil && !op.isAt(e) && findingOf(&e.Observation) == dormant {
			filtered.Answers[i] = provider.Observation{Outcome: provider.NoSuchKey}
		}
	}
	return &filtered
}

// answerIn gives one of an inquiry's answers, or nil if its provider is no longer configured.
func (b *Batch) answerIn(q *Inquiry, position int) *evidence {
	question := &q.Questions[position]
	at, err := b.siteNamed(question.Provider)
	if err != nil {
		return nil
	}
	seen := q.Answers[position]
	seen.Key = question.Order.Key
	return &evidence{Observation: vetted(seen), at: at, source: payment.FromLookup, inquired: true, spelling: question.Order.Spelling}
}

// judgeDecisive binds a pending operation to the record that an inquiry found. If there is none that it may
// follow yet, the answer becomes one from the operation's own account, which says only how the inquiry went.
func (b *Batch) judgeDecisive(op *Operation, e *evidence, q *Inquiry, found finding) {
	safe := b.safeToSendAfter(q, op)
	// A failure at one account must not release the hold while a forgotten send can land at another.
	follows := found >= underWay || found == dormant && (safe || op.Acknowledged)
	if follows && (op.isAt(e) || b.rebind(op, e)) {
		return
	}
	own, _ := b.siteOf(op.ProviderSeq)
	e.fromElsewhere = e.at.row != own.row
	e.at, e.spelling = own, op.Spelling
	switch {
	case found == absent:
		e.clearsSend = safe
		if b.askedLateEnough(q) && op.LostSince != 0 && !b.lostSendMayBeForgotten(op) && !op.Resent {
			// No lost send had paid by then, so the provider's key memory need only reach back this far.
			e.unpaidAt = q.askedAt
		}
	case found != unclear:
		e.Observation = provider.Observation{Outcome: provider.Unclear, Key: e.Key, Detail: describe(e.Observation)}
		e.fromElsewhere = true
	}
}

// AskAbout claims a lookup of each of some payouts whose fate is not known, without waiting for it to fall due.
type AskAbout struct {
	Operations []Identity
	Calls      []Call
}

func (c *AskAbout) prefetch(b *Batch) {
	for _, id := range c.Operations {
		b.operations.get(id.Key)
	}
}

func (c *AskAbout) decide(b *Batch) error {
	c.Calls = slices.Delete(c.Calls, 0, len(c.Calls))
	for _, id := range c.Operations {
		op := b.operation(id.Key)
		if op == nil || op.Status != payment.Pending || op.Sending && op.DueAt > b.now || op.sendsInDoubt() == 0 && !op.Draft {
			continue
		}
		if at, err := b.siteOf(op.ProviderSeq); err == nil {
			c.Calls = append(c.Calls, b.claim(op, at, false))
		}
	}
	return nil
}

package core

import (
	"strings"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
)

// Observe applies evidence from a provider. A reply, a lookup, a webhook and a reconciliation all
// pass through here.
type Observe struct {
	Provider     string
	Source       payment.Source
	Observations []provider.Observation
	// Past is set for a Pix that was fetched to be refunded. If it is older than the database, it opens no case.
	Past bool
	call *Call

	// Events are those that the evidence caused, in order.
	Events []Event
	// Unowned are the records, by key, of payouts in progress that no operation asked for.
	Unowned []provider.Observation
}

// evidence is one observation, with where it came from.
type evidence struct {
	provider.Observation
	at     site
	source payment.Source
	// answers is the operation's open claim, if this is that call's own result. A late result is
	// only evidence: it neither clears a doubt nor shows that a key is unknown.
	answers *Call
	past    bool

	// inquired is set for an inquiry's answer, and spelling is the one that was asked about.
	inquired bool
	spelling string
	// fromElsewhere is set if the answer stands for another account's, and so says nothing of this one's health.
	fromElsewhere bool
	// clearsSend is set if the inquiry found nothing, and the payout may be sent on that. unpaidAt, if set, is
	// a time by which no lost send had paid.
	clearsSend bool
	unpaidAt   Time
}

func (e *evidence) answersSend() bool   { return e.answers != nil && e.answers.Send }
func (e *evidence) answersLookup() bool { return e.answers != nil && !e.answers.Send }

func (c *Observe) prefetch(b *Batch) {
	for i := range c.Observations {
		seen := &c.Observations[i]
		op := b.operations.get(seen.Key)
		paid := seen.Record != nil && seen.Record.State == provider.Paid
		if seen.Outcome == provider.NoSuchKey && c.call != nil {
			b.accounts.get(c.call.account)
		}
		if !paid && len(seen.Movements) == 0 {
			continue
		}
		b.accounts.get(payment.ProviderAccount(c.Provider))
		if c.call != nil {
			b.accounts.get(c.call.account)
		} else if op != nil && op.Status == payment.Pending {
			b.accounts.get(op.Account)
		}
		if paid && seen.Record.EndToEndID != "" {
			b.returns.get(seen.Record.EndToEndID)
		}
		for _, m := range seen.Movements {
			b.returns.get(m.EndToEndID)
		}
	}
}

func (c *Observe) decide(b *Batch) error {
	at, err := b.siteNamed(c.Provider)
	if err != nil {
		return err
	}
	first := len(b.events)
	if c.call != nil && c.call.Inquiry != nil {
		b.applyAnswers(c.call.Inquiry, c.call)
	} else {
		c.observeEach(b, at)
	}
	c.Events = b.events[first:len(b.events):len(b.events)]
	return nil
}

func (c *Observe) observeEach(b *Batch, at site) {
	c.Unowned = nil
	for _, seen := range c.Observations {
		e := &evidence{Observation: vetted(seen), at: at, source: c.Source, past: c.Past}
		b.observe(e, c.call)
		if findingOf(&e.Observation) == underWay && e.Record.Kind != payment.Deposit && b.operation(e.Key) == nil {
			c.Unowned = append(c.Unowned, e.Observation)
		}
	}
}

func (b *Batch) observe(e *evidence, call *Call) {
	op := b.operation(e.Key)
	if op != nil && !b.concerns(op, e) {
		op = nil
	}
	if e.Outcome == provider.Unreadable {
		b.keepUnreadable(e, op)
	}
	if op == nil {
		b.receiveAll(e, nil)
		b.receivePayout(e, nil)
		return
	}

	step := Step{Source: e.source, Type: e.stepType(), Code: e.Code}
	if step.Type != payment.StepPaid && step.Type != payment.StepInProgress {
		step.Detail = clip(e.Detail, maxStepDetail)
	}
	if call != nil {
		step.Call = call.Number
		if call.Number == op.Calls && call.ClaimedAt == op.ClaimedAt {
			e.answers = call
			op.ClaimedAt, op.Sending, op.DueAt, op.Lane = 0, false, 0, LaneNone
		}
	}
	before, steps, events := *op, len(b.steps), len(b.events)
	b.record(op, step)
	recorded := *op

	b.screen(op, e)
	b.receiveAll(e, op)
	b.keepAnnounced(op, e)
	if op.Status == payment.Pending {
		b.advance(op, e, e.stepType())
	} else {
		b.revisit(op, e, e.stepType())
	}
	if e.answers != nil {
		b.followUp(op, e)
		b.watchHealth(op, e)
	}

	// Reconciliation sees everything again and again; only what it changes belongs in the timeline.
	if e.source == payment.FromReconciliation && *op == recorded && len(b.events) == events {
		*op, b.steps = before, b.steps[:steps]
	}
}

func (e *evidence) stepType() payment.StepType {
	switch {
	case e.Outcome != provider.Found:
		return outcomeSteps[e.Outcome]
	case e.Record == nil:
		return payment.StepMoved
	default:
		return stateSteps[e.Record.State]
	}
}

var outcomeSteps = map[provider.Outcome]payment.StepType{
	provider.Unclear:     payment.StepUnclear,
	provider.Found:       payment.StepMoved,
	provider.NoSuchKey:   payment.StepNoSuchKey,
	provider.Duplicate:   payment.StepDuplicate,
	provider.Refused:     payment.StepRefused,
	provider.NoBalance:   payment.StepNoBalance,
	provider.Unavailable: payment.StepUnavailable,
	provider.NotSent:     payment.StepNotSent,
	provider.Unreadable:  payment.StepUnreadable,
	provider.Mentioned:   payment.StepMentioned,
}

var stateSteps = map[provider.State]payment.StepType{
	provider.InProgress: payment.StepInProgress,
	provider.Paid:       payment.StepPaid,
	provider.Failed:     payment.StepFailed,
	provider.Expired:    payment.StepExpired,
	provider.Draft:      payment.StepDraft,
}

// Limits on a provider's text, in bytes.
const (
	maxCode       = 64
	maxChargeID   = 256
	maxBRCode     = 1024
	maxStepDetail = 2 << 10
	maxEvidence   = 1 << 20
)

// vetted keeps an adapter's mistake out of the books: what cannot be true becomes unreadable.
func vetted(seen provider.Observation) provider.Observation {
	seen.Code, seen.Detail = clip(seen.Code, maxCode), clip(seen.Detail, maxEvidence)
	_, sound := outcomeSteps[seen.Outcome]
	if seen.Outcome != provider.Found {
		seen.Record, seen.Movements = nil, nil
	}
	if r := seen.Record; r != nil {
		_, known := stateSteps[r.State]
		sound = sound && known && r.Amount >= 0 && r.Amount <= pix.MaxAmount && optionalID(r.EndToEndID) && optionalID(r.Original) &&
			r.BRCode == clip(r.BRCode, maxBRCode)
	}
	for _, m := range seen.Movements {
		sound = sound && m.Amount > 0 && m.Amount <= pix.MaxAmount && m.EndToEndID != "" && optionalID(m.EndToEndID) &&
			optionalID(m.Original) && (m.Direction == payment.In || m.Direction == payment.Out)
	}
	if !sound {
		return provider.Observation{Outcome: provider.Unreadable, Key: seen.Key, Detail: describe(seen)}
	}
	return seen
}

func optionalID(id pix.EndToEndID) bool { return id == "" || checkEndToEndID(id) == nil }

// clip makes a provider's text fit for either database.
func clip(text string, limit int) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text[:min(len(text), limit)], "?"), "\x00", "?")
}

package core

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// Create accepts an operation, or finds that it was accepted before.
type Create struct {
	Identity
	Content
	// Batch names the bulk payout that it belongs to, if any.
	Batch string
	// BatchEpoch is the gateway's Epoch when a person last confirmed that batch.
	BatchEpoch int64
	// AskFirst has an inquiry made before it is sent, although wary time may have ended.
	AskFirst bool
	// GivenInRecovery makes it count as created in recovery, although that may have ended since.
	GivenInRecovery bool

	Result   *Operation
	Replayed bool

	inquiry Inquiry
}

// Inquiry implements Inquirer.
func (c *Create) Inquiry() *Inquiry { return &c.inquiry }

// ErrBatchHeld refuses the rows of a batch that has not been confirmed since a rewind. In the time that was
// lost a row may have failed and been paid another way, and only a person knows.
var ErrBatchHeld = payment.Errorf(payment.Unavailable, "the database was restored: give the same file again, under the same name, to go on")

// HoldsBatch reports whether a batch that was last confirmed in an epoch must be confirmed again.
func (g *Gateway) HoldsBatch(confirmedIn int64) bool { return confirmedIn < g.LossEpoch() }

func (c *Create) account() string { return cmp.Or(c.Wallet, payment.Business) }

func (c *Create) prefetch(b *Batch) {
	b.operations.get(c.Key)
	b.strays.get(c.Key)
	switch c.Kind {
	case payment.Withdrawal:
		b.accounts.get(c.account())
	case payment.Transfer:
		b.accounts.get(c.Wallet)
		b.accounts.get(c.To)
	case payment.Refund:
		if original := b.movement(c.Original, payment.In); original != nil {
			b.accounts.get(original.Account)
		}
	case payment.Deposit:
	}
}

func (c *Create) decide(b *Batch) error {
	if c.Batch != "" && b.gateway.HoldsBatch(c.BatchEpoch) {
		return ErrBatchHeld
	}
	op, err := b.identified(c.Identity)
	if err != nil {
		return err
	}
	c.Result, c.Replayed = op, op != nil
	if op != nil {
		return c.replay(b, op)
	}

	// Money that has already moved under this key settles where the operation is bound, and needs no funds.
	strays := b.straysFor(c.Key, &c.Content)
	terms, err := c.terms(b, strays)
	if err != nil {
		return err
	}
	var failure payment.FailureCode
	if len(strays) == 0 {
		failure = b.admit(terms)
	}
	if failure != "" && (b.wary() || c.afterLoss(b)) {
		if failure, err = c.questionFailure(b, terms, failure); err != nil {
			return err
		}
	}

	op = b.insertOperation(c.Identity, terms)
	c.Result = op
	switch {
	case failure != "":
		// Stored, so that a late retry cannot succeed after a top-up.
		op.Status, op.Failure = payment.Failed, failure
		b.announce(op, nil)
	case op.Kind == payment.Transfer:
		op.Status = payment.Succeeded
		b.post(b.announce(op, nil), op.Account, op.To, op.Amount)
	default:
		c.open(b, op, strays)
	}
	return nil
}

// afterLoss reports whether the request may be one that a rewind wiped out, however long ago.
func (c *Create) afterLoss(b *Batch) bool {
	return (c.AskFirst || c.GivenInRecovery) && b.gateway.LossEpoch() != 0
}

func (c *Create) inRecovery(b *Batch) bool {
	return b.gateway.Recovering || c.batchMayBeLost(b)
}

// batchMayBeLost reports whether a recovery that has ended may have wiped out a run of the row's batch.
// Epochs go by the clock, so BatchEpoch is no later than the batch's confirmation.
func (c *Create) batchMayBeLost(b *Batch) bool {
	return c.GivenInRecovery && b.gateway.Loss.DoubtsBatchAt(Time(c.BatchEpoch))
}

// questionFailure keeps a wary database from failing a payout that a provider has already taken. The balance
// that it lacks may be one that the database has lost. It gives the failure, if that stands.
func (c *Create) questionFailure(b *Batch, terms Terms, failure payment.FailureCode) (payment.FailureCode, error) {
	behind := payment.Errorf(payment.Unavailable, "after a restore the balances may be behind (%s); repeat the request later", failure)
	switch {
	case c.Kind == payment.Transfer && c.inRecovery(b):
		return "", behind
	case c.Kind == payment.Transfer:
		return failure, nil
	case !c.inquiry.answered():
		return "", b.ask(&c.inquiry, b.questionsAbout(&Operation{Identity: c.Identity, Terms: terms}))
	}
	switch _, found := c.inquiry.decisive(); {
	case found == unclear:
		return "", errUnanswered
	case found != absent:
		return "", nil
	case c.inRecovery(b):
		return "", behind
	case !b.askedLateEnough(&c.inquiry):
		return "", b.errTooSoon()
	default:
		return failure, nil
	}
}

// open makes a new operation pending: it takes its hold, and queues its first call.
func (c *Create) open(b *Batch, op *Operation, strays []*Movement) {
	op.Status = payment.Pending
	b.encumber(op, 1)
	switch g := &b.gateway; {
	case c.batchMayBeLost(b):
		b.doubtLostSends(op, g.Loss.Epoch, min(g.Loss.RecentFrom, g.RewoundTo))
	case g.Recovering:
		b.doubtLostSends(op, g.Epoch, g.RewoundTo)
	default:
		b.beWaryOf(op)
		op.Unasked = op.Unasked || c.afterLoss(b)
	}
	switch {
	case len(strays) > 0:
		b.adopt(op, strays)
	case op.DueAt == 0:
		b.send(op, 0)
	}
	if c.inquiry.answered() {
		b.applyAnswers(&c.inquiry, nil)
	}
}

func (c *Create) replay(b *Batch, op *Operation) error {
	switch {
	case op.Kind == "":
		op.Content, op.Account, op.Batch, op.UpdatedAt = c.Content, c.account(), c.Batch, b.now
		b.announce(op, nil)
	case !op.Preempted && op.Content != c.Content:
		fields := op.differences(c.Content)
		return &payment.Error{Code: payment.ExternalIDReused, Fields: fields,
			Message: "this externalId belongs to an operation that differs in: " + strings.Join(fields, ", ")}
	case op.UnconfirmedEpoch != 0:
		b.record(op, Step{Source: payment.FromCaller, Type: payment.StepConfirmed})
		b.confirm(op)
	}
	return nil
}

// terms chooses the account that pays or is credited, and the provider.
func (c *Create) terms(b *Batch, strays []*Movement) (Terms, error) {
	terms := Terms{Content: c.Content, Account: c.account(), Batch: c.Batch}
	var at site
	var err error
	switch {
	case c.Kind == payment.Transfer:
		return terms, nil
	case c.Kind == payment.Refund:
		var original *Movement
		if original, err = b.refundable(c.Original); err == nil {
			terms.Account = original.Account
			at, err = b.siteOf(original.ProviderSeq)
		}
	case len(strays) > 0:
		at, err = b.siteOf(strays[0].ProviderSeq)
	default:
		at, err = b.siteNamed(c.AskedProvider)
	}
	if err != nil {
		return terms, err
	}
	terms.ProviderSeq, terms.Provider = at.row.Seq, at.Name
	return terms, at.supports(c.Content)
}

// admit gives the reason for which an operation fails at once, if there is one.
func (b *Batch) admit(terms Terms) payment.FailureCode {
	if terms.Kind == payment.Deposit {
		return ""
	}
	if terms.Kind == payment.Refund {
		original := b.movement(terms.Original, payment.In)
		if terms.Amount > b.leftToRefund(original) {
			return payment.RefundExceedsDeposit
		}
		if b.now.Sub(original.MovedAt) > pix.RefundWindow {
			return payment.RefundWindowClosed
		}
	}
	if payment.IsWallet(terms.Account) && b.available(terms.Account) < terms.Amount {
		return payment.InsufficientFunds
	}
	return ""
}

func (b *Batch) insertOperation(id Identity, terms Terms) *Operation {
	return b.operations.insert(id.Key, &Operation{
		Seq: next(&b.gateway.LastOperation), Identity: id, Terms: terms, CreatedAt: b.now,
		Progress: Progress{Epoch: b.gateway.Epoch, UpdatedAt: b.now},
	})
}

// adopt gives a new operation the money that moved under its key before it was stored.
func (b *Batch) adopt(op *Operation, strays []*Movement) {
	op.Acknowledged, op.Unasked, op.WaitingSince = true, false, b.now
	if op.Kind == payment.Deposit {
		op.ExpiresAt = b.now.Add(op.life())
	}
	b.record(op, Step{Source: payment.FromGateway, Type: payment.StepAdopted})
	b.lookUp(op, 0)
	// If the key has paid twice, the payment that was reported under the key's event id is the operation's own.
	if i := slices.IndexFunc(strays, func(m *Movement) bool { return m.TookKeyID }); i > 0 {
		strays[0], strays[i] = strays[i], strays[0]
	}
	for _, stray := range strays {
		if b.misfit(op, *stray, nil) == "" && b.settle(op, *stray) {
			return
		}
	}
	if op.paysOut() {
		b.review(op, payment.CaseRecordMismatch, "")
	}
}

package core

import (
	"cmp"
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
	// GivenInRecovery makes it count as created in recovery, although that may have ended since.
	GivenInRecovery bool

	Result   *Operation
	Replayed bool
}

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
	inRecovery := b.gateway.Recovering || c.GivenInRecovery
	if failure != "" && inRecovery {
		return payment.Errorf(payment.Unavailable,
			"after a restore the balances may be behind (%s); repeat the request later", failure)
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
		b.open(op)
		if inRecovery {
			b.doubtAfterRestore(op, b.gateway.RewoundTo)
		}
		b.adopt(op, strays)
	}
	return nil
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
	if len(strays) == 0 {
		return
	}
	op.Acknowledged, op.WaitingSince = true, b.now
	if op.Kind == payment.Deposit {
		op.ExpiresAt = b.now.Add(op.life())
	}
	b.record(op, Step{Source: payment.FromGateway, Type: payment.StepAdopted})
	b.lookUp(op, 0)
	for _, stray := range strays {
		if op.fits(stray) == "" && b.settle(op, *stray) {
			return
		}
	}
	if op.paysOut() {
		b.review(op, payment.CaseRecordMismatch, "")
	}
}

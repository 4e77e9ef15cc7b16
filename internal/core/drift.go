package core

import (
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// Reading compares the provider's balance with our movements. Where a provider has no lists, this
// is all that finds money which no operation asked for.
//
// Payments go on while the balance is read, so a reading gives only bounds on the part of the
// balance that no movement explains. There is a drift when they exclude every value known so far.
// Between asking for the balance and this command, book what the provider had done by then.
type Reading struct {
	Provider string
	Balance  pix.Amount
	// Before is the provider's row as it stood before the balance was asked for.
	Before Provider
	// Earlier is the net of the booked movements that were made before our books began. They were in
	// the balance at the first reading, so booking one later must not show as a drift.
	Earlier pix.Amount
	// Unanswered sums the open charges that could not be asked about, and so may be paid.
	Unanswered pix.Amount
	// UnderWay sums the open payouts that the provider showed in progress after the balance was read.
	UnderWay pix.Amount
	// Lasting is how long a drift must persist before it opens a case.
	Lasting time.Duration

	// Drift is positive when the provider holds more than our books explain.
	Drift pix.Amount
	// Shortfall is how much less the provider holds than our books explain, where of the open payouts only
	// UnderWay counts. Drift allows for them all, so a queued payout can hide a forgotten one from it.
	Shortfall pix.Amount
	// Case is the case that reports it, once it has lasted.
	Case uuid.UUID
}

func (c *Reading) prefetch(*Batch) {}

func (c *Reading) decide(b *Batch) error {
	at, err := b.siteNamed(c.Provider)
	if err != nil {
		return err
	}
	row := at.row
	low := c.Balance + c.Earlier - c.Unanswered - row.In + c.Before.Out
	// The provider may have set an open payout aside, even one that has failed since.
	high := c.Balance + c.Earlier - c.Before.In + max(row.Out+row.OpenOut, c.Before.Out+c.Before.OpenOut)
	// Any open charge may be paid and not yet booked.
	surelyLow := low - row.OpenIn
	if row.ReadAt == 0 {
		row.OffsetLow, row.OffsetHigh = surelyLow, high
		row.FirstReadAt = b.now
	}
	row.Balance, row.ReadAt = c.Balance, b.now
	c.Drift = min(high-row.OffsetLow, 0) + max(low-row.OffsetHigh, 0)
	// A reading that is too vague to show a reported drift has not disproved it.
	switch {
	case row.DriftCase == uuid.Nil:
	case row.Drift > 0 && high >= row.OffsetHigh+row.Drift:
		c.Drift = max(c.Drift, row.Drift)
	case row.Drift < 0 && low <= row.OffsetLow+row.Drift:
		c.Drift = min(c.Drift, row.Drift)
	}

	if at.Shared && !b.gateway.Recovering {
		// The other system's payments and fees explain any difference.
		row.OffsetLow += c.Drift
		row.OffsetHigh += c.Drift
		c.Drift = 0
	}
	if !b.gateway.Recovering {
		row.Surplus = max(c.Drift, 0)
	}
	// A top-up that nobody has explained yet was there before the rewind, and must not make up for a payout.
	c.Shortfall = max(row.OffsetLow+row.Surplus-(c.Balance+c.Earlier-c.Before.In+row.Out+c.UnderWay), 0)

	switch {
	case c.Drift == 0:
		row.OffsetLow, row.OffsetHigh = max(row.OffsetLow, surelyLow), min(row.OffsetHigh, high)
		row.DriftSince = 0
		b.closeProviderCase(&row.DriftCase)
	case row.DriftCase != uuid.Nil:
		b.cases.get(row.DriftCase).Amount = c.Drift
	case row.Drift == 0 || (row.Drift > 0) != (c.Drift > 0):
		row.DriftSince = b.now
	case b.now.Sub(row.DriftSince) >= c.Lasting:
		b.openProviderCase(row, &row.DriftCase, Case{Type: payment.CaseBalanceDrift, Amount: c.Drift})
	}
	row.Drift, c.Case = c.Drift, row.DriftCase
	return nil
}

// explainDrift accepts a resolved drift as part of the balance, and books it if it was assigned.
func (b *Batch) explainDrift(c *Case, event int64) {
	row := b.providers.peek(c.ProviderSeq)
	row.OffsetLow += c.Amount
	row.OffsetHigh += c.Amount
	row.Surplus = max(row.Surplus-max(c.Amount, 0), 0)
	row.Drift, row.DriftSince, row.DriftCase = 0, 0, uuid.Nil
	switch wallet := c.Resolution.Wallet; {
	case wallet == "":
	case c.Amount > 0:
		b.post(event, b.providerAccount(row.Seq), wallet, c.Amount)
	default:
		b.post(event, wallet, b.providerAccount(row.Seq), -c.Amount)
	}
}

// allowForEarlierPayout takes a payout that a new database has found at its provider, and never sent. It may have
// left the balance before the first reading, so booking it now must not show as a drift.
func (b *Batch) allowForEarlierPayout(op *Operation) {
	if op.paysOut() && b.now < b.gateway.NewUntil && b.gateway.LossEpoch() == 0 {
		b.providers.peek(op.ProviderSeq).OffsetHigh += op.Amount
	}
}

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
	// UnderWay counts. Drift also allows for a send in doubt, which could hide a forgotten payout from it.
	Shortfall pix.Amount
	// Allowance is how great a drift could have gone unseen.
	Allowance pix.Amount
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
	// The provider may have set aside a payout that was sent, even one that has failed since.
	high := c.Balance + c.Earlier - c.Before.In + max(row.Out+row.InTransit, c.Before.Out+c.Before.InTransit)
	// Any open charge may be paid and not yet booked.
	surelyLow := low - row.OpenIn
	if row.ReadAt == 0 {
		row.OffsetLow, row.OffsetHigh = surelyLow, high
		row.FirstReadAt = b.now
	}
	row.Balance, row.ReadAt = c.Balance, b.now
	row.Allowance = max(row.InTransit, c.Before.InTransit) + c.Unanswered
	c.Allowance = row.Allowance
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
	case row.DriftCase != uuid.Nil && c.Drift != b.cases.get(row.DriftCase).Amount:
		// Another amount is another case, so that a decision is always about the amount that its admin saw.
		b.closeProviderCase(&row.DriftCase)
		b.openProviderCase(row, &row.DriftCase, Case{Type: payment.CaseBalanceDrift, Amount: c.Drift})
	case row.DriftCase != uuid.Nil:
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
	if c.Resolution.Wallet != "" {
		b.postDrift(event, c, c.Amount)
		c.Related, row.AssignedDrift = row.AssignedDrift, c.ID
		b.undoEarlierDrift(c)
	}
}

// undoEarlierDrift notes a drift that exactly reverses the last one for its wallet, so that no movement takes
// either of them back again.
func (b *Batch) undoEarlierDrift(c *Case) {
	if c.Related == uuid.Nil {
		return
	}
	earlier := b.cases.get(c.Related)
	if earlier != nil && earlier.Resolution.Wallet == c.Resolution.Wallet && earlier.Amount-earlier.TakenBack == -c.Amount {
		earlier.TakenBack, c.TakenBack = earlier.Amount, c.Amount
	}
}

// postDrift books an amount, which may be negative, to the wallet that a drift was assigned to.
func (b *Batch) postDrift(event int64, drift *Case, amount pix.Amount) {
	if amount > 0 {
		b.post(event, b.providerAccount(drift.ProviderSeq), drift.Resolution.Wallet, amount)
	} else {
		b.post(event, drift.Resolution.Wallet, b.providerAccount(drift.ProviderSeq), -amount)
	}
}

// driftThatCounted gives the assigned drift that probably included a movement which is only now being booked, or
// nil. That is one of the same direction and at least its size, assigned after the money moved. A provider may
// not say when it did, so one of exactly its size from the last day counts too.
func (b *Batch) driftThatCounted(m *Movement) *Case {
	const furthestBack = 8
	id := b.providers.peek(m.ProviderSeq).AssignedDrift
	for range furthestBack {
		if id == uuid.Nil || b.cases.get(id) == nil {
			return nil
		}
		drift := b.cases.get(id)
		left := drift.leftFor(m)
		if m.Amount <= left && m.MovedAt <= drift.ResolvedAt || m.Amount == left && b.now.Sub(drift.ResolvedAt) < day {
			return drift
		}
		id = drift.Related
	}
	return nil
}

// countedInDrift reports whether a wallet may already have been given a Pix that is still in suspense.
func (b *Batch) countedInDrift(m *Movement) bool {
	if m.Account != payment.Suspense || m.Placement == "" {
		return false
	}
	placement := b.cases.get(caseID(m.Placement, m.subject()))
	if placement == nil || placement.Related == uuid.Nil {
		return false
	}
	drift := b.cases.get(placement.Related)
	return drift != nil && drift.leftFor(m) > 0
}

// leftFor is how much of an assigned drift has not been taken back. It is negative if the movement goes the other way.
func (c *Case) leftFor(m *Movement) pix.Amount {
	if m.Direction == payment.Out {
		return c.TakenBack - c.Amount
	}
	return c.Amount - c.TakenBack
}

// takeBackDrift undoes a movement's share of an assigned drift, as the movement itself is assigned. If they were
// different money after all, the next reading finds the drift again.
func (b *Batch) takeBackDrift(event int64, drift *Case, m *Movement) {
	amount := min(m.Amount, drift.leftFor(m))
	if amount <= 0 {
		return
	} else if m.Direction == payment.Out {
		amount = -amount
	}
	row := b.providers.peek(drift.ProviderSeq)
	row.OffsetLow -= amount
	row.OffsetHigh -= amount
	drift.TakenBack += amount
	b.postDrift(event, drift, -amount)
}

// allowForEarlierPayout takes a payout that an earlier integration made, and that we have found at its provider.
// It may have left the balance before the first reading. Booking it now must then neither show as a drift, nor
// make up for a payout that a rewind has lost.
func (b *Batch) allowForEarlierPayout(op *Operation) {
	movingIn := b.now < b.gateway.NewUntil && b.gateway.LossEpoch() == 0
	if op.paysOut() && (movingIn || op.Spelling != "") {
		row := b.providers.peek(op.ProviderSeq)
		row.OffsetHigh += op.Amount
		row.Surplus += op.Amount
	}
}

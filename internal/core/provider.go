package core

import (
	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// Provider is what the database knows of one account at a provider.
type Provider struct {
	Seq int64
	// Name is what the configuration last called it, and Account what identifies it.
	Name, Account string
	// CheckedAt is when check-provider last passed on it; zero once a later run has found an assumption broken.
	CheckedAt Time
	// Disproved is set from a run that found an assumption broken until one passes.
	Disproved bool
	// RetiredAt is when a node first started without it. It is zero while it is configured.
	RetiredAt Time

	// OpenOperations counts pending operations, and Starved those of them that wait for a top-up.
	OpenOperations, Starved int64
	OpenIn, OpenOut         pix.Amount
	// InTransit is the part of OpenOut that the provider may have taken from its balance.
	InTransit pix.Amount
	// In and Out total all that has moved.
	In, Out pix.Amount

	// FailingSince is set while calls fail. RecoveredAt ends the last outage that had a case.
	FailingSince, RecoveredAt Time

	// Balance is the provider's own figure, read at ReadAt.
	Balance pix.Amount
	ReadAt  Time
	// FirstReadAt is when the balance was first read. Money that left before then shows in no drift.
	FirstReadAt Time
	// OffsetLow and OffsetHigh bound the part of that balance which no movement explains: what it
	// held before the first reading, less fees, plus explained drifts.
	OffsetLow, OffsetHigh pix.Amount
	// Drift is how far the last reading lay outside those bounds, as readings have since DriftSince.
	Drift      pix.Amount
	DriftSince Time
	// Allowance is how much the last reading could have missed, for the payouts and charges whose fate was open.
	Allowance pix.Amount
	// AssignedDrift is the last drift case that was assigned to a wallet. Each names the one before as Related.
	AssignedDrift uuid.UUID
	// Surplus is the last Drift from outside a recovery, if that was in our favour.
	Surplus pix.Amount

	// These are the cases of the present outage, shortage and drift.
	DownCase, NoBalanceCase, DriftCase uuid.UUID
}

// site is a configured provider together with its row.
type site struct {
	*Policy
	row *Provider
}

// siteNamed finds a provider by its configured name, or the default by none.
func (b *Batch) siteNamed(name string) (site, error) {
	policy := b.rules.named(name)
	if name == "" && len(b.rules.Providers) > 0 {
		policy = &b.rules.Providers[0]
	}
	if policy == nil {
		return site{}, payment.Invalid("provider", "no provider with this name is configured")
	}
	row := b.providerWith(policy.Account)
	if row == nil {
		return site{}, payment.Errorf(payment.Unavailable, "the database no longer knows the account of provider %q; restart with the current configuration", policy.Name)
	}
	return site{policy, row}, nil
}

func (b *Batch) siteOf(seq int64) (site, error) {
	row := b.providers.peek(seq)
	policy := b.rules.Serving(row.Account)
	if policy == nil {
		return site{&Policy{}, row}, payment.Errorf(payment.Conflict, "this belongs to the provider account %q, which is no longer configured", row.Name)
	}
	return site{policy, row}, nil
}

func (b *Batch) providerWith(account string) *Provider {
	for row := range b.providers.all() {
		if row.Account == account {
			return row
		}
	}
	return nil
}

// unproven reports whether real money would rest on a wire that is partly guesswork, or any money on one
// that check-provider has found to break an assumption.
func (s site) unproven() bool { return s.row.Disproved || s.Live && s.Assumed && s.row.CheckedAt == 0 }

func (s site) supports(c Content) error {
	switch {
	case s.row.Disproved:
		return payment.Errorf(payment.Unavailable, "`pixonce check-provider` found that provider %q breaks an assumption; it moves no money until that passes", s.Name)
	case s.unproven():
		return payment.Errorf(payment.Unavailable, "provider %q moves no live money until `pixonce check-provider` has passed on it", s.Name)
	case c.Kind == payment.Refund && !s.Refunds:
		return payment.Invalid("endToEndId", "that Pix came through provider %q, which cannot refund", s.Name)
	case c.TaxID != "" && c.Kind == payment.Withdrawal && !s.ChecksPayee:
		return payment.Invalid("taxId", "provider %q cannot check who owns a key", s.Name)
	case c.TaxID != "" && c.Kind == payment.Deposit && !s.ChecksPayer:
		return payment.Invalid("taxId", "provider %q can neither restrict nor report who pays", s.Name)
	}
	return nil
}

// count adds money that moved to its provider's totals, and allows for the fee on it.
func (b *Batch) count(seq int64, direction payment.Direction, amount pix.Amount) {
	at, _ := b.siteOf(seq)
	total, fee := &at.row.In, at.FeeIn
	if direction == payment.Out {
		total, fee = &at.row.Out, at.FeeOut
	}
	*total = add(*total, amount)
	at.row.OffsetLow -= fee.atMost(max(amount, 0))
}

// tallyPayoutsInTransit brings each provider's InTransit up to date with all that a batch has decided.
func (b *Batch) tallyPayoutsInTransit() {
	for _, s := range b.operations.present {
		if s.stored != nil && s.stored.mayHaveLeft() != 0 {
			b.providers.peek(s.stored.ProviderSeq).InTransit -= s.stored.Amount
		}
		if s.row.mayHaveLeft() != 0 {
			b.providers.peek(s.row.ProviderSeq).InTransit += s.row.Amount
		}
	}
}

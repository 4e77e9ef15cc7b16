package core

import (
	"time"

	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
)

// Rules is the part of the configuration that decisions depend on.
type Rules struct {
	// Providers are the configured accounts. The first is the default.
	Providers  []Policy
	StuckAfter time.Duration
	// SynchronousReplication declares that a PostgreSQL failover loses no commit.
	SynchronousReplication bool
}

// Policy is one configured provider account.
type Policy struct {
	Name string
	provider.Traits
	// Timeout bounds one call. A claim lapses after twice this.
	Timeout time.Duration
	// PollInterval is the first wait before a lookup or a resend.
	PollInterval time.Duration
	// FeeIn and FeeOut are the most that the provider takes from its balance for one movement.
	FeeIn, FeeOut Fee
}

// Fee is a fixed part plus hundredths of a percent.
type Fee struct {
	Fixed       pix.Amount
	BasisPoints int64
}

func (f Fee) atMost(amount pix.Amount) pix.Amount {
	const whole = 10_000
	return f.Fixed + (amount*pix.Amount(f.BasisPoints)+whole-1)/whole
}

func (r Rules) named(name string) *Policy {
	for i := range r.Providers {
		if r.Providers[i].Name == name {
			return &r.Providers[i]
		}
	}
	return nil
}

// Serving gives the configured provider that speaks to an account, or nil.
func (r Rules) Serving(account string) *Policy {
	for i := range r.Providers {
		if r.Providers[i].Account == account {
			return &r.Providers[i]
		}
	}
	return nil
}

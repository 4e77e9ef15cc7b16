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
	// Serves is set on a node that serves, and not for a command run on the database.
	Serves bool
	// GuardHistory guards a test database as a live one is.
	GuardHistory bool
	// MaxDowntime is how long a guarded database may go unserved before it counts as an old snapshot.
	MaxDowntime time.Duration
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
	// Shared is set if another system also uses the account.
	Shared bool
	// Speller is nil if the provider takes no key but ours.
	Speller provider.KeySpeller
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

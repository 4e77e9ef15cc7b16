package core

import "time"

// Gateway is the database's one row about itself.
type Gateway struct {
	Secret Secret
	// FeedKey signs the feed's cursors. Unlike Secret, it is never taken from the config.
	FeedKey Secret
	Mode    Mode
	// Paused stops payouts, and ChargesPaused charges too.
	Paused, ChargesPaused bool
	// ClockWasAt is a time that the clock has shown, and has since been set back from.
	ClockWasAt Time

	Commits     int64
	CommittedAt Time

	LastOperation, LastMovement, LastEvent, LastCase int64

	Service
	Recovery
	// Loss is the last recovery that ended without being declared needless.
	Loss Loss
}

// Pause stops payouts. Writes are still accepted, and lookups go on.
type Pause struct {
	// All stops charges too.
	All bool
}

func (Pause) prefetch(*Batch) {}

func (c Pause) decide(b *Batch) error {
	b.gateway.Paused = true
	b.gateway.ChargesPaused = b.gateway.ChargesPaused || c.All
	return nil
}

// Heartbeat commits if nothing has for MaxAge. A serving node's last commit dates any copy of the
// database, and any commit shows that the database takes writes.
type Heartbeat struct {
	MaxAge time.Duration
}

func (Heartbeat) prefetch(*Batch) {}

func (c Heartbeat) decide(b *Batch) error {
	last := b.gateway.CommittedAt
	if b.rules.Serves {
		last = b.gateway.ServedAt
	}
	b.touched = b.touched || b.now.Sub(last).Abs() >= c.MaxAge
	return nil
}

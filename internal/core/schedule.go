package core

import (
	"time"

	"github.com/pixonce/pixonce/payment"
)

const (
	longestBackoff = 30 // poll intervals
	// LongestRetryAfter bounds the wait that a provider can ask for.
	LongestRetryAfter = time.Hour
)

// lookUp queues a lookup after a wait. An open charge is also looked up at its deadline.
func (b *Batch) lookUp(op *Operation, wait time.Duration) {
	if op.Status == payment.Pending && op.BRCode != "" && op.ExpiresAt > b.now && wait > 0 {
		b.schedule(op, LaneWatch, min(b.now.Add(wait), op.ExpiresAt))
	} else {
		b.schedule(op, LaneLookup, b.now.Add(wait))
	}
}

// schedule leaves an open claim alone: that call's result decides what comes next.
func (b *Batch) schedule(op *Operation, lane Lane, at Time) {
	if op.ClaimedAt == 0 {
		op.Lane, op.DueAt = lane, at
	}
}

// backoff gives the next wait, which doubles each time. Jitter takes up to a quarter off, so that
// operations that failed together do not all return together. A few neighbours share theirs, and so
// touch the same pages of the database.
func (b *Batch) backoff(op *Operation, retryAfter time.Duration) time.Duration {
	at, _ := b.siteOf(op.ProviderSeq)
	wait := at.PollInterval * min(time.Duration(1)<<min(op.Waits, 5), longestBackoff)
	op.Waits++
	const shares, neighbours = 1024, 32
	wait -= wait / 4 / shares * time.Duration(b.random(op.Seq/neighbours)%shares)
	return max(wait, min(retryAfter, LongestRetryAfter))
}

// random mixes the batch's seed with a salt, by SplitMix64's finaliser.
func (b *Batch) random(salt int64) uint64 {
	x := b.seed + uint64(salt)*0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Ask has the provider asked about an operation now. It never causes a payment by itself.
type Ask struct {
	Identity
	Result *Operation
}

func (c *Ask) prefetch(b *Batch) { b.operations.get(c.Key) }

func (c *Ask) decide(b *Batch) (err error) {
	if c.Result, err = b.identified(c.Identity); err != nil {
		return err
	}
	switch {
	case c.Result == nil:
		return ErrNoOperation
	case c.Result.ProviderSeq == 0:
		return payment.Errorf(payment.Conflict, "this operation involves no provider")
	}
	b.lookUp(c.Result, 0)
	return nil
}

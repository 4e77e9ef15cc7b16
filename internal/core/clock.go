package core

import "time"

// This file mends what a clock that ran ahead, and was then set back, leaves behind.

// clockSlack keeps an ordinary correction of the clock from counting as a step.
const clockSlack = 2 * time.Second

// watchClock notes how far ahead the clock has been, until it gets there again.
func (b *Batch) watchClock() {
	g := &b.gateway
	switch {
	case g.CommittedAt.Sub(b.now) > clockSlack:
		g.ClockWasAt = max(g.ClockWasAt, g.CommittedAt)
		g.NoticedAt = min(g.NoticedAt, b.now)
	case g.ClockWasAt <= b.now:
		g.ClockWasAt = 0
	}
}

// impossibleAfter gives the time past which a call can be due only by that clock's doing, or zero if the clock has
// not been ahead. A longer wait that a provider asked for is also kept by the dispatcher.
func (b *Batch) impossibleAfter(at site) Time {
	if b.gateway.ClockWasAt == 0 {
		return 0
	}
	return b.now.Add(2*at.Timeout + longestBackoff*at.PollInterval + clockSlack)
}

// forgetFuture brings an operation's clocks back to the present. Left ahead, they would put off its stuck case,
// and let it be sent again after the provider has forgotten its key.
func (b *Batch) forgetFuture(op *Operation) {
	op.WaitingSince = min(op.WaitingSince, b.now)
	op.DoubtSince = min(op.DoubtSince, b.now)
	op.LostSince = min(op.LostSince, b.now)
	op.PromptedAt = min(op.PromptedAt, b.now)
}

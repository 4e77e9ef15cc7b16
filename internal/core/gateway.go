package core

import (
	"time"

	"github.com/pixonce/pixonce/payment"
)

// Gateway is the database's one row about itself.
type Gateway struct {
	Secret Secret
	Mode   Mode
	Paused bool
	// Recovering is set from a restore until an admin resumes. Epoch counts restores, and RewoundTo
	// is the last moment that the latest one kept.
	Recovering bool
	Epoch      int64
	RewoundTo  Time
	Timeline   int64

	Commits     int64
	CommittedAt Time

	LastOperation, LastMovement, LastEvent, LastCase int64
}

// Pause stops all sending. Writes are still accepted, and lookups go on.
type Pause struct{}

func (Pause) prefetch(*Batch) {}

func (Pause) decide(b *Batch) error {
	b.gateway.Paused = true
	return nil
}

// Resume ends a pause or a recovery.
type Resume struct {
	// Epoch is the one that the admin was shown, so that a resume cannot end a later recovery unseen.
	Epoch int64
}

func (Resume) prefetch(*Batch) {}

func (c Resume) decide(b *Batch) error {
	if c.Epoch != b.gateway.Epoch {
		return payment.Errorf(payment.Conflict, "the database has entered recovery since you looked; review what is waiting, and resume again")
	}
	b.gateway.Paused, b.gateway.Recovering = false, false
	return nil
}

// Recover declares that the database has been rewound, and that the provider may know more than it.
type Recover struct{}

func (Recover) prefetch(*Batch) {}

func (Recover) decide(b *Batch) error {
	b.enterRecovery()
	return nil
}

// Heartbeat commits if nothing has for MaxAge. The last commit dates any backup, and shows that the
// database takes writes.
type Heartbeat struct {
	MaxAge time.Duration
}

func (Heartbeat) prefetch(*Batch) {}

func (c Heartbeat) decide(b *Batch) error {
	b.touched = b.touched || b.now.Sub(b.gateway.CommittedAt).Abs() >= c.MaxAge
	return nil
}

func (b *Batch) noticeFailover() {
	if b.gateway.Timeline != 0 && b.head.Timeline != b.gateway.Timeline && !b.rules.SynchronousReplication {
		b.enterRecovery()
	}
	b.gateway.Timeline = b.head.Timeline
}

// enterRecovery touches no operation, so it is instant at any size. Each catches up when next read.
func (b *Batch) enterRecovery() {
	if !b.gateway.Recovering {
		b.gateway.RewoundTo = earliest(b.gateway.CommittedAt, b.now)
	}
	b.gateway.Recovering = true
	b.gateway.Epoch++
}

func (b *Batch) catchUp(op *Operation) {
	if op.Status != payment.Pending || op.Epoch == b.gateway.Epoch {
		return
	}
	since := b.gateway.RewoundTo
	if op.Epoch < b.gateway.Epoch-1 {
		since = min(since, op.UpdatedAt) // it slept through an earlier restore, whose date is gone
	}
	op.Epoch = b.gateway.Epoch
	b.doubtAfterRestore(op, since)
}

// doubtAfterRestore makes an operation count as having several sends in doubt: any number may have
// left in the time that was lost.
func (b *Batch) doubtAfterRestore(op *Operation, since Time) {
	op.InDoubt += 2
	op.DoubtSince = earliest(op.DoubtSince, since)
	op.ClaimedAt, op.Sending, op.Waits = 0, false, 0
	b.record(op, Step{Source: payment.FromGateway, Type: payment.StepRestored})
	b.lookUp(op, 0)
}

package core

import (
	"cmp"
	"time"

	"github.com/pixonce/pixonce/payment"
)

// Recovery is the present recovery, or the last one.
type Recovery struct {
	// Recovering is set from a sign of a rewind until an admin resumes.
	Recovering bool
	// Epoch rises with each sign, and when a recovery is declared needless. An operation with an older
	// one has yet to catch up.
	Epoch int64
	// EpochBefore is what it was before the first sign.
	EpochBefore int64
	// RewoundTo is the last moment that the database surely shared with the world, and NoticedAt is
	// the latest sign. What happened between the two may be missing.
	RewoundTo, NoticedAt Time
	// Cause is the first sign. Proof is the first that shows a rewind for certain, if any has.
	Cause, Proof payment.RecoveryCause
	// Unclaimed marks what may be a copy beside a living original, until an operator says that it is not.
	Unclaimed bool
	// MovementsKept is the last movement that was booked before the recovery began.
	MovementsKept int64
}

// Loss is a recovery that has ended.
type Loss struct {
	Epoch                      int64
	From, NoticedAt, ResumedAt Time
	// EarlierFrom and EarlierUntil span the losses before this one.
	EarlierFrom, EarlierUntil Time
	// RecentFrom is the earliest From of this loss and of those that it followed within batchDoubtLasts.
	RecentFrom Time
}

// batchDoubtLasts is how long after a loss a batch that seems new may be one that the loss wiped out.
const batchDoubtLasts = 35 * day

// followedBy gives the Loss once a further recovery has ended.
func (l Loss) followedBy(r Recovery, now Time) Loss {
	next := Loss{Epoch: r.Epoch, From: r.RewoundTo, NoticedAt: r.NoticedAt, ResumedAt: now,
		EarlierFrom: earliest(l.EarlierFrom, l.From), EarlierUntil: l.NoticedAt, RecentFrom: r.RewoundTo}
	if l.DoubtsBatchAt(now) {
		next.RecentFrom = min(next.RecentFrom, l.RecentFrom)
	}
	return next
}

// DoubtsBatchAt reports whether a batch that is given at a time may be one that the loss wiped out.
func (l Loss) DoubtsBatchAt(t Time) bool {
	return l.ResumedAt != 0 && t < l.ResumedAt.Add(batchDoubtLasts)
}

// allowsFor reports whether a recovery that has ended took a moment to be lost.
func (l Loss) allowsFor(t Time) bool {
	return l.From <= t && t <= l.NoticedAt || l.EarlierFrom <= t && t <= l.EarlierUntil
}

// LossEpoch is the epoch of the last sign that has not been declared needless, or zero.
func (g *Gateway) LossEpoch() int64 {
	if g.Recovering {
		return g.Epoch
	}
	return g.Loss.Epoch
}

// Recover declares that the database has been rewound, and that it is the one to go on with.
type Recover struct {
	// AsOf, if set, dates the rewind. It can make the date earlier, and never later.
	AsOf Time
	// FromBackup is set by a restore, whose copy no node has served since it was made.
	FromBackup bool
	// RefuseIfNew refuses, on a guarded database, a rewind that can only be dated at its creation. If it replaces
	// a lost one, that date would leave every earlier payout unchecked.
	RefuseIfNew bool
}

func (Recover) prefetch(*Batch) {}

func (c Recover) decide(b *Batch) error {
	g := &b.gateway
	if c.AsOf > b.now {
		return payment.Invalid("as-of", "is in the future")
	}
	date := earliest(c.AsOf, g.ServedAt)
	if c.AsOf == 0 && !c.FromBackup && b.startedRecently() {
		date = min(date, g.StartedFrom)
	}
	mayBeGuarded := b.guarded() || g.Mode == ""
	undated := date == g.CreatedAt && g.historyFrom() == g.CreatedAt && !g.Unclaimed // a copy's sign has dated it
	if c.RefuseIfNew && mayBeGuarded && undated {
		return payment.Invalid("as-of", "is needed, and no recovery was declared: this database was created at %s, "+
			"so it cannot date the loss of one before it. Give the day on which the lost database was created; "+
			"or, if this one was only rewound, the time of its snapshot", g.CreatedAt.UTC().Format(time.RFC3339))
	}
	b.enterRecovery(payment.RecoveryDeclared, date)
	if c.FromBackup {
		g.Cause = payment.RecoveryBackup
		b.proveRewind(payment.RecoveryBackup)
	}
	g.Unclaimed = false
	return nil
}

// enterRecovery touches no operation, so it is instant at any size. Each catches up when next read.
func (b *Batch) enterRecovery(cause payment.RecoveryCause, date Time) {
	g := &b.gateway
	if b.waryOfLoss() {
		date = min(date, g.RewoundTo)
	}
	if !g.Recovering {
		g.Recovery = Recovery{Recovering: true, Epoch: g.Epoch, EpochBefore: g.Epoch, Cause: cause, MovementsKept: g.LastMovement}
	}
	g.RewoundTo = min(date, b.now)
	g.NoticedAt = b.now
	b.newEpoch()
	b.noticed = cmp.Or(b.noticed, cause)
}

// newEpoch goes by the clock. With a count, restoring one backup twice would give two recoveries the same epoch,
// and what an admin confirmed for the first would pass for the second.
func (b *Batch) newEpoch() { b.gateway.Epoch = max(b.gateway.Epoch+1, int64(b.now)) }

// proveRewind keeps a recovery from being declared needless.
func (b *Batch) proveRewind(evidence payment.RecoveryCause) {
	if b.gateway.Recovering {
		b.gateway.Proof = cmp.Or(b.gateway.Proof, evidence)
	}
}

// catchUp applies to an open operation what has become of the database since it was last read.
func (b *Batch) catchUp(op *Operation) {
	g := &b.gateway
	if op.Status != payment.Pending || op.Epoch == g.Epoch {
		return
	}
	last := op.Epoch
	op.Epoch = g.Epoch
	if !g.Recovering {
		b.withdrawDoubt(op)
	}
	if last < g.Loss.Epoch {
		b.outliveRewind(op, g.Loss.Epoch, g.Loss.From)
	}
	if g.Recovering {
		b.outliveRewind(op, g.Epoch, g.RewoundTo)
	}
}

// outliveRewind treats an operation that was open at a rewind. In the time that was lost it may have been
// paid, or cancelled and its money released.
func (b *Batch) outliveRewind(op *Operation, epoch int64, since Time) {
	b.doubtLostSends(op, epoch, since)
	if op.paysOut() {
		op.UnconfirmedEpoch = cmp.Or(op.UnconfirmedEpoch, epoch)
		op.ApprovedBy, op.ApprovedWhy = "", "" // so that the same words can approve it again
	}
}

// doubtLostSends allows for any number of sends that the database has forgotten. The result of a call that
// is out no longer steers the operation, since it may have been asked before those sends landed.
func (b *Batch) doubtLostSends(op *Operation, epoch int64, since Time) {
	op.LostSince = earliest(op.LostSince, since)
	op.DoubtEpoch = cmp.Or(op.DoubtEpoch, epoch)
	op.Unasked = op.paysOut() && !op.Acknowledged
	op.Resent = false
	op.Awaits = ""
	op.ClaimedAt, op.Sending, op.Waits = 0, false, 0
	b.record(op, Step{Source: payment.FromGateway, Type: payment.StepRestored})
	b.lookUp(op, 0)
}

// withdrawDoubt undoes what a recovery that was then declared needless did to an operation.
func (b *Batch) withdrawDoubt(op *Operation) {
	lossEpoch := b.gateway.Loss.Epoch
	if op.DoubtEpoch > lossEpoch {
		op.LostSince, op.DoubtEpoch, op.Unasked = 0, 0, false
		if op.InDoubt == 0 && !op.Acknowledged {
			b.beWaryOf(op)
		}
	}
	if op.UnconfirmedEpoch > lossEpoch {
		b.confirm(op)
	}
}

// inLostTime reports whether the database may have known, and forgotten, of money that moved at a time.
func (b *Batch) inLostTime(movedAt Time) bool {
	g := &b.gateway
	until := g.Loss.NoticedAt
	if g.Recovering {
		until = g.NoticedAt
	}
	return g.RewoundTo.Add(-clockSkew) <= movedAt && movedAt <= until && movedAt != 0
}

// waryFor is how long a database asks before it acts: after a recovery, and when it is new.
const waryFor = 7 * day

// WaryUntil is the end of the last wary time, which may have passed, or zero.
func (g *Gateway) WaryUntil() Time { return max(g.NewUntil, g.Loss.waryUntil()) }

func (l Loss) waryUntil() Time {
	if l.ResumedAt == 0 {
		return 0
	}
	return l.ResumedAt.Add(waryFor)
}

// wary reports whether a provider may hold a key that the database has never seen.
func (b *Batch) wary() bool { return b.waryOfLoss() || b.now < b.gateway.NewUntil }

func (b *Batch) waryOfLoss() bool { return b.gateway.Recovering || b.now < b.gateway.Loss.waryUntil() }

// stayNewWhileEmpty starts a new database's wary time with its first operation, however long it has
// stood ready. It renews by the hour, so that it does not make every batch write.
func (b *Batch) stayNewWhileEmpty() {
	g := &b.gateway
	if until := b.now.Add(waryFor); b.guarded() && g.LastOperation == 0 && until.Sub(g.NewUntil) >= time.Hour {
		g.NewUntil = until
	}
}

// beWaryOf has the providers asked about a payout that this history has never sent, before it is.
func (b *Batch) beWaryOf(op *Operation) {
	if !op.paysOut() || !b.wary() {
		return
	}
	op.Unasked = true
	if b.now < b.landedAt() {
		// An absence now does not rule out a forgotten send that is still on its way.
		op.LostSince, op.DoubtEpoch = b.now, b.gateway.LossEpoch()
	}
}

func (b *Batch) landedAt() Time { return b.rules.LandedAt(&b.gateway) }

// LandedAt is when the requests that were on their way at the last sign have had time to land and to show.
// It is zero if nothing was ever lost.
func (r Rules) LandedAt(g *Gateway) Time {
	if g.LossEpoch() == 0 {
		return 0
	}
	var longest time.Duration
	for i := range r.Providers {
		policy := &r.Providers[i]
		longest = max(longest, 2*policy.Timeout+longestBackoff*policy.PollInterval)
	}
	return g.NoticedAt.Add(longest)
}

package core

import (
	"time"

	"github.com/pixonce/pixonce/payment"
)

// This file notices that the database may lack part of its history. recovery.go says what follows.

// PlaceOfBackup is the Place that a backup is given, so that it is a sign wherever it is opened.
const PlaceOfBackup = "backup"

// recentStart is how long a node's start stays suspect. A service often starts by itself on a snapshot
// that was put back, and the operator declares the rewind only later.
const recentStart = 4 * time.Hour

// Service is where and when the database has been in use.
type Service struct {
	CreatedAt Time
	// Place identifies the file, or the server and tables, that held the database. It is empty until known.
	Place string
	// Timeline is PostgreSQL's, and zero on SQLite.
	Timeline int64
	// ServedAt is a serving node's last commit. Commands run on a stopped gateway do not move it, since
	// they may be running on an old snapshot.
	ServedAt Time
	// Excused is the microseconds since then that a migration or a move took, which are not downtime.
	Excused int64
	// StartedAt is when a node last started. StartedFrom is the ServedAt that it found; after several
	// starts in a row, the one that the first of them found.
	StartedAt, StartedFrom Time
	// NewUntil ends the time in which the database counts as new.
	NewUntil Time
}

// Mark names one commit.
type Mark struct {
	Commits int64
	At      Time
	// HistoryFrom and Guarded describe the database that made it, for one that takes its place if it is lost.
	HistoryFrom Time
	Guarded     bool
}

// Mark names the commit that wrote the row.
func (g *Gateway) Mark() Mark {
	guarded := g.Mode == ModeLive || g.NewUntil != 0 // only a guarded database counts as new
	return Mark{Commits: g.Commits, At: g.CommittedAt, HistoryFrom: g.historyFrom(), Guarded: guarded}
}

// historyFrom is the database's creation, or the date of a rewind that reaches back before it.
func (g *Gateway) historyFrom() Time {
	return earliest(earliest(g.CreatedAt, g.RewoundTo), earliest(g.Loss.From, g.Loss.EarlierFrom))
}

// guarded reports whether the signs that an ordinary test set-up would trip are in force.
func (b *Batch) guarded() bool { return b.rules.guards(&b.gateway) }

func (r Rules) guards(g *Gateway) bool { return r.GuardHistory || g.Mode == ModeLive }

// watchHistory runs before every batch's commands, so that nothing is decided on a suspect database
// outside recovery.
func (b *Batch) watchHistory() {
	g := &b.gateway
	switch {
	case g.Place == PlaceOfBackup:
		b.enterRecovery(payment.RecoveryBackup, g.ServedAt)
		b.proveRewind(payment.RecoveryBackup)
		g.Unclaimed = true
	case g.Place != "" && g.Place != b.head.Place && b.guarded():
		b.enterRecovery(payment.RecoveryMoved, g.ServedAt)
		g.Unclaimed = true
	case g.Timeline != 0 && g.Timeline != b.head.Timeline && !b.rules.SynchronousReplication:
		b.enterRecovery(payment.RecoveryFailover, g.ServedAt)
	}
	if seen := b.head.Seen; g.Replaces(seen) {
		b.learnOfLostDatabase(seen)
	} else if g.Lacks(seen) {
		b.learnOfLoss(payment.RecoveryCommitsLost, seen.At, 0)
	}
	if b.noticed == "" && b.unservedTooLong() {
		b.enterRecovery(payment.RecoveryDowntime, g.ServedAt)
	}

	// A command may have been run without the config that guards this database. If it adopted the new
	// place, the node that starts next would miss the sign.
	if b.rules.Serves || b.noticed != "" || g.Place == "" {
		g.Place = b.head.Place
	}
	g.Timeline = b.head.Timeline
	b.stayNewWhileEmpty()
}

// Lacks reports whether a commit that was once seen is not in this history.
func (g *Gateway) Lacks(seen Mark) bool {
	return seen.Commits > g.Commits || seen.Commits == g.Commits && seen.At > g.CommittedAt
}

// Replaces reports whether a commit was made by another database, before this one was created.
func (g *Gateway) Replaces(seen Mark) bool { return g.Lacks(seen) && seen.At < g.CreatedAt }

// learnOfLostDatabase takes the last commit of a database that this one replaces. All of that history is missing.
// The mark says whether it was guarded, since a new database does not yet know that it is live.
func (b *Batch) learnOfLostDatabase(last Mark) {
	allowedFor := b.gateway.historyFrom() <= last.HistoryFrom
	if (last.Guarded || b.guarded()) && !allowedFor {
		b.enterRecovery(payment.RecoveryCommitsLost, last.HistoryFrom)
		b.proveRewind(payment.RecoveryCommitsLost)
	}
}

func (b *Batch) unservedTooLong() bool {
	g := &b.gateway
	since := g.ServedAt + Time(g.Excused)
	switch {
	case b.rules.Serves:
	case g.Recovering:
		// A resume excuses the downtime before it, so a snapshot of a recovery must be noticed first.
		since = max(since, g.NoticedAt)
	default:
		return false
	}
	return b.guarded() && g.LastOperation > 0 && b.now.Sub(since) > b.rules.MaxDowntime
}

// learnOfLoss takes proof that something which happened at lostAt is not in this history. It starts a
// recovery, unless one has already allowed for that moment. earlierEvent, if known, is the time of the last
// stored event before it.
func (b *Batch) learnOfLoss(cause payment.RecoveryCause, lostAt, earlierEvent Time) {
	g := &b.gateway
	if g.Loss.allowsFor(lostAt) {
		return
	}
	if !g.Recovering || lostAt < g.RewoundTo || lostAt > g.NoticedAt {
		b.enterRecovery(cause, g.sharedUntil(lostAt, earlierEvent))
	}
	b.proveRewind(cause)
}

// sharedUntil dates a rewind that lost something at lostAt. Say that a snapshot from 10:00 is put back at 12:00,
// and lostAt is 11:00. This history has nothing between 10:00 and 12:00, so any moment of it from before 11:00
// is safely before the snapshot too.
func (g *Gateway) sharedUntil(lostAt, earlierEvent Time) Time {
	switch {
	case g.ServedAt < lostAt:
		return g.ServedAt
	case g.StartedFrom != 0 && g.StartedFrom < lostAt:
		return g.StartedFrom
	default:
		return min(max(earlierEvent, g.CreatedAt), lostAt)
	}
}

// noteStart records a node's start, for a sign that comes after it.
func (b *Batch) noteStart() {
	g := &b.gateway
	if !b.startedRecently() {
		g.StartedFrom = g.ServedAt
	}
	g.StartedAt = b.now
}

func (b *Batch) startedRecently() bool {
	return b.gateway.StartedAt != 0 && b.now.Sub(b.gateway.StartedAt) < recentStart
}

// LostCursor reports an authentic feed cursor that names an event which the database lacks.
type LostCursor struct {
	// At is the time of that event, and EarlierEvent that of the last stored one before it, if there is one.
	At, EarlierEvent Time
}

func (LostCursor) prefetch(*Batch) {}

func (c LostCursor) decide(b *Batch) error {
	b.learnOfLoss(payment.RecoveryCursorLost, c.At, c.EarlierEvent)
	return nil
}

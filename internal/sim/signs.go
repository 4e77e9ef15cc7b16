package sim

import (
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
)

// This file works out, apart from the core, when the gateway can know that its database lacks history. It
// must notice then, and only then. For as long as it cannot, the guarantee claims less.

// history is what only the simulator knows of the database's past.
type history struct {
	// era counts the times that the database was replaced, and rewoundAt is the last.
	era       int64
	rewoundAt core.Time
	// lostFrom is the time of the oldest snapshot that was put back, until a recovery that allows for it has ended.
	lostFrom       core.Time
	nodesRestarted bool
	databaseLost   bool
	// snapshots counts those that are yet to be put back.
	snapshots int
	// balancesExcused is set once something outside the guarantee has reached the consumer's balances.
	balancesExcused bool
}

// blind reports whether the database lacks history that no recovery allows for.
func (w *world) blind() bool {
	g := &w.db.gateway
	return w.lostFrom != 0 && (!g.Recovering || g.RewoundTo > w.lostFrom || g.NoticedAt < w.rewoundAt)
}

// signFor gives the sign that a batch is about to meet, if there is one. seen is the highest count of commits
// that its node has had confirmed.
func (w *world) signFor(rules *core.Rules, seen int64) payment.RecoveryCause {
	g := &w.db.gateway
	switch {
	case g.Place == core.PlaceOfBackup:
		return payment.RecoveryBackup
	case w.guarded && g.Place != "" && g.Place != w.place:
		return payment.RecoveryMoved
	case g.Timeline != 0 && g.Timeline != w.timeline:
		return payment.RecoveryFailover
	case w.blind() && max(seen, w.mark.Commits) > g.Commits:
		return payment.RecoveryCommitsLost
	case rules.Serves && w.guarded && len(w.db.operations) > 0 && w.now.Sub(w.db.tally.servedAt) > rules.MaxDowntime:
		return payment.RecoveryDowntime
	}
	return ""
}

// judgeSign checks what a confirmed batch made of the sign that it met. before is the gateway's row as it found it.
func (w *world) judgeSign(sign, noticed payment.RecoveryCause, before *core.Gateway, servedSinceRewind bool) {
	w.reach(signGoals[noticed], true)
	switch {
	case sign != "" && !w.db.gateway.Recovering:
		fail("the sign %s went unnoticed", sign)
	case sign != "" && w.blind() && (!servedSinceRewind || sign == payment.RecoveryCommitsLost):
		fail("the sign %s dates the rewind at %s, and the snapshot is from %s", sign, w.db.gateway.RewoundTo.Sub(start), w.lostFrom.Sub(start))
	case sign == "" && noticed != "" && noticed != payment.RecoveryDeclared && !before.Recovering && w.lostFrom == 0:
		fail("a false alarm: %s", noticed)
	}
}

// excuse notes, as a commit is made, the operations for which the guarantee claims less from now on.
func (w *world) excuse(c *commit, wasBlind bool) {
	for _, op := range c.operations {
		r := w.byKey[op.Key]
		if r == nil || !r.lost {
			continue
		}
		if op.wasStatus == "" && (!w.db.gateway.Recovering || op.Preempted) {
			r.repeatedLate = r.bulk == nil || op.Preempted || w.db.gateway.LossEpoch() == 0
		}
		if !op.Sending && (op.Status == op.wasStatus || !released(op.Status)) {
			continue
		}
		switch {
		case r.exposed && wasBlind:
			w.reached[boundNoSign]++
			r.excused = true
		case r.repeatedLate && r.content.Kind == payment.Transfer:
			r.excused = true // only the database ever knew of it
		case r.repeatedLate && r.payments > 0 && !w.remembers(r):
			w.reached[boundKeyForgotten]++
			r.excused = true
		}
	}
	for _, m := range c.movements {
		// With no recovery, a lost return can come back under another event id, or a lost assignment not at all.
		if wasBlind && m.MovedAt <= w.rewoundAt && (m.Original != "" || w.sites[m.ProviderSeq-1].Shared) {
			w.balancesExcused = true
		}
	}
}

// breach ends the run, unless the guarantee no longer claims anything about the request.
func (w *world) breach(r *request, format string, args ...any) {
	if !r.excused {
		fail(format, args...)
	}
	w.balancesExcused = w.balancesExcused || r.content.Kind != payment.Transfer
}

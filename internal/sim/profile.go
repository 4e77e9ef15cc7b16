package sim

import "time"

// profile is a seed's weather. Each fault is absent from some seeds, so that no common one hides a
// rare one.
type profile struct {
	// gap is the longest wait between two new operations, and latency the longest of one hop.
	gap, latency                        time.Duration
	stuckAfter, adminEvery, consumerLag time.Duration
	// restores is how many are planned, and rewinds whether any was.
	rewinds           bool
	wallets, restores int
	// careless is the chance that the operator does not do as the runbook says.
	careless float64
	// guarded is guard_history, aged a database that is past its first wary days, and marked one with a mark beside it.
	guarded, aged, marked bool
	losesDatabase         bool

	// Chances at each step of a node, and at each commit.
	crash, freeze, commitFails, commitLies, splitBatch float64
	// Chances at each request.
	lostAnswer, repeat, changeBody, cancel float64
}

func (w *world) drawProfile() profile {
	restores, guarded := pick(w, 0, 1, 1, 2), w.chance(0.7)
	careless := pick(w, 0, 0.5, 0.9)
	switch w.Focus {
	case OnPayments:
		restores, guarded = 0, false
	case OnHistory:
		restores, careless = 2, 0.7
	}
	return profile{
		gap:         pick(w, 20*time.Millisecond, 100*time.Millisecond, 400*time.Millisecond, time.Second),
		latency:     pick(w, 20*time.Millisecond, 200*time.Millisecond, 500*time.Millisecond),
		stuckAfter:  pick(w, 20*time.Second, time.Minute, 3*time.Minute),
		adminEvery:  pick(w, 5*time.Second, 30*time.Second, 2*time.Minute),
		consumerLag: pick(w, time.Second, 10*time.Second),
		wallets:     1 + w.IntN(len(wallets)),
		splitBatch:  w.rate(1),
		restores:    restores, rewinds: restores > 0,
		careless: careless, guarded: guarded, aged: w.chance(0.6), marked: w.chance(0.4),
		losesDatabase: guarded && restores == 0 && w.chance(0.4),
		crash:         w.rate(0.004), freeze: w.rate(0.004), commitFails: w.rate(0.1), commitLies: w.rate(0.1),
		lostAnswer: w.rate(0.3), repeat: w.rate(0.3), changeBody: w.rate(0.1), cancel: w.rate(0.3),
	}
}

// rate draws a fault's chance: zero in a quarter of the seeds, and more often low than high.
func (w *world) rate(highest float64) float64 {
	if w.chance(0.25) {
		return 0
	}
	x := w.Float64()
	return highest * x * x
}

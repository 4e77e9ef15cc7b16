package push

import (
	"time"
)

const (
	// firstWindow requests may be in flight at first. Each success adds one, and each failure halves them.
	firstWindow = 4
	// After tolerance failures in a row, a gate lets only probes through.
	leastTolerance, mostTolerance = 8, 1024
)

// gate decides how many requests may start.
type gate struct {
	pace                     pace
	window, widest, inFlight int
	failures, tolerance      int
	probes                   int
	pausedUntil              time.Time
}

func newGate(widest int, p pace) gate {
	return gate{pace: p, window: min(firstWindow, widest), widest: widest, tolerance: leastTolerance}
}

func (g *gate) down() bool { return g.failures >= g.tolerance }

func (g *gate) open(now time.Time) bool {
	if g.down() {
		return g.inFlight == 0 && !now.Before(g.pausedUntil)
	}
	return g.inFlight < g.window
}

func (g *gate) started() {
	if g.inFlight++; g.down() {
		g.probes++
	}
}

func (g *gate) finished(accepted bool, now time.Time) {
	g.inFlight--
	if accepted {
		g.window, g.tolerance = min(g.window+1, g.widest), max(g.tolerance-1, leastTolerance)
		g.reopen()
		return
	}
	g.failures++
	g.window = min(max(g.window/2, firstWindow), g.widest)
	g.pausedUntil = now.Add(min(g.pace.firstRetry()<<min(g.probes, 8), g.pace.longestPause()))
}

func (g *gate) reopen() { g.failures, g.probes = 0, 0 }

// health is what this node has learnt of a subscriber. First attempts and retries have a gate each, so
// that events which it keeps refusing never slow new ones.
type health struct {
	first, retry gate
	// canary is the number of an event that it has accepted.
	canary int64
}

func newHealth(concurrency int, p pace) *health {
	return &health{first: newGate(concurrency, p), retry: newGate(min(concurrency, firstWindow), p)}
}

// wantsCanary reports whether the next probe should be an event that is known to be acceptable. Nothing
// else tells a subscriber that is down from one that refuses a long run of events.
func (h *health) wantsCanary() bool { return h.first.down() && h.first.probes%2 == 0 }

// accepted notes that the subscriber is up. If a canary showed that, the events before it were at
// fault, and more of them may follow.
func (h *health) accepted(d *delivery) {
	h.canary = d.seq
	h.retry.reopen()
	if d.canary {
		h.first.tolerance = min(2*(h.first.tolerance+1), mostTolerance)
	} else if h.first.down() {
		h.first.reopen()
	}
}

package engine

import (
	"time"

	"github.com/pixonce/pixonce/internal/core"
)

// pause keeps calls back for a time that doubles while they go on failing.
type pause struct {
	pauses      int
	pausedUntil time.Time
}

func (p *pause) lengthen(retryAfter, pollInterval time.Duration, now time.Time) {
	wait := min(retryAfter, core.LongestRetryAfter)
	if !now.Before(p.pausedUntil) { // calls that were already out when it began do not lengthen a pause
		wait = max(wait, min(pollInterval/4<<min(p.pauses, 8), longestPause*pollInterval))
		p.pauses++
	}
	if until := now.Add(wait); until.After(p.pausedUntil) {
		p.pausedUntil = until
	}
}

// ration limits one kind of call, after the provider has turned one away.
type ration struct {
	pause
	inFlight int
	// window is how many may be out at once. It is zero while there is no limit but the line's own.
	window int
}

// room is how many calls may start now, if they are limited.
func (r *ration) room(now time.Time) (room int, rationed bool) {
	if now.Before(r.pausedUntil) {
		return 0, true
	}
	return max(r.window-r.inFlight, 0), r.window > 0
}

// widen takes a call that was answered.
func (r *ration) widen(concurrency int, now time.Time) {
	if r.window == 0 || now.Before(r.pausedUntil) {
		return
	}
	r.pauses = 0
	if r.window++; r.window >= concurrency {
		r.window = 0
	}
}

package engine

import (
	"cmp"
	"context"
	"math"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
)

const (
	// failuresToTrip failed calls in a row make a provider count as down. It is then tried with
	// probes calls at a time, after pauses of up to longestPause poll intervals.
	failuresToTrip = 5
	probes         = 2
	longestPause   = 5
	// searchEvery is how often a busy node that keeps up looks for stored calls that fell due.
	searchEvery = 20 * time.Millisecond
)

// line is this node's way to one provider. It decides how many calls may start; the core decides which.
type line struct {
	core.Policy
	adapter     provider.Adapter
	concurrency int
	// limiter counts all calls. aside keeps those made outside the dispatcher to half of them.
	limiter, aside *rate.Limiter
	// askedUntil is the end of the wait that the provider last asked of lookups, in Unix nanoseconds.
	askedUntil atomic.Int64

	// The committer alone uses these.
	inFlight int
	window   int
	failures int
	pause
	rations [core.CallKinds]ration
	// drainedAt is when a claim last searched the store, unless calls may have been left waiting since.
	drainedAt time.Time
}

func newLine(p Provider) *line {
	l := &line{
		Policy: core.Policy{Name: p.Name, Traits: p.Adapter.Traits(), FeeIn: p.FeeIn, FeeOut: p.FeeOut, Shared: p.Shared,
			Timeout: cmp.Or(p.Timeout, DefaultTimeout), PollInterval: cmp.Or(p.PollInterval, DefaultPollInterval)},
		adapter: p.Adapter, concurrency: cmp.Or(p.Concurrency, DefaultConcurrency),
	}
	l.Speller, _ = p.Adapter.(provider.KeySpeller)
	l.window = l.concurrency
	if perSecond := cmp.Or(p.RateLimit, l.RateLimit); perSecond > 0 {
		// The burst covers the wait between two looks at what is due, and no more.
		l.limiter = rate.NewLimiter(rate.Limit(perSecond), int(math.Ceil(perSecond*longestTick.Seconds()))+1)
		l.aside = rate.NewLimiter(rate.Limit(perSecond/2), 1)
	}
	return l
}

// room is how many calls may start now.
func (l *line) room(now time.Time) int {
	if now.Before(l.pausedUntil) {
		return 0
	}
	room := l.window - l.inFlight
	if l.limiter != nil {
		room = min(room, int(l.limiter.TokensAt(now)))
	}
	return room
}

// claim gives the command that fills the line's room, or nil if it has none.
func (l *line) claim(now time.Time) *core.Claim {
	room := l.room(now)
	if room <= 0 {
		l.drainedAt = time.Time{}
		return nil
	}
	claim := &core.Claim{Provider: l.Name, Limit: room, SkipStored: now.Sub(l.drainedAt) < min(searchEvery, l.PollInterval/4)}
	for kind := range l.rations {
		if room, rationed := l.rations[kind].room(now); rationed {
			if claim.Rationed == nil {
				claim.Rationed = map[core.CallKind]int{}
			}
			claim.Rationed[core.CallKind(kind)] = room
		}
	}
	if !claim.SkipStored {
		l.drainedAt = now
	}
	return claim
}

// finished frees a call's place, and backs off from a provider that is failing or asks us to.
func (l *line) finished(kind core.CallKind, outcome provider.Outcome, retryAfter time.Duration, now time.Time) {
	l.inFlight--
	ration := &l.rations[kind]
	ration.inFlight--
	switch {
	case outcome == provider.Unavailable:
		// A provider may ration one kind of call and take the others, so only that kind waits.
		ration.window = probes
		ration.lengthen(retryAfter, l.PollInterval, now)
	case core.Failing(outcome):
		if l.failures++; l.failures >= failuresToTrip {
			l.window = min(probes, l.concurrency)
			l.lengthen(retryAfter, l.PollInterval, now)
		}
	default:
		l.window = min(l.window+1, l.concurrency) // so it doubles with each round of answers
		ration.widen(l.concurrency, now)
		if outcome != provider.NoSuchKey { // lookups may work while every send fails
			l.failures, l.pauses = 0, 0
		}
	}
}

// granted is a claim that has committed, and when its batch began.
type granted struct {
	line    *line
	calls   []core.Call
	claimed time.Time
}

// grant counts a claim's calls against the line's limits.
func (l *line) grant(claim *core.Claim, claimed time.Time) granted {
	l.inFlight += len(claim.Calls)
	for i := range claim.Calls {
		l.rations[claim.Calls[i].Kind()].inFlight++
	}
	if l.limiter != nil {
		l.limiter.ReserveN(time.Now(), len(claim.Calls))
	}
	if len(claim.Calls) == claim.Limit || len(claim.Calls) > 0 && claim.Rationed != nil {
		l.drainedAt = time.Time{}
	}
	return granted{l, claim.Calls, claimed}
}

// place starts a claim's calls. Each result returns to the committer.
func (e *Engine) place(g granted) {
	for i := range g.calls {
		l, call := g.line, &g.calls[i]
		go func() {
			if call.Inquiry != nil {
				e.results <- e.inquire(l, call)
				return
			}
			seen := provider.Observation{Outcome: provider.NotSent, Detail: "the claim was too old to use by the time it committed"}
			if time.Since(g.claimed) < l.Timeout {
				seen = e.call(context.Background(), l, call.Send, call.Order)
			}
			e.results <- &job{commands: []core.Command{call.Result(seen)}, line: l, kind: call.Kind(), outcome: seen.Outcome, retryAfter: seen.RetryAfter}
		}()
	}
}

func (e *Engine) call(ctx context.Context, l *line, send bool, order provider.Order) provider.Observation {
	ctx, cancel := context.WithTimeout(ctx, l.Timeout)
	defer cancel()
	began := time.Now()
	seen := Place(ctx, l.adapter, send, order)
	if !send && seen.Outcome == provider.Unavailable && seen.RetryAfter > 0 {
		l.askedUntil.Store(time.Now().Add(min(seen.RetryAfter, core.LongestRetryAfter)).UnixNano())
	}
	if e.meter != nil {
		e.meter.Called(l.Name, send, seen.Outcome, time.Since(began))
	}
	return seen
}

func (e *Engine) line(name string) (*line, error) {
	for _, l := range e.lines {
		if l.Name == name {
			return l, nil
		}
	}
	return nil, payment.Errorf(payment.NotFound, "no provider with this name is configured")
}

// Adapter gives a configured provider's adapter, or nil.
func (e *Engine) Adapter(name string) provider.Adapter {
	if l, err := e.line(name); err == nil {
		return l.adapter
	}
	return nil
}

// Pace waits for a turn under a provider's rate limit. Work that calls an adapter outside the
// dispatcher uses it before each call.
func (e *Engine) Pace(ctx context.Context, name string) error {
	l, err := e.line(name)
	if err != nil {
		return err
	}
	if wait := time.Until(time.Unix(0, l.askedUntil.Load())); wait > l.Timeout {
		return unavailable("the provider has asked us to wait", nil)
	} else if wait > 0 {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if l.limiter == nil {
		return nil
	}
	if err := l.aside.Wait(ctx); err != nil {
		return err
	}
	return l.limiter.Wait(ctx)
}

// Lookup asks a provider about a key, within its rate limit and timeout. It records nothing.
func (e *Engine) Lookup(ctx context.Context, name string, order provider.Order) provider.Observation {
	if err := e.Pace(ctx, name); err != nil {
		return provider.Observation{Outcome: provider.NotSent, Key: order.Key, Detail: err.Error()}
	}
	l, _ := e.line(name)
	return e.call(ctx, l, false, order)
}

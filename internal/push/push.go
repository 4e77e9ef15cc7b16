// Package push delivers the event feed to subscribers, at least once, signed per Standard Webhooks.
//
// Each subscriber has a cursor, and a row for each event that it has not accepted. Delivery reads the
// feed like any consumer, so a payment never waits for it.
package push

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/lease"
	"github.com/pixonce/pixonce/internal/store"
)

// pace is the unit of every wait in delivery. Tests shorten it.
type pace time.Duration

// firstRetry doubles, up to longestRetry, until an event has failed for retryFor.
func (p pace) firstRetry() time.Duration   { return time.Duration(p) }
func (p pace) longestRetry() time.Duration { return 3600 * time.Duration(p) }
func (p pace) retryFor() time.Duration     { return 7 * 24 * p.longestRetry() }

// longestPause is the most time between two probes of a subscriber that is down.
func (p pace) longestPause() time.Duration { return 30 * time.Duration(p) }

// leaseTerm is how long delivery stalls after its node dies.
const leaseTerm = 5 * time.Second

// Pusher delivers to a set of subscribers.
type Pusher struct {
	engine    *engine.Engine
	store     *store.Store
	log       *slog.Logger
	endpoints []*endpoint
	pace      pace
}

// Check reports what is wrong with the subscribers' settings. It never quotes a URL or a secret.
func Check(subscribers []Subscriber) error {
	_, err := newEndpoints(subscribers)
	return err
}

func newEndpoints(subscribers []Subscriber) (endpoints []*endpoint, err error) {
	numbers := map[string]int{}
	for i, s := range subscribers {
		e, err := newEndpoint(s)
		if err != nil {
			return nil, fmt.Errorf("subscriber %d: %w", i+1, err)
		}
		if first, taken := numbers[e.Name]; taken {
			return nil, fmt.Errorf("subscribers %d and %d have the same name, or no name and the same url", first, i+1)
		}
		numbers[e.Name], endpoints = i+1, append(endpoints, e)
	}
	return endpoints, nil
}

// New makes a pusher, which sends nothing until Run.
func New(e *engine.Engine, subscribers []Subscriber, log *slog.Logger) (*Pusher, error) {
	endpoints, err := newEndpoints(subscribers)
	return &Pusher{engine: e, store: e.Store(), log: cmp.Or(log, slog.Default()), endpoints: endpoints, pace: pace(time.Second)}, err
}

// Subscribe fixes where the new subscribers that skip history start. Call it before the node takes writes.
func (p *Pusher) Subscribe(ctx context.Context) error {
	for _, e := range p.endpoints {
		if e.SkipHistory {
			if err := p.store.Subscribe(ctx, e.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

// Run delivers until the context ends.
func (p *Pusher) Run(ctx context.Context) {
	var group sync.WaitGroup
	for _, e := range p.endpoints {
		group.Go(func() { p.follow(ctx, e) })
	}
	group.Wait()
}

// follow delivers whenever there is something to, and no other node is at it. With nothing owed to
// the subscriber it holds no lease and makes no query.
func (p *Pusher) follow(ctx context.Context, e *endpoint) {
	defer e.client.CloseIdleConnections()
	state := newHealth(e.Concurrency, p.pace)
	for failing := false; ctx.Err() == nil; {
		news := p.engine.NextEvents()
		owed, err := p.turn(ctx, e, state)
		if err != nil && !failing && ctx.Err() == nil {
			p.log.Error("events cannot be pushed until the database works", "subscriber", e.Name, "error", err)
		}
		failing = err != nil

		var again <-chan time.Time
		if failing || owed != nothing {
			again = time.After(p.pace.firstRetry())
		}
		if failing || owed == anotherNodes {
			news = nil
		}
		select {
		case <-news:
		case <-again:
		case <-ctx.Done():
		}
	}
}

// debt is what is left owing to a subscriber after a turn.
type debt int

const (
	nothing debt = iota
	// failures wait for their time, or for an admin, who may be at another node.
	failures
	anotherNodes
)

func (p *Pusher) turn(ctx context.Context, e *endpoint, state *health) (debt, error) {
	at, err := p.store.Subscription(ctx, e.Name)
	if err != nil {
		return nothing, err
	}
	if at.Unclaimed {
		return anotherNodes, nil // if this database is a copy, its subscribers are the original's
	}
	if at.Through < at.LastEvent || at.DueAt != 0 && at.DueAt <= core.TimeOf(time.Now()) {
		held, err := lease.Hold(ctx, p.store, "push/"+e.Name, leaseTerm, func(ctx context.Context) error { return p.deliver(ctx, e, state) })
		if !held {
			return anotherNodes, err
		}
		return failures, err // if there are none, the next turn finds that out
	}
	if waiting, err := p.store.PushFailures(ctx, e.Name, 0, 1); len(waiting) == 0 {
		return nothing, err
	}
	return failures, nil
}

package push

import (
	"errors"
	"testing"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/pgtest"
	"github.com/pixonce/pixonce/internal/store"
)

// age makes a subscriber's failures older, and due.
func (n *node) age(name string, by time.Duration) {
	failures := must(n.store.PushFailures(n.t.Context(), name, 0, 100))
	for i := range failures {
		failures[i].FirstAt = failures[i].FirstAt.Add(-by)
		failures[i].DueAt = failures[i].FirstAt
	}
	check(n.store.SavePushProgress(n.t.Context(), name, store.PushProgress{Failed: failures}))
}

func TestNodesDeliverEachEventOnceAndTakeOverFromADeadOne(t *testing.T) {
	t.Parallel()
	pgtest.Each(t, func(t *testing.T, database string) {
		r := newReceiver(t)
		r.Name = "shop"
		a, b := openNode(t, database, quick, r.Subscriber), openNode(t, database, quick, r.Subscriber)

		// A node that died has left its lease behind.
		const left = 300 * time.Millisecond
		died := time.Now()
		equal(t, "taken", must(a.store.TakeLease(t.Context(), "push/shop", "dead", core.TimeOf(died), left)), true)
		a.start().emit(1, 100)
		b.start().emit(101, 200)
		a.awaitStatus(0, 0, 0)
		if waited := r.tries[1][0].Sub(died); waited < left-time.Millisecond {
			t.Errorf("the lease was taken over after %v", waited)
		}

		// The other node's events wake the one that is left.
		a.stop()
		a.emit(201, 300)
		b.awaitStatus(0, 0, 0)
		requests, accepted := r.counts()
		equal(t, "requests and events", [2]int{requests, accepted}, [2]int{300, 300})
	})
}

func TestWhereASubscriberStarts(t *testing.T) {
	t.Parallel()
	pgtest.Each(t, func(t *testing.T, database string) {
		all, recent, moved := newReceiver(t), newReceiver(t), newReceiver(t)
		recent.Name, recent.SkipHistory, moved.Name, moved.SkipHistory = "recent", true, "recent", true
		openNode(t, database, quick).emit(1, 5)
		n := openNode(t, database, quick, all.Subscriber, recent.Subscriber)
		n.emit(6, 7)
		n.start().awaitStatus(1, 0, 0)
		all.await(7)
		recent.await(2)

		// Under the same name it keeps its place, though it was away and its URL has changed.
		n.stop()
		n.emit(8, 10)
		openNode(t, database, quick, moved.Subscriber).start().awaitStatus(0, 0, 0)
		moved.await(3)
	})
}

func TestProgressThroughARewoundHistoryIsNotSaved(t *testing.T) {
	t.Parallel()
	ctx, r := t.Context(), newReceiver(t)
	r.Name = "shop"
	n := openNode(t, sqlite(t), quick, r.Subscriber)
	n.emit(1, 2)
	if err := n.store.SavePushProgress(ctx, "shop", store.PushProgress{Through: 3}); !errors.Is(err, store.ErrRewound) {
		t.Errorf("past the last event: %v", err)
	}
	check(n.engine.Do(ctx, core.Recover{}))
	if err := n.store.SavePushProgress(ctx, "shop", store.PushProgress{Through: 2}); !errors.Is(err, store.ErrRewound) {
		t.Errorf("from before a recovery: %v", err)
	}
	n.start().awaitStatus(0, 0, 0)
	r.await(2)
}

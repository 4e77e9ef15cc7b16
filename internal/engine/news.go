package engine

import (
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
)

// rereadEvery spaces out the reads that other processes' commits cause.
const rereadEvery = 50 * time.Millisecond

// news wakes callers who wait for an operation or for events.
type news struct {
	mu       sync.Mutex
	watchers map[uuid.UUID][]watcher
	feed     chan struct{}

	// The committer alone uses these. Others' commits show as a jump in the count.
	commits, lastEvent int64
	missed             bool
	rereadAt           time.Time
}

// watcher holds an operation's latest state, or nil if that must be read from the database.
type watcher chan *core.Operation

func (n *news) watch(key uuid.UUID) (w watcher, stop func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.watchers == nil {
		n.watchers = map[uuid.UUID][]watcher{}
	}
	w = make(watcher, 1)
	n.watchers[key] = append(n.watchers[key], w)
	return w, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		if n.watchers[key] = slices.DeleteFunc(n.watchers[key], func(other watcher) bool { return other == w }); len(n.watchers[key]) == 0 {
			delete(n.watchers, key)
		}
	}
}

func (w watcher) tell(op *core.Operation) {
	select {
	case <-w:
	default:
	}
	w <- op
}

// NextEvents is closed once this node learns of events after those that it knows of now.
func (e *Engine) NextEvents() <-chan struct{} {
	e.news.mu.Lock()
	defer e.news.mu.Unlock()
	if e.news.feed == nil {
		e.news.feed = make(chan struct{})
	}
	return e.news.feed
}

func (n *news) awaited() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return len(n.watchers) > 0 || n.feed != nil
}

func (n *news) publish(done *Committed) {
	gateway := &done.Changes.Gateway
	if done.Wrote {
		n.commits++
	}
	n.missed = n.missed || n.commits != gateway.Commits
	n.commits = gateway.Commits

	n.mu.Lock()
	defer n.mu.Unlock()
	if n.lastEvent != gateway.LastEvent && n.feed != nil {
		close(n.feed)
		n.feed = nil
	}
	n.lastEvent = gateway.LastEvent
	if n.missed && time.Since(n.rereadAt) >= rereadEvery {
		n.missed, n.rereadAt = false, time.Now()
		for _, watchers := range n.watchers {
			for _, w := range watchers {
				w.tell(nil)
			}
		}
	}
	for op := range done.Changes.Operations.All() {
		for _, w := range n.watchers[op.Key] {
			w.tell(op)
		}
	}
}

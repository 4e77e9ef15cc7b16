package sandbox

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// timers runs delayed steps, and can bring them all forward.
type timers struct {
	// running is held while a step runs, so that none is half done when fireAll or stop returns.
	running sync.Mutex

	mu      sync.Mutex
	last    int
	waiting map[int]delayed
	stopped bool
}

type delayed struct {
	timer *time.Timer
	step  func()
}

func (t *timers) after(delay time.Duration, step func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stopped {
		return
	}
	if t.waiting == nil {
		t.waiting = map[int]delayed{}
	}
	t.last++
	id := t.last
	t.waiting[id] = delayed{time.AfterFunc(delay, func() { t.fire(id) }), step}
}

func (t *timers) fire(id int) {
	t.running.Lock()
	defer t.running.Unlock()
	t.mu.Lock()
	d, ok := t.waiting[id]
	delete(t.waiting, id)
	t.mu.Unlock()
	if ok {
		d.timer.Stop()
		d.step()
	}
}

func (t *timers) fireAll() {
	t.running.Lock()
	t.mu.Lock()
	ids := slices.Sorted(maps.Keys(t.waiting))
	t.mu.Unlock()
	t.running.Unlock()
	for _, id := range ids {
		t.fire(id)
	}
}

func (t *timers) stop() {
	t.running.Lock()
	defer t.running.Unlock()
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, d := range t.waiting {
		d.timer.Stop()
	}
	t.waiting, t.stopped = nil, true
}

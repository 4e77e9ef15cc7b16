package sim

import (
	"container/heap"
	"time"

	"github.com/pixonce/pixonce/internal/core"
)

// plan is a step that waits for its time. Steps with the same time run in the order planned.
type plan struct {
	when  core.Time
	order int64
	step  func()
}

// agenda is a heap of plans. It grows and shrinks by heap.Fix, since Push and Pop would box each one.
type agenda []plan

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a agenda) Less(i, j int) bool {
	return a[i].when < a[j].when || a[i].when == a[j].when && a[i].order < a[j].order
}
func (*agenda) Push(any) { panic("unused") }
func (*agenda) Pop() any { panic("unused") }

func (a *agenda) take() plan {
	first, last := (*a)[0], len(*a)-1
	a.Swap(0, last)
	*a = (*a)[:last]
	heap.Fix(a, 0)
	return first
}

// chance is true with the given probability, and strikes likewise until the faults stop.
func (w *world) chance(p float64) bool  { return p > 0 && w.Float64() < p }
func (w *world) strikes(p float64) bool { return !w.healed && w.chance(p) }

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.Int64N(int64(d) + 1)) }

func pick[T any](w *world, from ...T) T { return from[w.IntN(len(from))] }

// after plans a step for a random time within d.
func (w *world) after(d time.Duration, step func()) { w.at(w.now.Add(w.upTo(d)), step) }

func (w *world) at(when core.Time, step func()) {
	w.planned++
	w.agenda = append(w.agenda, plan{when, w.planned, step})
	heap.Fix(&w.agenda, len(w.agenda)-1)
}

// every repeats a step for ever, at random gaps of up to d.
func (w *world) every(d time.Duration, step func()) {
	var again func()
	again = func() {
		step()
		w.after(d, again)
	}
	w.after(d, again)
}

// runUntil asks done about once a second, and fails if it is still false after the limit.
func (w *world) runUntil(what string, limit time.Duration, done func() bool) {
	for deadline := w.now.Add(limit); !done(); {
		if w.now > deadline {
			fail("liveness: %s passed before %s%s", limit, what, w.unfinished())
		}
		for until := w.now.Add(time.Second); w.now < until; {
			next := w.agenda.take()
			w.now = next.when
			next.step()
		}
	}
}

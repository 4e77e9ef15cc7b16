// Package sim runs the production core, batch function and call step through seeded faults, on one
// goroutine and virtual time, and judges the outcome by the sandbox's books.
//
// A run has a fault phase and a healed phase. invariants.go and judge.go hold what is checked after
// every commit, and ending.go what is checked once the faults have stopped.
package sim

import (
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/debug"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
)

// Config selects one run.
type Config struct {
	Seed       uint64
	Operations int
	// Trace, if set, is given a line for each commit, call and fault.
	Trace io.Writer

	// shadow lets a test stand between the batch function and the database.
	shadow func(transaction) engine.Writer
}

// Result is what a run did.
type Result struct {
	// Operations counts those stored at the end.
	Operations, Commits int
	Reached             Coverage
	// Violation is the first thing that went wrong, or nil.
	Violation error
}

// Run plays one seed. The same config always gives the same run.
func Run(config Config) (result Result) {
	w := newWorld(config)
	defer func() {
		switch broke := recover().(type) {
		case nil:
		case violation:
			result.Violation = fmt.Errorf("at %s: %s", w.elapsed(), broke)
		default:
			result.Violation = fmt.Errorf("at %s: panic: %v\n%s", w.elapsed(), broke, debug.Stack())
		}
		result.Operations, result.Commits, result.Reached = len(w.db.operations), w.commits, w.reached
	}()
	w.begin()
	w.runUntil("every operation was made", longestFaultPhase, func() bool { return len(w.requests) >= w.Operations })
	end := w.now.Add(w.upTo(2 * time.Minute))
	w.runUntil("the last recovery ended", longestFaultPhase, func() bool { return w.now >= end && w.recovery == nil })
	w.heal()
	w.settle()
	return result
}

// violation is thrown to end a run.
type violation string

func fail(format string, args ...any) { panic(violation(fmt.Sprintf(format, args...))) }

const longestFaultPhase = 4 * time.Hour

var start = core.TimeOf(time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC))

// world is the gateway, and all that surrounds it.
type world struct {
	Config
	*rand.Rand
	profile
	now     core.Time
	agenda  agenda
	planned int64
	healed  bool

	rules  core.Rules
	secret core.Secret
	db     *database
	nodes  []*node
	sites  []*site

	requests []*request
	byKey    map[uuid.UUID]*request
	consumer consumer
	backup   *database
	recovery *recovery
	// era counts restores, and timeline is the database server's.
	era, timeline int64

	commits int
	reached Coverage
}

func newWorld(config Config) *world {
	w := &world{
		Config: config, Rand: rand.New(rand.NewPCG(config.Seed, 0)), now: start, timeline: 1,
		db: newDatabase(), byKey: map[uuid.UUID]*request{}, consumer: newConsumer(), reached: Coverage{},
	}
	w.profile = w.drawProfile()
	for i := range w.secret {
		w.secret[i] = byte(w.Uint32())
	}
	w.rules.StuckAfter = w.stuckAfter
	for i := range 1 + w.IntN(2) {
		s := w.newSite(i)
		w.sites, w.rules.Providers = append(w.sites, s), append(w.rules.Providers, s.Policy)
	}
	for i := range 1 + w.IntN(3) {
		w.nodes = append(w.nodes, &node{world: w, number: i, memory: w.newMemory(), calls: make([]int, len(w.sites))})
	}
	return w
}

func (w *world) begin() {
	w.tracef("profile %+v, providers %+v, %d nodes", w.profile, w.rules.Providers, len(w.nodes))
	w.offline(core.Bind{})
	for _, n := range w.nodes {
		w.every(time.Second, n.tick)
	}
	for _, s := range w.sites {
		s.begin()
	}
	w.arrive()
	w.every(w.consumerLag, w.consume)
	w.every(w.adminEvery, func() {
		if !w.healed {
			w.workCases()
		}
	})
	w.every(w.span(), w.pause)
	w.planBackup()
}

// span is roughly how long the fault phase lasts.
func (w *world) span() time.Duration { return w.gap * time.Duration(w.Operations) / 2 }

func (w *world) elapsed() time.Duration { return w.now.Sub(start) }

func (w *world) tracef(format string, args ...any) {
	if w.Trace != nil {
		fmt.Fprintf(w.Trace, "%11.6f %s\n", w.elapsed().Seconds(), fmt.Sprintf(format, args...))
	}
}

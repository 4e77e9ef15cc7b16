// Package sim runs the production core, batch function and call step through seeded faults, on one
// goroutine and virtual time, and judges the outcome by the sandbox's books.
//
// A run has a fault phase and a healed phase. invariants.go, judge.go and signs.go hold what is checked after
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
	"github.com/pixonce/pixonce/payment"
)

// Config selects one run.
type Config struct {
	Seed       uint64
	Operations int
	Focus      Focus
	// Trace, if set, is given a line for each commit, call and fault.
	Trace io.Writer

	// shadow lets a test stand between the batch function and the database.
	shadow func(transaction) engine.Writer
}

// Focus narrows what a seed may draw, so that a search for one kind of bug is short.
type Focus string

// The focuses. With none, a seed may draw anything.
const (
	// OnPayments leaves the database alone.
	OnPayments Focus = "payments"
	// OnHistory has a careless operator rewind it twice.
	OnHistory Focus = "history"
)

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
	w.runUntil("the last rewind was over", longestFaultPhase, func() bool { return w.now >= end && w.snapshots == 0 && w.catchingUp == 0 })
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

	requests   []*request
	byKey      map[uuid.UUID]*request
	bySpelling map[string]*request
	bulks      []*bulk
	consumer   consumer

	machine
	history
	// catchingUp counts the backend's passes that are planned or under way, and pausing the pauses.
	catchingUp, pausing int
	resuming            bool
	// deciding holds the cases that an admin is busy with.
	deciding map[uuid.UUID]bool
	// unjudged marks the world of a copy that is served beside the original.
	unjudged bool

	commits int
	reached Coverage
}

func newWorld(config Config) *world {
	w := &world{
		Config: config, Rand: rand.New(rand.NewPCG(config.Seed, 0)), now: start, machine: machine{place: "disk", timeline: 1},
		byKey: map[uuid.UUID]*request{}, bySpelling: map[string]*request{}, deciding: map[uuid.UUID]bool{},
		consumer: newConsumer(), reached: Coverage{},
	}
	w.profile = w.drawProfile()
	if w.aged {
		w.now = start.Add(-8 * 24 * time.Hour)
	}
	w.db = newDatabase(w.now)
	for i := range w.secret {
		w.secret[i] = byte(w.Uint32())
	}
	w.rules = core.Rules{StuckAfter: w.stuckAfter, Serves: true, GuardHistory: w.guarded, MaxDowntime: pick(w, time.Minute, 5*time.Minute)}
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
	w.tracef("profile %+v, %d nodes", w.profile, len(w.nodes))
	for _, policy := range w.rules.Providers {
		policy.Speller = nil // its address would differ from run to run
		w.tracef("provider %+v", policy)
	}
	w.setUp()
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
	w.every(2*time.Second, w.feedBulks)
	w.every(pick(w, 5*time.Second, time.Minute), w.watchForRecovery)
	w.planRewind()
	if w.guarded && w.chance(0.3) {
		w.after(w.span(), w.alarmFalsely)
	}
	if w.losesDatabase {
		w.after(w.span(), w.loseDatabase)
	}
}

// setUp binds the providers, and reads each opening balance. An aged database has done so long ago, with one
// operation, and has been served since.
func (w *world) setUp() {
	commands := []core.Command{core.Bind{}}
	for _, s := range w.sites {
		commands = append(commands, &core.Reading{Provider: s.Name, Balance: s.books.Available()})
	}
	if w.aged {
		first := must(w.secret.Transfer(payment.TransferRequest{ExternalID: "opening", From: payment.Business, To: wallets[0], Amount: 1}))
		w.newRequest(first).answered = true
		commands = append(commands, first)
	}
	rules := w.rules
	rules.MaxDowntime = 365 * 24 * time.Hour
	w.run(&rules, w.newMemory(), transaction{world: w}, commands)
	w.now = start
	w.run(&rules, w.newMemory(), transaction{world: w}, []core.Command{core.Heartbeat{}})
}

// span is roughly how long the fault phase lasts.
func (w *world) span() time.Duration { return w.gap * time.Duration(w.Operations) / 2 }

func (w *world) elapsed() time.Duration { return w.now.Sub(start) }

func (w *world) tracef(format string, args ...any) {
	if w.Trace != nil {
		fmt.Fprintf(w.Trace, "%11.6f %s\n", w.elapsed().Seconds(), fmt.Sprintf(format, args...))
	}
}

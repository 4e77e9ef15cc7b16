// Package engine runs the core against the store and the providers: one committer, and the workers
// that feed it.
package engine

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
)

// Defaults and limits.
const (
	DefaultConcurrency  = 64
	DefaultTimeout      = 10 * time.Second
	DefaultPollInterval = 2 * time.Second
	DefaultStuckAfter   = 15 * time.Minute
	DefaultMaxDowntime  = 15 * time.Minute

	// MaxQueued is how many requests may wait for the committer. More are refused at once.
	MaxQueued = 8192
	// MaxWait is the longest that a read may wait for news.
	MaxWait = time.Minute

	defaultMaxBatch = 1024
)

// Config is what an engine runs on. A zero setting takes its default.
type Config struct {
	Store *store.Store
	// Providers are the accounts. The first is the default.
	Providers              []Provider
	StuckAfter             time.Duration
	SynchronousReplication bool
	// Serves is set for a node that serves, and not for a command run on the database.
	Serves       bool
	GuardHistory bool
	MaxDowntime  time.Duration
	Logger       *slog.Logger
	Meter        Meter

	// MaxBatch is the most requests in one commit, and Writer stands in for the store's. Both are for tests.
	MaxBatch int
	Writer   Writer
}

// Provider is one configured account.
type Provider struct {
	Name          string
	Adapter       provider.Adapter
	Concurrency   int
	RateLimit     float64
	Timeout       time.Duration
	PollInterval  time.Duration
	FeeIn, FeeOut core.Fee
	Shared        bool
}

// Meter is told what the engine does. Its methods must be quick, and safe for concurrent use.
type Meter interface {
	// Committed reports a batch that wrote, or that failed; done is then nil.
	Committed(done *Committed, took time.Duration)
	Called(provider string, send bool, outcome provider.Outcome, took time.Duration)
}

// Engine is one node.
type Engine struct {
	store    *store.Store
	memory   *Memory
	writer   Writer
	rules    core.Rules
	lines    []*line
	log      *slog.Logger
	meter    Meter
	maxBatch int

	// admission keeps a request from joining the queue after the committer has drained it.
	admission   sync.RWMutex
	closing     chan struct{}
	closeOnce   sync.Once
	requests    chan *job
	results     chan *job
	stopped     chan struct{}
	dispatching atomic.Bool
	news        news
}

// Start starts the committer. The engine calls no provider by itself until Dispatch.
func Start(config Config) *Engine {
	memory := NewMemory(rememberedRows)
	e := &Engine{
		store: config.Store, memory: memory, writer: memory.Over(cmp.Or[Writer](config.Writer, config.Store)),
		rules: core.Rules{
			StuckAfter: cmp.Or(config.StuckAfter, DefaultStuckAfter), SynchronousReplication: config.SynchronousReplication,
			Serves: config.Serves, GuardHistory: config.GuardHistory, MaxDowntime: cmp.Or(config.MaxDowntime, DefaultMaxDowntime),
		},
		log: cmp.Or(config.Logger, slog.Default()), meter: config.Meter, maxBatch: cmp.Or(config.MaxBatch, defaultMaxBatch),
		closing: make(chan struct{}), stopped: make(chan struct{}), requests: make(chan *job, MaxQueued),
	}
	calls := 0
	for _, p := range config.Providers {
		l := newLine(p)
		e.lines, e.rules.Providers = append(e.lines, l), append(e.rules.Providers, l.Policy)
		calls += l.concurrency
	}
	e.results = make(chan *job, calls)
	go e.run()
	return e
}

// Dispatch starts sending and looking up whatever is due. Run a core.Bind first.
func (e *Engine) Dispatch() { e.dispatching.Store(true) }

// Close refuses new requests, answers those that are queued, and waits until the calls in flight
// are recorded. It leaves the store open.
func (e *Engine) Close() {
	e.closeOnce.Do(func() {
		e.admission.Lock()
		defer e.admission.Unlock()
		close(e.closing)
	})
	<-e.stopped
}

// Store gives the database, for reads and for tables that hold no money.
func (e *Engine) Store() *store.Store { return e.store }

// Rules gives the settings in force, with their defaults.
func (e *Engine) Rules() core.Rules { return e.rules }

// Do runs a command, and returns its refusal, if any, once its batch has committed.
func (e *Engine) Do(ctx context.Context, command core.Command) error {
	refusals, err := e.DoAll(ctx, []core.Command{command})
	if err != nil {
		return err
	}
	return refusals[0]
}

// DoAll runs commands in order in one commit, and gives each one's refusal or nil. Those that need an inquiry
// follow in a second commit. After an error they may still take effect, and their results must not be read.
func (e *Engine) DoAll(ctx context.Context, commands []core.Command) ([]error, error) {
	refusals, err := e.commit(ctx, commands)
	if err != nil {
		return nil, err
	}
	return refusals, e.inquireAndRepeat(ctx, commands, refusals)
}

// Rehearse gives what commands would change, and writes nothing.
func (e *Engine) Rehearse(ctx context.Context, commands ...core.Command) (*Committed, error) {
	done, err := Rehearse(ctx, e.store, e.rules, commands)
	return done, Unanswered(err)
}

func (e *Engine) commit(ctx context.Context, commands []core.Command) ([]error, error) {
	j := &job{commands: commands, done: make(chan struct{})}
	if err := e.enqueue(j); err != nil {
		return nil, err
	}
	select {
	case <-j.done:
		return j.refusals, j.err
	case <-ctx.Done():
		return nil, unavailable("the request was given up before its outcome was known", ctx.Err())
	}
}

func (e *Engine) enqueue(j *job) error {
	e.admission.RLock()
	defer e.admission.RUnlock()
	if isClosed(e.closing) {
		return unavailable("the gateway is shutting down", nil)
	}
	select {
	case e.requests <- j:
		return nil
	default:
		return unavailable("too many requests are waiting", nil)
	}
}

// Healthy reports whether the database has taken a write within the last second.
func (e *Engine) Healthy(ctx context.Context) error {
	return e.Do(ctx, core.Heartbeat{MaxAge: time.Second})
}

func unavailable(why string, cause error) error {
	return &payment.Error{Code: payment.Unavailable, Message: why + "; repeat it, with the same id", Cause: cause}
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

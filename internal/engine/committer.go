package engine

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"sync"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/provider"
)

const (
	// longestTick is how often an idle node looks for calls that fell due, and for other nodes' commits.
	longestTick = 200 * time.Millisecond
	// heartbeat is how much older than a copy of the database its date can be.
	heartbeat = time.Minute
	// failurePause spaces out tries at a database that fails.
	failurePause = 100 * time.Millisecond
	// triesAtShutdown bounds those tries once closing. A result that is lost leaves its send in doubt.
	triesAtShutdown = 3
	// yields in a row that bring no request end the gathering of a batch. They take microseconds,
	// unless other goroutines fill the processors.
	yields, longestYielding = 50, time.Millisecond
	// longestHold keeps a claimed call from waiting on a next batch that is stuck.
	longestHold = 2 * time.Millisecond
)

// job is a caller's request, or the result of a provider call.
type job struct {
	commands []core.Command

	done     chan struct{}
	refusals []error
	err      error

	line       *line
	kind       core.CallKind
	outcome    provider.Outcome
	retryAfter time.Duration
}

// committer is the state of the one goroutine that writes.
type committer struct {
	*Engine
	// jobs is the next batch. After a failure it starts with the results that are still to be recorded.
	jobs     []*job
	failures int
	// answered counts the callers of the last batch.
	answered int
	// release starts the last batch's calls, if they are being held.
	release func()
	// loggedEpoch is the last recovery that this node has logged.
	loggedEpoch int64
}

// run takes whatever is queued, commits it, and only then answers. No request waits on a timer:
// what arrives during one commit forms the next.
func (e *Engine) run() {
	defer close(e.stopped)
	tick := longestTick
	for _, l := range e.lines {
		tick = min(tick, max(l.PollInterval/2, time.Millisecond))
	}
	ticker := time.NewTicker(tick)
	defer ticker.Stop()

	c := &committer{Engine: e}
	for closing := e.closing; closing != nil || c.unfinished(); {
		if len(c.jobs) == 0 {
			if c.letCallersReturn(); len(e.requests)+len(e.results) == 0 {
				c.placeCalls()
			}
			select {
			case j := <-e.requests:
				c.take(j)
			case j := <-e.results:
				c.take(j)
			case <-ticker.C:
				if !e.dispatching.Load() && !e.news.awaited() {
					continue
				}
			case <-closing:
				closing = nil
				continue
			}
		}
		if isClosed(e.closing) {
			closing = nil
		}
		c.commitQueued()
	}
}

func (c *committer) unfinished() bool {
	for _, l := range c.lines {
		if l.inFlight > 0 {
			return true
		}
	}
	return len(c.requests) > 0 || len(c.jobs) > 0 && c.failures < triesAtShutdown
}

func (c *committer) take(j *job) {
	if j.line != nil {
		j.line.finished(j.kind, j.outcome, j.retryAfter, time.Now())
	}
	c.jobs = append(c.jobs, j)
}

// letCallersReturn yields a few times to callers who were just answered. They are often about to ask
// again, and without this the first of them would get a commit to itself.
func (c *committer) letCallersReturn() {
	began := time.Now()
	for queued, idle := 0, 0; idle < yields && queued < min(c.answered, c.maxBatch) && time.Since(began) < longestYielding; idle++ {
		if runtime.Gosched(); len(c.requests) > queued {
			queued, idle = len(c.requests), 0
		}
	}
	c.answered = 0
}

// hold keeps a batch's calls back until the next batch writes, or there is none. They then use the
// processor while the database works, and do not hold up its loading.
func (c *committer) hold(grants []granted) {
	place := sync.OnceFunc(func() {
		for _, g := range grants {
			c.place(g)
		}
	})
	timer := time.AfterFunc(longestHold, place)
	c.release = func() {
		timer.Stop()
		place()
	}
}

func (c *committer) placeCalls() {
	if c.release != nil {
		c.release()
		c.release = nil
	}
}

// gather gives each queue its own allowance, so that results still to be recorded never shut callers out.
func (c *committer) gather(queue chan *job) {
	for size := min(len(c.jobs), 1); size < c.maxBatch && len(queue) > 0; {
		j := <-queue
		c.take(j)
		size += len(j.commands)
	}
}

func (c *committer) commitQueued() {
	next := c.newTurn()
	if c.memory.shared {
		// Other nodes are writing. What arrives while this one waits for the lock can join the batch.
		c.placeCalls()
		next.take()
	}
	c.gather(c.results)
	c.gather(c.requests)
	jobs := c.jobs
	c.jobs = nil
	err := c.commit(next, jobs, c.dispatching.Load() && !isClosed(c.closing))
	if errors.Is(err, store.ErrRejected) {
		// Some command's rows broke a constraint. Find it, so that it sinks no other.
		for _, j := range jobs {
			if err := c.commit(c.newTurn(), []*job{j}, false); err != nil {
				c.fail(j, err)
			}
		}
	} else if err != nil {
		for _, j := range jobs {
			c.fail(j, err)
		}
	}

	switch {
	case err != nil:
		if c.failures++; c.failures == 1 {
			c.log.Error("the database takes no writes", "error", err)
		}
		time.Sleep(failurePause)
	case c.failures > 0 && len(jobs) > 0:
		c.log.Info("the database takes writes again", "failedCommits", c.failures)
		c.failures = 0
	}
}

func (c *committer) fail(j *job, err error) {
	switch {
	case j.done != nil:
		j.err = unavailable("the database did not confirm the write", err)
		close(j.done)
	case errors.Is(err, store.ErrRejected):
		c.log.Error("a provider's answer could not be recorded; it will be asked again", "provider", j.line.Name, "error", err)
	default:
		c.jobs = append(c.jobs, j)
	}
}

func (c *committer) newTurn() *turn {
	return &turn{writer: c.writer, began: time.Now(), beforeWrite: c.placeCalls}
}

// commit runs one batch. If it succeeds, it answers the jobs and grants the calls that it claimed.
func (c *committer) commit(next *turn, jobs []*job, dispatch bool) error {
	commands := make([]core.Command, 0, len(jobs)+len(c.lines)+1)
	for _, j := range jobs {
		commands = append(commands, j.commands...)
	}
	claims := make([]*core.Claim, len(c.lines))
	if dispatch {
		for i, l := range c.lines {
			if claims[i] = l.claim(time.Now()); claims[i] != nil {
				commands = append(commands, claims[i])
			}
		}
		commands = append(commands, core.Heartbeat{MaxAge: min(heartbeat, c.rules.MaxDowntime/5)})
	}

	done, err := Commit(context.Background(), next, c.rules, rand.Uint64(), commands)
	c.placeCalls()
	if c.meter != nil && (err != nil || done.Wrote) {
		c.meter.Committed(done, time.Since(next.began))
	}
	if err != nil {
		return err
	}

	refusals := done.Refusals
	for _, j := range jobs {
		j.refusals, refusals = refusals[:len(j.commands)], refusals[len(j.commands):]
	}
	var grants []granted
	for i, claim := range claims {
		if claim != nil {
			// A claim that broke was undone, so its calls must not be made.
			if refusals[0] == nil && len(claim.Calls) > 0 {
				grants = append(grants, c.lines[i].grant(claim, next.began))
			}
			refusals = refusals[1:]
		}
	}
	if len(grants) > 0 {
		c.hold(grants)
	}
	c.reportRecovery(&done.Changes)
	c.news.publish(done)
	for _, j := range jobs {
		if j.done != nil {
			c.answered++
			close(j.done)
		}
	}
	c.report(done)
	return nil
}

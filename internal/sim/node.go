package sim

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
)

// job is something for a node to commit.
type job struct {
	// build gives its commands as its batch forms, or none to withdraw it.
	build func() []core.Command
	// done is given the last command's refusal, or nil.
	done func(refusal error)
	// lost is called in place of done when no answer comes. A call's result has neither: its node
	// tries it again until it commits.
	lost func()
}

func just(commands ...core.Command) func() []core.Command {
	return func() []core.Command { return commands }
}

func lose(jobs []*job) {
	for _, j := range jobs {
		if j.lost != nil {
			j.lost()
		}
	}
}

// node is one gateway process. It stands in for the engine's goroutines: what they do at once, it
// does a step at a time, and it can crash or freeze before each.
type node struct {
	*world
	number int
	// life counts crashes, so that a step knows when its process is gone.
	life           int
	upAt, thawedAt core.Time
	queue          []*job
	committing     bool
	// calls counts those in flight at each provider.
	calls  []int
	memory *engine.Memory
	// seen is the highest count of commits that it has had confirmed, and bound is set once it has started.
	seen  int64
	bound bool
}

// submit sends a job to any node.
func (w *world) submit(j *job) {
	w.after(w.latency, func() {
		if n := pick(w, w.nodes...); w.now < n.upAt {
			j.lost()
		} else {
			n.enqueue(j)
		}
	})
}

// insist submits a job until it is answered.
func (w *world) insist(build func() []core.Command, done func(refusal error)) {
	j := &job{build: build, done: done}
	j.lost = func() { w.after(2*time.Second, func() { w.submit(j) }) }
	w.submit(j)
}

func (n *node) enqueue(j *job) {
	n.queue = append(n.queue, j)
	n.wake()
}

func (n *node) wake() {
	if !n.committing {
		n.committing = true
		n.then(n.latency, n.commit, nil)
	}
}

func (n *node) tick() {
	idle := n.now.Sub(n.db.gateway.ServedAt) >= n.heartbeat()
	if n.now >= n.upAt && (idle || slices.ContainsFunc(n.db.due, func(r dueRow) bool { return r.at <= n.now })) {
		n.wake()
	}
}

func (w *world) heartbeat() time.Duration { return w.rules.MaxDowntime / 5 }

// then plans the node's next step. If the node crashes first, dropped runs in its place.
func (n *node) then(within time.Duration, step, dropped func()) {
	life := n.life
	var attempt func()
	attempt = func() {
		if n.life == life && n.now >= n.thawedAt {
			n.mishap()
		}
		switch {
		case n.life == life && n.now < n.thawedAt:
			n.at(n.thawedAt.Add(n.upTo(n.latency)), attempt)
		case n.life == life:
			step()
		case dropped != nil:
			dropped()
		}
	}
	n.after(within, attempt)
}

func (n *node) mishap() {
	switch {
	case n.strikes(n.crash):
		n.reached[faultCrash]++
		n.kill()
	case n.strikes(n.freeze):
		n.reached[faultFreeze]++
		n.thawedAt = n.now.Add(n.upTo(n.downtime()))
		n.tracef("node %d freezes for %s", n.number, n.thawedAt.Sub(n.now))
	}
}

func (n *node) downtime() time.Duration {
	if n.chance(0.03) {
		return 3 * time.Minute
	}
	return pick(n.world, time.Second, 15*time.Second)
}

func (n *node) kill() {
	n.life++
	n.upAt, n.thawedAt, n.committing = n.now.Add(n.upTo(n.downtime())), 0, false
	n.tracef("node %d dies for %s", n.number, n.upAt.Sub(n.now))
	lose(n.queue)
	n.queue, n.memory = nil, n.newMemory()
	n.seen, n.bound = 0, false
	clear(n.calls)
}

// commit runs one batch: some of the queue, then a claim for each provider with room.
func (n *node) commit() {
	size := len(n.queue)
	if n.chance(n.splitBatch) {
		shuffle(n.world, n.queue)
		size = n.IntN(size + 1)
	}
	var jobs []*job
	var commands []core.Command
	var ends []int
	if !n.bound {
		commands = append(commands, core.Bind{})
	}
	for _, j := range n.queue[:size] {
		if built := j.build(); len(built) > 0 {
			commands = append(commands, built...)
			jobs, ends = append(jobs, j), append(ends, len(commands)-1)
		}
	}
	n.queue = n.queue[size:]
	claims := make([]core.Claim, len(n.sites))
	for i, s := range n.sites {
		if room := s.concurrency - n.calls[i]; room > 0 {
			claims[i] = core.Claim{Provider: s.Name, Limit: room, SkipStored: n.chance(0.2)}
			commands = append(commands, &claims[i])
		}
	}
	commands = append(commands, core.Heartbeat{MaxAge: n.heartbeat()})

	refusals, ok := n.runWatching(n.seen, &n.rules, n.memory, transaction{n.world, n.strikes(n.commitFails), n.strikes(n.commitLies)}, commands)
	if ok {
		n.seen, n.bound = n.db.gateway.Commits, true
		for i := range claims {
			for k := range claims[i].Calls {
				n.place(i, &claims[i].Calls[k])
			}
		}
		n.reply(jobs, ends, refusals)
	} else {
		lose(jobs)
		n.queue = append(slices.DeleteFunc(jobs, func(j *job) bool { return j.lost != nil }), n.queue...)
	}
	if n.committing = false; len(n.queue) > 0 {
		n.wake()
	}
}

// run gives a batch to the production batch function, and reports whether that confirmed it.
func (w *world) run(rules *core.Rules, memory *engine.Memory, tx transaction, commands []core.Command) (refusals []error, ok bool) {
	return w.runWatching(0, rules, memory, tx, commands)
}

// runWatching is run on a node that has seen so many commits.
func (w *world) runWatching(seen int64, rules *core.Rules, memory *engine.Memory, tx transaction, commands []core.Command) (refusals []error, ok bool) {
	before, sign := w.db.gateway, w.signFor(rules, seen)
	var writer engine.Writer = tx
	if w.shadow != nil && !w.unjudged {
		writer = w.shadow(tx)
	}
	done, err := engine.Commit(context.Background(), watched{Writer: memory.Over(writer), world: w}, *rules, w.Uint64(), commands)
	if err != nil {
		w.tracef("a commit reports failure: %v", err)
		return nil, false
	}
	for i, command := range commands {
		refusal := done.Refusals[i]
		if _, observes := command.(*core.Observe); payment.CodeOf(refusal) == payment.Internal || observes && refusal != nil {
			fail("the core broke on a command: %v: %v", refusal, errors.Unwrap(refusal))
		}
	}
	if !w.unjudged {
		w.judgeSign(sign, done.Changes.Noticed, &before, before.ServedAt >= w.rewoundAt)
	}
	return done.Refusals, true
}

// command runs a command as the command line does, and gives its refusal.
func (w *world) command(command core.Command) error {
	refusals, _ := w.run(new(w.commandRules()), w.newMemory(), transaction{world: w}, []core.Command{command})
	return refusals[0]
}

func (w *world) commandRules() core.Rules {
	rules := w.rules
	rules.Serves = false
	return rules
}

// offline runs a command that nothing can refuse.
func (w *world) offline(command core.Command) {
	if refusal := w.command(command); refusal != nil {
		fail("%T was refused: %v", command, refusal)
	}
}

// reply answers a batch's callers. They stop waiting for old answers when they hear of a restore.
func (n *node) reply(jobs []*job, ends []int, refusals []error) {
	if !slices.ContainsFunc(jobs, func(j *job) bool { return j.done != nil }) {
		return
	}
	era := n.era
	n.then(0, func() {
		for i, j := range jobs {
			switch {
			case j.done == nil:
			case n.era != era || n.strikes(n.lostAnswer):
				j.lost()
			default:
				j.done(refusals[ends[i]])
			}
		}
	}, func() { lose(jobs) })
}

// place makes a claimed call, and queues its result.
func (n *node) place(line int, call *core.Call) {
	s, r := n.sites[line], n.judgeClaim(call)
	n.calls[line]++
	if call.Send {
		r.sendsOut++
	}
	landed := func() {
		if call.Send {
			r.sendsOut--
		}
	}
	n.then(n.latency, func() {
		landed()
		answers := []provider.Observation{{Outcome: provider.NotSent}}
		// The engine drops a claim that is older than its timeout, but a freeze can come after that check.
		if age := n.now.Sub(call.ClaimedAt); call.Inquiry != nil {
			answers = n.answer(call.Inquiry.Questions)
		} else if age < s.Timeout || age < s.latest && n.chance(0.7) {
			answers[0] = s.call(call.Send, call.Order, call.ClaimedAt.Add(s.latest))
		}
		wait := n.latency
		if n.strikes(s.slow) {
			wait = s.Timeout
		}
		n.then(wait, func() {
			n.calls[line]--
			n.enqueue(&job{build: just(call.Result(answers...))})
		}, nil)
	}, landed)
}

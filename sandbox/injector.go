package sandbox

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

// SetFaults replaces the plan. Delays that have begun run on.
func (s *Sandbox) SetFaults(plan Plan) error {
	if err := plan.check(); err != nil {
		return err
	}
	s.faults.set(plan)
	return nil
}

// SetOutage makes the provider answer every call with 503, or ends that. Webhooks still go out.
func (s *Sandbox) SetOutage(down bool) {
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	s.faults.down = down
}

// Injected counts the faults injected so far, leaving out the calls that met an outage.
func (s *Sandbox) Injected() map[Fault]int {
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	counts := map[Fault]int{}
	maps.Copy(counts, s.faults.injected)
	return counts
}

// Each stream has its own script and random numbers, so that polling does not shift the writes' faults.
type stream uint8

const (
	writes stream = iota
	reads
	deliveries
	streams
)

type injector struct {
	mu       sync.Mutex
	plan     Plan
	scripts  [streams][]Fault
	random   [streams]rand.PCG
	down     bool
	injected map[Fault]int
}

func (in *injector) set(plan Plan) {
	in.mu.Lock()
	defer in.mu.Unlock()
	plan.Rates = maps.Clone(plan.Rates)
	in.plan, in.scripts = plan, [streams][]Fault{reads: slices.Clone(plan.NextReads)}
	for _, fault := range plan.Next {
		to := writes
		if slices.Contains(webhookFaults, fault) {
			to = deliveries
		}
		in.scripts[to] = append(in.scripts[to], fault)
	}
	for i := range in.random {
		in.random[i].Seed(plan.Seed, uint64(i))
	}
}

// draw gives the stream's next fault. One that is not possible here takes its turn and does nothing.
func (in *injector) draw(from stream, possible []Fault) Fault {
	in.mu.Lock()
	defer in.mu.Unlock()
	fault := None
	if script := in.scripts[from]; len(script) > 0 {
		fault, in.scripts[from] = script[0], script[1:]
	} else if len(in.plan.Rates) > 0 {
		left := rand.New(&in.random[from]).Float64()
		for _, candidate := range possible {
			if left -= in.plan.Rates[candidate]; left < 0 {
				fault = candidate
				break
			}
		}
	}
	if !slices.Contains(possible, fault) {
		return None
	}
	if in.injected == nil {
		in.injected = map[Fault]int{}
	}
	in.injected[fault]++
	return fault
}

func (in *injector) delay() time.Duration {
	in.mu.Lock()
	defer in.mu.Unlock()
	return cmp.Or(in.plan.Delay, DefaultDelay)
}

func (in *injector) isDown() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.down
}

// nextIsForApproval reports whether the script's next fault can befall a payout but not its draft.
// It then waits for the approval, so that one script means the same in every dialect.
func (in *injector) nextIsForApproval() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	script := in.scripts[writes]
	return len(script) > 0 && script[0] != None && !slices.Contains(draftFaults, script[0])
}

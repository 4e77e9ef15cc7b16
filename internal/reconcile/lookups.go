package reconcile

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
)

const (
	// lookupsAtOnce leaves most of a provider's capacity to payments.
	lookupsAtOnce = 8
	// lookupsPerCommit is also how many failures in a row end a run's lookups.
	lookupsPerCommit = 64
)

// compareByLookups gives the time until which every operation that ended has been asked about.
func (r *run) compareByLookups(ctx context.Context, from, to core.Time) (through core.Time, err error) {
	if err := r.lookUpEnded(ctx, from, to, store.AnyEnding); err != nil {
		return 0, err
	}
	switch {
	case r.complete():
		// The next run asks again about those that were too young to judge.
		through = min(to, core.TimeOf(r.report.StartedAt).Add(-r.lag()))
	case r.streak < lookupsPerCommit && 2*r.failures < r.report.LookedUp:
		// One key that is never answered must not make every run longer than the last.
		through = max(from, to.Add(-askAgainFor))
	default:
		through = from
	}
	if r.deep {
		// An expired charge can still be paid, and nothing else asks about it again.
		if err := r.lookUpEnded(ctx, from.Add(-askAgainFor), from, store.Expired); err != nil {
			return 0, err
		}
	}
	if r.balanceReader() != nil && r.catchesUp(from, to) {
		return through, nil // the open operations are looked up after the balance is read
	}
	return through, r.lookUpOpen(ctx, everyOperation)
}

func everyOperation(*core.Operation) bool { return true }

func (r *run) lookUpOpen(ctx context.Context, wanted func(*core.Operation) bool) error {
	r.announce("looking up open operations")
	return r.store.WalkOpenOperations(ctx, r.account.Seq, func(open []core.Operation) error {
		return r.lookUp(ctx, slices.DeleteFunc(open, func(op core.Operation) bool { return !wanted(&op) }), nil)
	})
}

func (r *run) lookUpEnded(ctx context.Context, from, to core.Time, which store.Ending) error {
	r.announce("looking up ended operations")
	return r.store.WalkEndedOperations(ctx, r.account.Seq, from, to, which, func(ended []core.Operation) error {
		return r.lookUp(ctx, ended, nil)
	})
}

// lookUp asks about operations, books the answers, and reports each success that the provider denies.
// judged, if set, is told of each operation whose answer settles whether its money moved.
func (r *run) lookUp(ctx context.Context, operations []core.Operation, judged func(*core.Operation)) error {
	for part := range slices.Chunk(operations, lookupsPerCommit) {
		if r.streak >= lookupsPerCommit {
			return nil // the provider is down, as the report already says
		}
		asked := r.now()
		answers := r.askAll(ctx, part)
		var evidence []provider.Observation
		var absences []core.Command
		for i := range part {
			op, seen := &part[i], &answers[i]
			if !r.answered(op, seen) {
				continue
			}
			r.noteUnderWay(op, seen)
			if seen.Outcome != provider.NoSuchKey {
				evidence = append(evidence, *seen)
			}
			verdict := r.judge(op, seen, asked)
			if verdict == denied {
				absences = append(absences, core.Absence{MovementID: movementOf(op), Key: op.Key, Evidence: "The lookup of its key does not show it. " + seen.Detail})
			}
			if verdict != unknown && judged != nil {
				judged(op)
			}
		}
		if err := r.book(ctx, evidence); err != nil {
			return err
		}
		if err := r.doAll(ctx, absences); err != nil {
			return err
		}
		r.report.LookedUp += len(part)
		r.announce(r.doing)
	}
	return ctx.Err()
}

func (r *run) askAll(ctx context.Context, operations []core.Operation) []provider.Observation {
	answers := make([]provider.Observation, len(operations))
	var group sync.WaitGroup
	for first := range min(lookupsAtOnce, len(operations)) {
		group.Go(func() {
			for i, failed := first, false; i < len(operations); i += lookupsAtOnce {
				for again := r.attempts(ctx); again(); {
					if answers[i] = r.Engine.Lookup(ctx, r.policy.Name, operations[i].Order()); isAnswer(&answers[i]) {
						break
					}
				}
				if isAnswer(&answers[i]) {
					failed = false
				} else if failed {
					return // the rest stay unclear, so that an outage costs few timeouts
				} else {
					failed = true
				}
			}
		})
	}
	group.Wait()
	return answers
}

func isAnswer(seen *provider.Observation) bool {
	return seen.Outcome == provider.Found || seen.Outcome == provider.NoSuchKey || seen.Outcome == provider.Unreadable
}

// answered keeps count of the lookups that fail.
func (r *run) answered(op *core.Operation, seen *provider.Observation) bool {
	if isAnswer(seen) {
		r.streak = 0
		delete(r.unanswered, op.Key)
		return true
	}
	if op.Kind == payment.Deposit && op.Status != payment.Succeeded {
		r.unanswered[op.Key] = op.Amount
	}
	r.streak++
	if r.failures++; r.failures == 1 {
		r.problem(seen.Detail, "some lookups got no answer")
	}
	return false
}

func (r *run) doAll(ctx context.Context, commands []core.Command) error {
	if len(commands) == 0 {
		return nil
	}
	refusals, err := r.store.DoAll(ctx, commands)
	if err != nil {
		return err
	}
	return errors.Join(refusals...)
}

// verdict is what a lookup says of the money of an operation that succeeded.
type verdict int

const (
	unknown verdict = iota
	shown
	denied
	// contested is a record of failure, for which the core opens a case of its own.
	contested
)

func (r *run) judge(op *core.Operation, seen *provider.Observation, asked core.Time) verdict {
	record := seen.Record
	switch {
	case op.Status != payment.Succeeded, seen.Outcome == provider.Unreadable:
		return unknown
	case slices.Contains(movementsIn(seen), movementOf(op)):
		return shown
	case record != nil && record.State == provider.Paid && (op.EndToEndID == "" || record.EndToEndID == "" && len(seen.Movements) == 0):
		return shown // paid, and one side does not name the Pix
	case record != nil && record.State == provider.Failed:
		return contested
	case asked.Sub(op.UpdatedAt) < r.lag():
		return unknown
	case seen.Outcome == provider.NoSuchKey && r.now().Sub(core.TimeOf(op.Order().Since)) >= r.policy.KeyMemory:
		return unknown // it may have forgotten the key
	case seen.Outcome == provider.NoSuchKey, record != nil:
		return denied
	default:
		return unknown
	}
}

func movementOf(op *core.Operation) core.MovementID {
	return core.MovementID{EndToEndID: op.EndToEndID, Direction: directionOf(op.Kind)}
}

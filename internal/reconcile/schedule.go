package reconcile

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/lease"
	"github.com/pixonce/pixonce/internal/store"
)

// DefaultEvery is the default time between scheduled runs.
const DefaultEvery = 5 * time.Minute

const (
	leaseTerm = 15 * time.Second
	// longestRetry is the wait after finding the lease taken, or the database failing.
	longestRetry = 5 * time.Second
	// baselineRetry is the longest wait while there is no first reading: drift until then goes unseen.
	baselineRetry = 30 * time.Second
)

// Schedule reconciles each provider now, unless that was done lately, and then at intervals until the
// context ends. Nodes take turns, and no provider waits for another.
func (r *Reconciler) Schedule(ctx context.Context, every time.Duration, log *slog.Logger) {
	var group sync.WaitGroup
	for _, policy := range r.Engine.Rules().Providers {
		group.Go(func() {
			for wait := time.Duration(0); lease.Sleep(ctx, wait); {
				var err error
				if wait, err = r.turn(ctx, policy.Name, every, log); err != nil && ctx.Err() == nil {
					log.Error("reconciliation could not run", "provider", policy.Name, "error", err)
				}
			}
		})
	}
	group.Wait()
}

// turn makes a run if one is due and no other node is making it, and gives the wait until the next look.
func (r *Reconciler) turn(ctx context.Context, name string, every time.Duration, log *slog.Logger) (wait time.Duration, err error) {
	wait = min(every, longestRetry)
	defer func() {
		if broke := recover(); broke != nil {
			// An adapter's own value may quote the provider's reply.
			wait, err = every, fmt.Errorf("it panicked with a %T\n%s", broke, debug.Stack())
		}
	}()
	planned, err := r.begin(ctx, Request{Provider: name})
	if err != nil {
		return wait, err
	} else if left := planned.untilDue(every); left > 0 {
		return left, nil
	}
	_, err = lease.Hold(ctx, r.Engine.Store(), "reconcile/"+planned.policy.Account, leaseTerm, func(ctx context.Context) error {
		run, err := r.begin(ctx, Request{Provider: name})
		if err != nil || run.untilDue(every) > 0 {
			return err // another node has just finished
		}
		report, err := run.scheduled(ctx)
		if err == nil {
			logReport(ctx, log, &report)
		}
		return err
	})
	return wait, err
}

func (r *run) untilDue(every time.Duration) time.Duration {
	if r.account.ReadAt == 0 && r.balanceReader() != nil {
		every = min(every, baselineRetry)
	}
	if left := r.mark.ScheduledAt.Add(every).Sub(r.now()); left <= every {
		return left
	}
	return 0 // the last run was dated by a wrong clock
}

// scheduled takes up from the watermark. A drift that has no case yet makes it look deep at once,
// as an old charge or a return may explain it.
func (r *run) scheduled(ctx context.Context) (Report, error) {
	now := core.TimeOf(r.report.StartedAt)
	r.report.Scheduled = true
	r.deep = now.Sub(r.mark.DeepAt).Abs() >= deepEvery || r.driftIsNew()
	from := min(r.mark.Through, now)
	if r.lister != nil && r.deep {
		from = from.Add(-deepOverlap)
	} else if r.lister != nil {
		from = from.Add(-max(overlap, 2*r.lag()))
	}
	report, err := r.finish(ctx, r.compare(ctx, min(max(from, r.mark.Since), now), now))
	if err != nil {
		return report, err
	}
	return report, r.store.RaiseWatermark(ctx, r.account.Seq, store.Watermark{ScheduledAt: r.now()})
}

func (r *run) driftIsNew() bool { return r.account.Drift != 0 && r.account.DriftCase == uuid.Nil }

func logReport(ctx context.Context, log *slog.Logger, report *Report) {
	level, message := slog.LevelDebug, "reconciled"
	if !report.Complete {
		level, message = slog.LevelWarn, "reconciliation is incomplete: "+report.Problems[0].Message
	} else if report.RepairCount > 0 {
		level = slog.LevelInfo
	}
	log.Log(ctx, level, message, "provider", report.Provider, "report", report.ID, "repairs", report.RepairCount, "differences", report.DifferenceCount)
}

// Package reconcile compares our books with each provider's, books what was missed, and reports what
// still differs.
//
// It holds no money rule. What the provider shows goes through core.Observe like any other evidence,
// and a difference is an open case: it shows in every report until an admin, or the facts, close it.
package reconcile

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
)

const (
	// overlap is how far before its watermark a run starts to list, for rows that are listed late.
	overlap = 10 * time.Minute
	// A deep run lists from deepOverlap before the watermark, and also looks for returns of old Pix,
	// or where there are no lists, asks again about expired charges.
	deepEvery   = time.Hour
	deepOverlap = 2 * time.Hour
	// askAgainFor is how long an expired charge, or a key whose lookups alone fail, is asked about again.
	askAgainFor = 24 * time.Hour
	// skew allows for the provider's clock.
	skew = time.Minute
	// lagPolls is how many poll intervals a provider is given to show what it has done.
	lagPolls = 30
	// maxProblems bounds a report's list of them.
	maxProblems = 20
)

// Reconciler reconciles an engine's providers.
type Reconciler struct {
	Engine *engine.Engine
	// Clock replaces the time, for tests.
	Clock func() time.Time
}

// Request asks for a run. With no From it starts at yesterday's midnight in Brasília, or where the
// last run ended if that is earlier, but not before our books began. With no To it ends now.
type Request struct {
	Provider string
	From, To time.Time
	// DryRun reports what the run would do, and writes nothing. It needs no core.Bind first.
	DryRun bool
	// Progress, if set, is called after each page.
	Progress func(Progress)
}

// Progress says how far a run has come.
type Progress struct {
	Provider, Doing  string
	Listed, LookedUp int
}

// run is one run against one provider.
type run struct {
	*Reconciler
	store    books
	policy   core.Policy
	lister   provider.Lister // nil if the provider has no lists
	progress func(Progress)
	doing    string

	// account is the provider's row, and gateway ours, as the run began.
	account core.Provider
	gateway core.Gateway
	mark    store.Watermark
	deep    bool

	// shown holds the numbers of the movements that the provider has shown in this run.
	shown bitset
	// unreadable is set by a row that could be any movement.
	unreadable bool
	// failures counts the lookups that failed, and streak those since one worked.
	failures, streak int
	// unanswered holds the unpaid charges whose last lookup failed: each may have been paid.
	unanswered map[uuid.UUID]pix.Amount
	// underWay is a core.Reading's, and shortfall that of the last reading.
	underWay, shortfall pix.Amount
	// unowned holds the payouts in progress that no operation asked for.
	unowned map[uuid.UUID]pix.Amount
	// forResume is set if a resume waits on the run.
	forResume bool
	report    Report
	days      map[int64]*Day
}

// Run reconciles one provider now, and stores the report. What goes wrong at the provider makes the
// report incomplete; an error means that there is no report.
func (r *Reconciler) Run(ctx context.Context, request Request) (Report, error) {
	run, err := r.begin(ctx, request)
	if err != nil {
		return Report{}, err
	}
	now := core.TimeOf(run.report.StartedAt)
	from, to := core.TimeOf(request.From), core.TimeOf(request.To)
	if to == 0 || to > now {
		to = now
	}
	if from == 0 {
		from = max(run.mark.Since, min(core.StartOfDay((to-1).Day()-1), run.mark.Through.Add(-overlap)))
	}
	if from > to {
		return Report{}, payment.Invalid("from", "the period would start at %s, which is after its end; name an earlier day to start on", moment(from.UTC()))
	}
	run.deep, run.progress = true, request.Progress
	return run.finish(ctx, run.compare(ctx, from, to))
}

func (r *Reconciler) now() core.Time {
	if r.Clock != nil {
		return core.TimeOf(r.Clock())
	}
	return core.TimeOf(time.Now())
}

func (r *Reconciler) begin(ctx context.Context, request Request) (_ *run, err error) {
	name, now := request.Provider, r.now()
	run := &run{Reconciler: r, shown: bitset{}, unanswered: map[uuid.UUID]pix.Amount{},
		unowned: map[uuid.UUID]pix.Amount{}, days: map[int64]*Day{},
		report: Report{Provider: name, StartedAt: now.UTC(), Problems: []Shortfall{}, Repairs: []Finding{}, Differences: []Finding{}}}
	for _, policy := range r.Engine.Rules().Providers {
		if policy.Name == name {
			run.policy = policy
		}
	}
	if run.policy.Name == "" {
		return nil, payment.Invalid("provider", "no provider named %q is configured", name)
	}
	run.store, run.report.DryRun = realBooks{r.Engine.Store(), r.Engine}, request.DryRun
	if request.DryRun {
		if run.store, err = newDryBooks(ctx, r.Engine); err != nil {
			return nil, err
		}
	}
	run.lister, _ = r.Engine.Adapter(name).(provider.Lister)
	if run.account, err = run.readAccount(ctx); err != nil {
		return nil, err
	}
	if run.gateway, err = run.store.Gateway(ctx); err != nil {
		return nil, err
	}
	run.mark, err = run.store.Watermark(ctx, run.account.Seq, now.Add(-skew))
	return run, err
}

func (r *run) readAccount(ctx context.Context) (core.Provider, error) {
	rows, err := r.store.Providers(ctx)
	if err != nil {
		return core.Provider{}, err
	}
	for _, row := range rows {
		if row.Account == r.policy.Account {
			return row, nil
		}
	}
	return core.Provider{}, payment.Errorf(payment.Conflict, "the database does not know the account of provider %q yet; run `pixonce serve` with this configuration first", r.policy.Name)
}

// lag is how young a payment must be for the provider's silence about it to mean nothing.
func (r *run) lag() time.Duration { return lagPolls * r.policy.PollInterval }

// compare is the whole procedure. Its errors are ours; the provider's become the report's problems.
func (r *run) compare(ctx context.Context, from, to core.Time) error {
	r.report.From, r.report.To = from.UTC(), to.UTC()
	compare := r.compareByLookups
	if r.lister != nil {
		compare = r.compareByLists
	}
	through, err := compare(ctx, from, to)
	if err != nil {
		return err
	}

	var raised store.Watermark
	if from <= r.mark.Through {
		raised.Through = through
	}
	if r.catchesUp(from, to) {
		if r.deep {
			raised.DeepAt = to
		}
		if err := r.compareBalance(ctx, to); err != nil {
			return err
		}
	}
	return r.store.RaiseWatermark(ctx, r.account.Seq, raised)
}

// catchesUp reports whether the run leaves nothing uncompared. Only then can it account for the balance.
func (r *run) catchesUp(from, to core.Time) bool {
	return from <= r.mark.Through && to >= core.TimeOf(r.report.StartedAt) && r.bounded()
}

// bounded reports whether all that failed was the lookup of some keys. Their amounts bound what the run
// may have missed, so one key that is never answered does not blind it to a drift.
func (r *run) bounded() bool {
	return len(r.report.Problems) == min(r.failures, 1) && r.streak < lookupsPerCommit
}

func (r *run) complete() bool { return len(r.report.Problems) == 0 }

func (r *run) problem(detail, format string, args ...any) {
	const maxDetail = 2 << 10
	if len(r.report.Problems) < maxProblems {
		r.report.Problems = append(r.report.Problems, Shortfall{Message: fmt.Sprintf(format, args...), Detail: detail[:min(len(detail), maxDetail)]})
	}
}

func (r *run) announce(doing string) {
	if r.doing = doing; r.progress != nil {
		r.progress(Progress{Provider: r.policy.Name, Doing: doing, Listed: r.report.Listed, LookedUp: r.report.LookedUp})
	}
}

// finish adds what is open to the report, and stores it.
func (r *run) finish(ctx context.Context, failure error) (Report, error) {
	if ctx.Err() != nil {
		return Report{}, fmt.Errorf("the reconciliation was stopped before it could finish: %w", context.Cause(ctx))
	}
	if errors.Is(failure, errOvertaken) {
		r.report.Balance = nil
		r.problem("", "%v", failure)
	} else if failure != nil {
		r.problem(errors.Join(failure, errors.Unwrap(failure)).Error(), "the run stopped early, on an error of the database")
	}
	fresh, err := r.collectDifferences(ctx)
	if err != nil {
		return Report{}, err
	}
	if dry, isDry := r.store.(*dryBooks); isDry {
		dry.markNewCases(r.report.Differences)
	}
	if err := r.collectDays(ctx); err != nil {
		return Report{}, err
	}
	if !r.report.DryRun { // the stored figure would lack what the run has only rehearsed
		if r.report.Suspense, err = r.store.Suspense(ctx); err != nil {
			return Report{}, err
		}
	}
	r.report.Complete, r.report.FinishedAt = r.complete(), r.now().UTC()
	quiet := r.report.Scheduled && r.report.Complete && r.report.RepairCount == 0 && !fresh
	r.report.ID, err = r.store.saveReport(ctx, r.report, quiet)
	return r.report, err
}

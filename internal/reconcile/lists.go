package reconcile

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/lease"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
)

const (
	// An adapter may keep every id of a window, so a long period is listed in several.
	windowSpan        = 6 * time.Hour
	returnsWindowSpan = 15 * 24 * time.Hour
	// windowEdge is what neighbouring windows share, whichever ends the provider includes.
	windowEdge = time.Second
	// tries is how often a window, a lookup or the balance is asked for in one run.
	tries = 3
	// stallTimeouts is how many of a call's timeouts a listing may take over its next page.
	stallTimeouts = 30
	// maxObservations bounds one command, so that a huge page does not hold payments up.
	maxObservations = 500
)

// pass is one walk through a period of the provider's lists.
type pass struct {
	from, to     core.Time
	onlyReturned bool
	take         func(context.Context, []provider.Observation) error
}

// compareByLists gives the time until which nothing was missed.
func (r *run) compareByLists(ctx context.Context, from, to core.Time) (through core.Time, err error) {
	// A list files a payout under the time that it was ordered, so an older one must be asked about.
	older := func(op *core.Operation) bool { return op.Kind != payment.Deposit && op.CreatedAt < from }
	if err := r.lookUpOpen(ctx, older); err != nil {
		return 0, err
	}
	r.announce("listing")
	if through, err = r.scan(ctx, pass{from: from, to: to, take: r.book}); err != nil || through < to {
		return through, err
	}

	var returnsFrom core.Time
	if r.deep {
		r.announce("listing returns")
		returns := pass{from: from.Add(-pix.RefundWindow), to: to, onlyReturned: true, take: r.bookSince(min(from, r.mark.Since))}
		if listed, err := r.scan(ctx, returns); err != nil {
			return 0, err
		} else if listed == to {
			returnsFrom = returns.from
		}
	}

	r.announce("checking our books")
	if err := r.lookUpEnded(ctx, from, to, store.Unnamed); err != nil {
		return 0, err
	}
	return through, r.findUnlisted(ctx, from, to, returnsFrom)
}

// scan lists a period window by window, and gives the time until which it is complete. It goes on
// past a window that fails, so that one bad row cannot hide all that came later, but not past two in a row.
func (r *run) scan(ctx context.Context, p pass) (through core.Time, err error) {
	span := windowSpan
	if p.onlyReturned {
		span = returnsWindowSpan
	}
	through = p.to
	for from, failed := p.from, false; from < p.to; from = from.Add(span) {
		window := provider.Window{From: from.UTC(), To: min(from.Add(span), p.to).Add(windowEdge).UTC(), OnlyReturned: p.onlyReturned}
		var refusal error
		for again := r.attempts(ctx); again(); {
			if refusal, err = r.list(ctx, window, p.take); err != nil {
				return 0, err
			} else if refusal == nil {
				break
			}
		}
		if refusal == nil {
			failed = false
			continue
		}
		through = min(through, from)
		if failed {
			window.To = p.to.UTC()
		}
		r.problem(refusal.Error(), "%s from %s to %s could not be read in full", listNames[p.onlyReturned], moment(window.From), moment(window.To))
		if failed {
			break
		}
		failed = true
	}
	return through, ctx.Err()
}

var listNames = map[bool]string{false: "the provider's list", true: "the list of returned Pix"}

// attempts gives a function that allows each of a few tries, after a pause from the second on.
func (r *run) attempts(ctx context.Context) func() bool {
	made := 0
	return func() bool {
		made++
		return made == 1 || made <= tries && lease.Sleep(ctx, r.policy.PollInterval)
	}
}

var errStalled = errors.New("the provider stopped answering")

// list reads one window. A refusal is the provider's failure or its request to wait, and err is ours.
func (r *run) list(ctx context.Context, window provider.Window, take func(context.Context, []provider.Observation) error) (refusal, err error) {
	if refusal := r.Engine.Pace(ctx, r.policy.Name); refusal != nil {
		return refusal, nil
	}
	listing, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	patience := stallTimeouts * r.policy.Timeout
	watchdog := time.AfterFunc(patience, func() { stop(errStalled) })
	defer watchdog.Stop()

	for page, refusal := range r.lister.List(listing, window) {
		if refusal != nil {
			return errors.Join(refusal, context.Cause(listing)), nil
		}
		watchdog.Stop()
		for part := range slices.Chunk(page, maxObservations) {
			if err := take(ctx, part); err != nil {
				return nil, err
			}
		}
		r.report.Listed += len(page)
		r.announce(r.doing)
		if refusal := r.Engine.Pace(ctx, r.policy.Name); refusal != nil {
			return refusal, nil
		}
		watchdog.Reset(patience)
	}
	return context.Cause(listing), nil
}

// book passes what the provider showed through the core.
func (r *run) book(ctx context.Context, page []provider.Observation) error {
	if len(page) == 0 {
		return nil
	}
	command := &core.Observe{Provider: r.policy.Name, Source: payment.FromReconciliation, Observations: page}
	if err := r.doAll(ctx, []core.Command{command}); err != nil {
		return err
	}
	for _, seen := range command.Unowned {
		r.unowned[seen.Key] = seen.Record.Amount
	}
	if err := r.collectRepairs(ctx, command.Events); err != nil {
		return err
	}
	return r.noteShown(ctx, page)
}

// bookSince leaves out money that moved before our books began. It is someone else's history, and
// would otherwise fill suspense on the first day.
func (r *run) bookSince(since core.Time) func(context.Context, []provider.Observation) error {
	earlier := func(at time.Time) bool { return !at.IsZero() && core.TimeOf(at) < since }
	return func(ctx context.Context, page []provider.Observation) error {
		var ours []provider.Observation
		for _, seen := range page {
			seen.Movements = slices.DeleteFunc(slices.Clone(seen.Movements), func(m provider.Movement) bool { return earlier(m.At) })
			if seen.Record != nil && earlier(seen.Record.At) {
				seen.Record = nil
			}
			if seen.Outcome != provider.Found || seen.Record != nil || len(seen.Movements) > 0 {
				ours = append(ours, seen)
			}
		}
		if err := r.book(ctx, ours); err != nil {
			return err
		}
		return r.noteShown(ctx, page)
	}
}

// noteShown marks the movements of ours that a page shows.
func (r *run) noteShown(ctx context.Context, page []provider.Observation) error {
	var shown []core.MovementID
	var ids []string
	for i := range page {
		r.unreadable = r.unreadable || page[i].Outcome == provider.Unreadable
		for _, id := range movementsIn(&page[i]) {
			if _, err := pix.ParseEndToEndID(string(id.EndToEndID)); err == nil {
				shown, ids = append(shown, id), append(ids, string(id.EndToEndID))
			}
		}
	}
	numbers, err := r.store.MovementNumbers(ctx, ids)
	for _, id := range shown {
		r.shown.add(numbers[id])
	}
	return err
}

func movementsIn(seen *provider.Observation) (ids []core.MovementID) {
	if record := seen.Record; record != nil && record.State == provider.Paid && record.Kind != payment.Deposit {
		ids = append(ids, core.MovementID{EndToEndID: record.EndToEndID, Direction: payment.Out})
	}
	for _, m := range seen.Movements {
		ids = append(ids, core.MovementID{EndToEndID: m.EndToEndID, Direction: m.Direction})
	}
	return ids
}

// bitset is a set of movements' numbers. Those of one period lie close together, so it takes a few
// bits for each, however long the history.
type bitset map[int64]uint64

func (b bitset) add(n int64) {
	if n > 0 {
		b[n/64] |= 1 << (n % 64)
	}
}

func (b bitset) has(n int64) bool { return b[n/64]&(1<<(n%64)) != 0 }

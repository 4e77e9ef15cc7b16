package reconcile

import (
	"cmp"
	"context"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
)

// CheckSince reconciles one provider from the date of a rewind until now, and gives what a resume must know.
// progress may be nil.
func (r *Reconciler) CheckSince(ctx context.Context, name string, rewoundTo core.Time, progress func(Progress)) (payment.ProviderCheck, error) {
	run, err := r.begin(ctx, Request{Provider: name})
	if err != nil {
		return payment.ProviderCheck{}, err
	}
	now := core.TimeOf(run.report.StartedAt)
	// It overlaps like any run, but reaches before our books began only as far as the rewind does.
	from := max(min(rewoundTo, run.mark.Through).Add(-overlap), min(run.mark.Since, rewoundTo.Add(-skew)))
	run.deep, run.forResume, run.progress = true, true, progress
	report, err := run.finish(ctx, run.compare(ctx, min(from, now), now))

	check := payment.ProviderCheck{
		Provider: name, Listed: report.Listed, LookedUp: report.LookedUp, Repairs: report.RepairCount, Shortfall: run.shortfall,
		Blind: run.lister == nil && (run.account.FirstReadAt == 0 || run.account.FirstReadAt > rewoundTo),
	}
	if len(report.Problems) > 0 {
		check.Incomplete = report.Problems[0].Message
	} else if run.unreadable {
		check.Incomplete = "a row of its lists could not be read, and may be a payout"
	}
	for _, amount := range run.unowned {
		check.UnknownInProgress += amount
	}
	return check, err
}

// noteUnderWay keeps the amount of an open payout that a lookup shows the provider may have taken from its
// balance, and that is not booked: one in progress, or a paid refund whose return has no id yet.
func (r *run) noteUnderWay(op *core.Operation, seen *provider.Observation) {
	record := seen.Record
	if record == nil || op.Status != payment.Pending || op.Kind == payment.Deposit {
		return
	}
	if record.State == provider.InProgress || record.State == provider.Paid && op.Kind == payment.Refund && record.EndToEndID == "" {
		r.underWay += cmp.Or(record.Amount, op.Amount)
	}
}

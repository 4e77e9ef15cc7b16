package reconcile

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// repairCauses has the events that put our books right by themselves. The others open a case.
var repairCauses = map[payment.EventType]Cause{
	payment.DepositSucceeded:    MissedCredit,
	payment.WithdrawalReturned:  MissedCredit,
	payment.DepositReturned:     UnrequestedReturn,
	payment.DepositFailed:       OtherStatus,
	payment.WithdrawalSucceeded: OtherStatus,
	payment.WithdrawalFailed:    OtherStatus,
	payment.RefundSucceeded:     OtherStatus,
	payment.RefundFailed:        OtherStatus,
}

// causeOf gives the cause of a case that is a difference. One about waiting or doubt is not.
func causeOf(c *payment.Case) Cause {
	switch c.Type {
	case payment.CaseUnmatchedPix, payment.CaseWrongPayer, payment.CasePayerUnknown, payment.CaseUnmatchedPayout, payment.CaseSecondPix, payment.CaseUnmatchedReturn:
		if c.Movement != nil && c.Movement.Direction == payment.Out {
			return UnknownPayout
		}
		return MissedCredit
	case payment.CaseWrongAmount, payment.CaseAmountConflict, payment.CaseRecordMismatch:
		return OtherAmount
	case payment.CasePaidAfterFailed, payment.CaseFailedAfterPaid, payment.CaseTwoRecords:
		return OtherStatus
	case payment.CaseUnrequestedReturn:
		return UnrequestedReturn
	case payment.CaseMissingAtProvider:
		return MissingAtProvider
	case payment.CaseUnreadableMessage:
		return UnreadableRow
	case payment.CaseBalanceDrift:
		return BalanceDrift
	default:
		return ""
	}
}

// find describes an operation or a movement, and gives the day on which it counts: that on which its
// money moved, or else that of the given time.
func (r *run) find(cause Cause, op *payment.Operation, m *payment.Movement, at time.Time) (Finding, *Day) {
	f := Finding{Cause: cause}
	if op != nil {
		f.ExternalID, f.Amount, f.EndToEndID, f.Direction = op.ExternalID, op.Amount, op.EndToEndID, directionOf(op.Kind)
	}
	if m != nil {
		f.Amount, f.EndToEndID, f.Direction, at = m.Amount, m.EndToEndID, m.Direction, m.MovedAt
	}
	day := r.day(core.TimeOf(at).Day())
	f.Date = day.Date
	return f, day
}

func directionOf(kind payment.Kind) payment.Direction {
	if kind == payment.Deposit {
		return payment.In
	}
	return payment.Out
}

func (r *run) day(number int64) *Day {
	if r.days[number] == nil {
		r.days[number] = &Day{Date: core.StartOfDay(number).UTC().In(pix.Brasilia).Format(time.DateOnly)}
	}
	return r.days[number]
}

func (r *run) collectRepairs(ctx context.Context, caused []core.Event) error {
	repairs := slices.DeleteFunc(slices.Clone(caused), func(e core.Event) bool { return repairCauses[e.Type] == "" })
	events, err := r.store.Publish(ctx, repairs)
	for _, e := range events {
		f, day := r.find(repairCauses[e.Type], e.Operation, e.Movement, e.CreatedAt)
		f.Event = e.Type
		day.Repairs++
		if r.report.RepairCount++; r.report.RepairCount <= maxFindings {
			r.report.Repairs = append(r.report.Repairs, f)
		}
	}
	return err
}

// collectDifferences lists the open cases, and reports whether any is new since this run began.
func (r *run) collectDifferences(ctx context.Context) (fresh bool, err error) {
	err = r.store.WalkOpenCases(ctx, r.account.Seq, func(cases []payment.Case) error {
		cases, err := r.closeAnswered(ctx, cases)
		for i := range cases {
			c := &cases[i]
			if causeOf(c) == "" {
				continue
			}
			f, day := r.find(causeOf(c), c.Operation, c.Movement, c.OpenedAt)
			f.CaseID, f.CaseType = c.ID, c.Type
			if c.Type == payment.CaseAmountConflict {
				f.Expected = f.Amount
			} else if c.Type == payment.CaseWrongAmount && c.Operation != nil {
				f.Expected = c.Operation.Amount
			}
			f.Amount = cmp.Or(c.Amount, f.Amount)
			day.Differences++
			if r.report.DifferenceCount++; r.report.DifferenceCount <= maxFindings {
				r.report.Differences = append(r.report.Differences, f)
			}
			fresh = fresh || !c.OpenedAt.Before(r.report.StartedAt)
		}
		return err
	})
	return fresh, err
}

// closeAnswered closes the cases about missing money that the provider has now shown, and gives the others.
func (r *run) closeAnswered(ctx context.Context, cases []payment.Case) ([]payment.Case, error) {
	var ids []string
	for _, c := range cases {
		if c.Type == payment.CaseMissingAtProvider && c.Movement != nil {
			ids = append(ids, string(c.Movement.EndToEndID))
		}
	}
	numbers, err := r.store.MovementNumbers(ctx, ids)
	if err != nil {
		return nil, err
	}
	var ended []core.Command
	cases = slices.DeleteFunc(cases, func(c payment.Case) bool {
		absence, answered := core.Absence{Ended: true}, false
		switch {
		case c.Type != payment.CaseMissingAtProvider:
		case c.Movement != nil:
			absence.MovementID = core.MovementID{EndToEndID: c.Movement.EndToEndID, Direction: c.Movement.Direction}
			answered = r.shown.has(numbers[absence.MovementID])
		default:
			absence.Key, answered = c.Operation.ProviderKey, c.Operation.EndToEndID != ""
		}
		if answered {
			ended = append(ended, absence)
		}
		return answered
	})
	return cases, r.doAll(ctx, ended)
}

// collectDays gives totals for each day of the period, and for any other that has a finding.
func (r *run) collectDays(ctx context.Context) error {
	last := max(core.TimeOf(r.report.From), core.TimeOf(r.report.To)-1).Day()
	for number := core.TimeOf(r.report.From).Day(); number <= last; number++ {
		r.day(number)
	}
	numbers := slices.Sorted(maps.Keys(r.days))
	totals, err := r.store.DayTotals(ctx, r.account.Seq, numbers[0], numbers[len(numbers)-1])
	for _, total := range totals {
		if day := r.days[total.Number]; day != nil {
			day.In, day.InCount, day.Out, day.OutCount = total.In, total.InCount, total.Out, total.OutCount
		}
	}
	for _, number := range numbers {
		r.report.Days = append(r.report.Days, *r.days[number])
	}
	return err
}

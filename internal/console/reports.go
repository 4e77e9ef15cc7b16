package console

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/pixonce/pixonce/internal/payoutfile"
	"github.com/pixonce/pixonce/internal/reconcile"
	"github.com/pixonce/pixonce/payment"
)

func (c *console) reconciliations(v *visit) error {
	reports, err := reconcile.Reports(v.Context(), c.store, payment.Paging{After: v.query("after"), Limit: pageSize / 2})
	if err != nil {
		return err
	}
	return c.render(v, page{name: "reconciliations", section: "reconciliations", title: v.say("nav.reconciliations"), data: reports})
}

// verdict says that the books agree only where a report shows it, and otherwise gives the gravest reason why not.
func (l language) verdict(r reconcile.Report) badge {
	balance := cmp.Or(r.Balance, &reconcile.Balance{})
	switch {
	case r.Agrees():
		return badge{l.say("report.clean"), good}
	case !r.Complete:
		return badge{l.say("report.incomplete"), bad}
	case r.DifferenceCount > 0:
		return badge{l.count("difference", int64(r.DifferenceCount)), warn}
	case balance.Drift != 0:
		return badge{l.say("overview.drift", balance.Drift), warn}
	case r.Suspense != nil:
		return badge{l.say("report.has_suspense"), warn}
	case balance.Allowance > 0:
		return badge{Text: l.say("report.within", balance.Allowance)}
	default:
		return badge{Text: l.say("report.none_found")}
	}
}

func (c *console) reportAt(v *visit) (reconcile.Report, error) {
	id, err := strconv.ParseInt(v.PathValue("id"), 10, 64)
	if err != nil {
		return reconcile.Report{}, errNotFound
	}
	return reconcile.ReportByID(v.Context(), c.store, id)
}

func (c *console) reconciliation(v *visit) error {
	report, err := c.reportAt(v)
	if err != nil {
		return err
	}
	return c.render(v, page{name: "reconciliation", section: "reconciliations", title: v.say("report.title", report.ID), data: &report})
}

func (c *console) exportFindings(v *visit) error {
	report, err := c.reportAt(v)
	if err != nil {
		return err
	}
	var rows [][]string
	for _, f := range slices.Concat(report.Differences, report.Repairs) {
		outcome := cmp.Or(v.term("case_type", f.CaseType), v.term("event", f.Event))
		rows = append(rows, []string{f.Date, v.term("cause", f.Cause), payoutfile.AmountCell(f.Amount), f.ExternalID, string(f.EndToEndID), outcome, f.CaseID})
	}
	if all := report.DifferenceCount + report.RepairCount; len(rows) < all {
		rows = append(rows, []string{"", v.say("report.cut_short", len(rows), all), "", "", "", "", ""})
	}
	return sheet[[]string]{
		name:    "reconciliation",
		columns: []string{"field.day", "field.cause", "field.amount", "field.external_id", "field.end_to_end_id", "field.outcome", "field.case"},
		list: func(context.Context, payment.Paging) (payment.Page[[]string], error) {
			return payment.Page[[]string]{Data: rows}, nil
		},
		row: slices.Clone[[]string],
	}.send(c, v)
}

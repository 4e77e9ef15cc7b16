package reconcile

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"strconv"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
)

// How long reports are kept. A quiet one was scheduled, and has nothing that the one before lacked.
const (
	keepQuiet  = 24 * time.Hour
	keepOthers = 400 * 24 * time.Hour
)

// maxPage is lower than other lists', as a report can be tens of kilobytes.
const maxPage = 100

// Reports lists the stored reports, newest first.
func Reports(ctx context.Context, s *store.Store, paging payment.Paging) (payment.Page[Report], error) {
	page := payment.Page[Report]{Data: []Report{}}
	from, err := strconv.ParseInt(cmp.Or(paging.After, strconv.FormatInt(math.MaxInt64, 10)), 10, 64)
	if err != nil || from < 1 {
		return page, payment.Invalid("after", "is not a cursor that this list gave")
	}
	if paging.Limit < 0 || paging.Limit > payment.MaxPageSize {
		return page, payment.Invalid("limit", "must be from 1 to %d", payment.MaxPageSize)
	}
	limit := min(cmp.Or(paging.Limit, maxPage), maxPage)
	rows, err := s.Reconciliations(ctx, from, limit+1)
	if err != nil {
		return page, &payment.Error{Code: payment.Unavailable, Message: "the database could not be read", Cause: err}
	}
	if len(rows) > limit {
		page.Next, rows = strconv.FormatInt(rows[limit].Seq, 10), rows[:limit]
	}
	for _, row := range rows {
		var report Report
		if err := json.Unmarshal([]byte(row.Report), &report); err != nil {
			return page, err
		}
		report.ID = row.Seq
		page.Data = append(page.Data, report)
	}
	return page, nil
}

// ReportByID gives one stored report.
func ReportByID(ctx context.Context, s *store.Store, id int64) (Report, error) {
	page, err := Reports(ctx, s, payment.Paging{After: strconv.FormatInt(max(id, 1), 10), Limit: 1})
	if err != nil {
		return Report{}, err
	}
	if len(page.Data) == 0 || page.Data[0].ID != id {
		return Report{}, payment.Errorf(payment.NotFound, "no stored reconciliation has this id")
	}
	return page.Data[0], nil
}

func save(ctx context.Context, s *store.Store, report Report, quiet bool) (id int64, err error) {
	report.Repairs = report.Repairs[:min(len(report.Repairs), MaxStoredFindings)]
	report.Differences = report.Differences[:min(len(report.Differences), MaxStoredFindings)]
	text, err := json.Marshal(report)
	if err != nil {
		return 0, err
	}
	keep, now := keepOthers, core.TimeOf(report.FinishedAt)
	if quiet {
		keep = keepQuiet
	}
	return s.AddReconciliation(ctx, string(text), now, now.Add(keep))
}

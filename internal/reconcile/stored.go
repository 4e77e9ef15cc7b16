package reconcile

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"strconv"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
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
	return engine.Paged(paging, func(from int64, limit int) (reports []Report, next int64, err error) {
		limit = min(limit, maxPage)
		rows, err := s.Reconciliations(ctx, cmp.Or(from, math.MaxInt64), limit+1)
		if err != nil {
			return nil, 0, err
		}
		if len(rows) > limit {
			rows, next = rows[:limit], rows[limit].Seq
		}
		reports = make([]Report, len(rows))
		for i, row := range rows {
			if err := json.Unmarshal([]byte(row.Report), &reports[i]); err != nil {
				return nil, 0, err
			}
			reports[i].ID = row.Seq
		}
		return reports, next, nil
	})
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

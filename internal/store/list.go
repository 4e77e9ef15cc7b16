package store

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
)

const (
	// run is how many operations share the first column of the search indexes.
	run = 4096
	// maxScanned ends a page once it has passed over this many rows, where no index serves its filter.
	maxScanned = 8 * run
	// pending repeats a partial index's condition, which lets the database use it.
	pending = "status <> 'SUCCEEDED' AND status = 'PENDING'"
)

// Operations gives up to limit operations that match a filter, newest first, before a number (or
// with zero, the newest), and the number to go on from, or zero at the end. A page may come back
// short where matches are sparse.
func (s *Store) Operations(ctx context.Context, f payment.Filter, before int64, limit int) (found []core.Operation, next int64, err error) {
	first, before, err := s.span(ctx, f, before)
	if err != nil {
		return nil, 0, err
	}
	search := newSearch(f)
	// Windows double, so that a common match is found in the first few rows and a rare one in a few queries.
	for window, scanned := int64(run), int64(0); before > first && len(found) < limit && scanned < maxScanned; window *= 2 {
		window = min(window, 1<<30)
		low := max(first, before-window)
		rows, err := s.search(ctx, search, low, before, limit)
		if err != nil {
			return nil, 0, err
		}
		if len(rows) == limit {
			low = rows[limit-1].Seq
		}
		if scanned += int64(len(rows)); !search.indexed {
			scanned += before - low
		}
		before = low
		found = append(found, slices.DeleteFunc(rows, func(op core.Operation) bool { return f.Stage != "" && op.Stage() != f.Stage })...)
	}
	if len(found) > limit {
		found, before = found[:limit], found[limit-1].Seq
	}
	if before <= first {
		before = 0
	}
	return found, before, nil
}

// span gives the numbers from which, and before which, a filter's times lie.
func (s *Store) span(ctx context.Context, f payment.Filter, before int64) (first, end int64, err error) {
	gateway, err := s.Gateway(ctx)
	if err != nil {
		return 0, 0, err
	}
	first, end = 1, gateway.LastOperation+1
	if before > 0 {
		end = min(end, before)
	}
	if !f.To.IsZero() {
		if end, err = s.firstCreatedAt(ctx, core.TimeOf(f.To), end); err != nil {
			return 0, 0, err
		}
	}
	if !f.From.IsZero() {
		first, err = s.firstCreatedAt(ctx, core.TimeOf(f.From), end)
	}
	return first, end, err
}

// firstCreatedAt bisects, since operations are numbered in order of time.
func (s *Store) firstCreatedAt(ctx context.Context, at core.Time, end int64) (int64, error) {
	low := int64(1)
	for low < end {
		middle := low + (end-low)/2
		var created core.Time
		if err := s.reads.QueryRowContext(ctx, "SELECT created_at FROM operations WHERE seq = $1", middle).Scan(&created); err != nil {
			return 0, err
		}
		if created < at {
			low = middle + 1
		} else {
			end = middle
		}
	}
	return low, nil
}

// search is a filter as SQL. Its arguments follow the three that every window has.
type search struct {
	conditions []string
	args       []any
	// probes are alternatives that each have an index by run.
	probes  []string
	indexed bool
	// byStatus is set if the index on status serves best.
	byStatus bool
}

// mayBeAt spares loading most rows that are not at a stage. Operation.Stage has the last word.
var mayBeAt = map[payment.Stage]string{
	payment.StageReview:     "review <> ''",
	payment.StageSending:    "sending",
	payment.StageProcessing: "acknowledged",
	payment.StageUnknown:    "NOT acknowledged AND (in_doubt > 0 OR refused)",
	payment.StageQueued:     "NOT acknowledged AND in_doubt = 0",
}

func newSearch(f payment.Filter) *search {
	q := &search{}
	if condition, ok := mayBeAt[f.Stage]; ok {
		q.conditions = append(q.conditions, condition)
	}
	if f.Stage != "" && f.Status == "" {
		f.Status = payment.Pending
	}
	// Each "<>" repeats a partial index's condition, which lets the database use it.
	q.require(string(f.Kind), "kind = ?")
	q.require(f.Provider, "provider = ?")
	q.require(f.Batch, "batch <> '' AND batch = ?")
	if f.Status == payment.Succeeded {
		q.require(string(f.Status), "status = ?")
	} else {
		q.require(string(f.Status), "status <> 'SUCCEEDED' AND status = ?")
	}
	q.probe(f.Wallet, "account <> '' AND account = ?", "to_wallet <> '' AND to_wallet = ?")
	q.probe(f.Party, "pix_key <> '' AND pix_key = ?", "tax_id <> '' AND tax_id = ?")
	q.indexed = len(q.probes) > 0 || f.Batch != ""
	q.byStatus = !q.indexed && f.Status != "" && f.Status != payment.Succeeded
	q.indexed = q.indexed || q.byStatus
	return q
}

func (q *search) require(value, condition string) {
	if value != "" {
		q.args = append(q.args, value)
		q.conditions = append(q.conditions, q.numbered(condition))
	}
}

func (q *search) probe(value string, alternatives ...string) {
	q.require(value, "("+strings.Join(alternatives, " OR ")+")")
	if value != "" {
		q.probes = []string{q.numbered(alternatives[0]), q.numbered(alternatives[1])}
	}
}

func (q *search) numbered(condition string) string {
	return strings.ReplaceAll(condition, "?", "$"+strconv.Itoa(3+len(q.args)))
}

func (s *Store) search(ctx context.Context, q *search, low, before int64, limit int) ([]core.Operation, error) {
	args := append([]any{low, before, limit}, q.args...)
	from, order := s.operations, "seq"
	if q.byStatus {
		from, order = s.byProgress, "operation_seq"
	}
	conditions := append([]string{order + " >= $1 AND " + order + " < $2"}, q.conditions...)
	if len(q.probes) > 0 {
		var runs []int64
		for n := low / run; n <= before/run; n++ {
			runs = append(runs, n)
		}
		args = append(args, s.dialect.list(runs))
		in := "SELECT seq FROM operations WHERE " + s.dialect.among("(seq / 4096)", len(args), int64(0)) + " AND "
		// The sums keep the database from walking the whole window in order instead.
		conditions[0] = "seq + 0 >= $1 AND seq + 0 < $2 AND " + s.dialect.within("seq", in+strings.Join(q.probes, " UNION ALL "+in))
		order = "seq + 0"
	}
	return from.where(ctx, s.reads, "WHERE "+strings.Join(conditions, " AND ")+" ORDER BY "+order+" DESC LIMIT $3", args...)
}

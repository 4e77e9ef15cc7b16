package store

import (
	"context"
	"slices"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
)

const (
	// run is how many operations share the first column of the search indexes.
	run   = 4096
	runOf = "(seq / 4096)"
	// maxScanned ends a page once it has passed over this many rows.
	maxScanned = 8 * run
	// isPending repeats a partial index's condition, which lets the database use it.
	isPending = "status <> 'SUCCEEDED' AND status = 'PENDING'"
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
	// The candidates taken at once double, so that a common match is found in the first few rows and a
	// rare one in a few queries.
	for want, scanned := limit, 0; before > first && len(found) < limit && scanned < maxScanned; want = min(2*want, run) {
		candidates, low, err := search.candidates(ctx, s, first, before, want)
		if err != nil {
			return nil, 0, err
		}
		rows, err := search.matches(ctx, s, candidates, limit)
		if err != nil {
			return nil, 0, err
		}
		if before, scanned = low, scanned+len(candidates); len(rows) == limit {
			before = rows[limit-1].Seq
		}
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
		if end, err = s.firstAt(ctx, operationTime, core.TimeOf(f.To), end); err != nil {
			return 0, 0, err
		}
	}
	if !f.From.IsZero() {
		first, err = s.firstAt(ctx, operationTime, core.TimeOf(f.From), end)
	}
	return first, end, err
}

const (
	operationTime = "SELECT created_at FROM operations WHERE seq = $1"
	eventTime     = "SELECT at FROM events WHERE seq = $1"
)

// firstAt bisects, since operations and events are numbered in order of time.
func (s *Store) firstAt(ctx context.Context, timeOf string, at core.Time, end int64) (int64, error) {
	low := int64(1)
	for low < end {
		middle := low + (end-low)/2
		var created core.Time
		if err := s.reads.QueryRowContext(ctx, timeOf, middle).Scan(&created); err != nil {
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

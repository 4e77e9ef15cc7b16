package store

import (
	"context"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// This file walks the history of one provider account. Each page is a short query of its own, so a
// walk holds no snapshot open and its memory is flat.

const walkPage = 500

// walk visits pages until one is short. next is given the last row so far, which is at first zero.
func walk[R any](next func(last *R) ([]R, error), visit func([]R) error) error {
	for last := new(R); ; {
		rows, err := next(last)
		if err != nil || len(rows) == 0 {
			return err
		}
		last = new(rows[len(rows)-1])
		if err := visit(rows); err != nil || len(rows) < walkPage {
			return err
		}
	}
}

// WalkMovements visits the movements made from one time until before another.
func (s *Store) WalkMovements(ctx context.Context, providerSeq int64, from, to core.Time, visit func([]core.Movement) error) error {
	return walk(func(last *core.Movement) ([]core.Movement, error) {
		return movements.where(ctx, s.reads, "WHERE moved_at >= $1 AND moved_at < $2 AND (moved_at > $1 OR seq > $3) AND provider_seq = $4 ORDER BY moved_at, seq LIMIT $5",
			max(from, last.MovedAt), to, last.Seq, providerSeq, walkPage)
	}, visit)
}

// WalkOpenOperations visits the pending operations that the provider may know of.
func (s *Store) WalkOpenOperations(ctx context.Context, providerSeq int64, visit func([]core.Operation) error) error {
	gateway, err := s.Gateway(ctx) // so that the walk ends however fast new ones come
	if err != nil {
		return err
	}
	return walk(func(last *core.Operation) ([]core.Operation, error) {
		return s.byProgress.where(ctx, s.reads, "WHERE "+isPending+` AND operation_seq > $1 AND operation_seq <= $2 AND provider_seq = $3
			AND (calls > 0 OR in_doubt > 0 OR lost_since > 0 OR acknowledged OR epoch <> $4) ORDER BY operation_seq LIMIT $5`, last.Seq, gateway.LastOperation, providerSeq, gateway.Epoch, walkPage)
	}, visit)
}

// Ending selects among the operations that have ended.
type Ending string

// The endings.
const (
	// AnyEnding is all that the provider may know of.
	AnyEnding Ending = "(calls > 0 OR status = 'SUCCEEDED')"
	// Expired is the charges that ran out.
	Expired Ending = "status = 'EXPIRED'"
	// Unnamed is the withdrawals that succeeded and have no movement yet.
	Unnamed Ending = "status = 'SUCCEEDED' AND end_to_end_id = ''"
)

// WalkEndedOperations visits the operations that ended from one time until before another. It finds
// them by their events, which are in order of time.
func (s *Store) WalkEndedOperations(ctx context.Context, providerSeq int64, from, to core.Time, which Ending, visit func([]core.Operation) error) error {
	gateway, err := s.Gateway(ctx)
	if err != nil {
		return err
	}
	end, err := s.firstAt(ctx, eventTime, to, gateway.LastEvent+1)
	if err != nil {
		return err
	}
	first, err := s.firstAt(ctx, eventTime, from, end)
	for ; err == nil && first < end; first += walkPage {
		var ended []core.Operation
		reported := s.dialect.within("seq", "SELECT operation_seq FROM events WHERE seq >= $1 AND seq < $2 AND case_seq = 0")
		ended, err = s.operations.where(ctx, s.reads, "WHERE "+reported+" AND provider_seq = $3 AND status <> 'PENDING' AND "+string(which),
			first, min(first+walkPage, end), providerSeq)
		if err == nil && len(ended) > 0 {
			err = visit(ended)
		}
	}
	return err
}

// WalkOpenCases visits the open cases, oldest first.
func (s *Store) WalkOpenCases(ctx context.Context, providerSeq int64, visit func([]payment.Case) error) error {
	var after int64
	return walk(func(*payment.Case) (page []payment.Case, err error) {
		page, after, err = s.casesWhere(ctx, "WHERE resolved_at = 0 AND seq > $1 AND provider_seq = $2 ORDER BY seq LIMIT $3", after, providerSeq, walkPage)
		return page, err
	}, visit)
}

// MovementNumbers gives the number of each movement that has one of these ids.
func (s *Store) MovementNumbers(ctx context.Context, ids []string) (map[core.MovementID]int64, error) {
	numbers := make(map[core.MovementID]int64, len(ids))
	if len(ids) == 0 {
		return numbers, nil
	}
	var id core.MovementID
	var seq int64
	r := read{targets: []any{&id.EndToEndID, &id.Direction, &seq}, keep: func() { numbers[id] = seq }}
	return numbers, r.collect(s.reads.QueryContext(ctx,
		"SELECT end_to_end_id, direction, seq FROM movements WHERE "+s.dialect.among("end_to_end_id", 1, ""), s.dialect.list(ids)))
}

// NetBefore is what came in, less what went out, before a time.
func (s *Store) NetBefore(ctx context.Context, providerSeq int64, at core.Time) (net pix.Amount, err error) {
	// Whole days come from their totals, so only the last day's movements are read.
	err = s.reads.QueryRowContext(ctx, `SELECT CAST(
		(SELECT COALESCE(SUM(total_in - total_out), 0) FROM days WHERE number < $2 AND provider_seq = $1) +
		(SELECT COALESCE(SUM(CASE WHEN direction = 'in' THEN amount ELSE -amount END), 0) FROM movements WHERE moved_at >= $3 AND moved_at < $4 AND provider_seq = $1)
		AS BIGINT)`, providerSeq, at.Day(), core.StartOfDay(at.Day()), at).Scan(&net)
	return net, err
}

// DayTotals gives the totals of the days on which money moved, from one day's number to another's.
func (s *Store) DayTotals(ctx context.Context, providerSeq, first, last int64) ([]core.Day, error) {
	return days.where(ctx, s.reads, "WHERE number BETWEEN $2 AND $3 AND provider_seq = $1 ORDER BY number", providerSeq, first, last)
}

package store

import (
	"context"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
)

// OldestPending gives the number and creation time of the first pending operation of a kind, in a
// batch or not, from one number until before another; or zeros.
// It passes over other pending operations, and no others.
func (s *Store) OldestPending(ctx context.Context, kind payment.Kind, inBatch bool, from, before int64) (seq int64, created core.Time, err error) {
	query := "SELECT seq, created_at FROM " + s.byProgress.name + " WHERE " + isPending +
		" AND operation_seq >= $1 AND operation_seq < $4 AND kind = $2 AND (batch <> '') = $3 ORDER BY status, operation_seq LIMIT 1"
	r := read{targets: []any{&seq, &created}, keep: func() {}}
	err = r.collect(s.reads.QueryContext(ctx, query, from, string(kind), inBatch, before))
	return seq, created, err
}

// CountOpenCases counts the open cases of each type.
func (s *Store) CountOpenCases(ctx context.Context) (map[payment.CaseType]int64, error) {
	counts := map[payment.CaseType]int64{}
	var kind payment.CaseType
	var count int64
	r := read{targets: []any{&kind, &count}, keep: func() { counts[kind] = count }}
	return counts, r.collect(s.reads.QueryContext(ctx, "SELECT type, COUNT(*) FROM cases WHERE resolved_at = 0 GROUP BY type"))
}

// CountAwaitingApproval counts the payouts at the stage approval.
func (s *Store) CountAwaitingApproval(ctx context.Context) (count int64, err error) {
	err = s.reads.QueryRowContext(ctx, "SELECT COUNT(*) FROM progress WHERE awaits <> ''").Scan(&count)
	return count, err
}

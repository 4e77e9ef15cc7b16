package store

import (
	"context"
	"database/sql"

	"github.com/pixonce/pixonce/internal/core"
)

// Watermark is how far a provider account has been reconciled.
type Watermark struct {
	// Since is when our books of the account begin, and Through is where the next run takes up.
	Since, Through core.Time
	// DeepAt is the last run that looked far back, and ScheduledAt the last one on the schedule.
	DeepAt, ScheduledAt core.Time
}

// Watermark gives an account's watermark. If it has none yet, its books begin at since, or with its
// first operation if that is earlier.
func (s *Store) Watermark(ctx context.Context, providerSeq int64, since core.Time) (Watermark, error) {
	mark, stored, err := s.PeekWatermark(ctx, providerSeq, since)
	if err != nil || stored {
		return mark, err
	}
	if _, err := s.change(ctx, `INSERT INTO watermarks (provider_seq, since, through, deep_at, scheduled_at) VALUES ($1, $2, $2, 0, 0)
		ON CONFLICT (provider_seq) DO NOTHING`, providerSeq, mark.Since); err != nil {
		return mark, err
	}
	mark, _, err = s.PeekWatermark(ctx, providerSeq, since) // another node's may have come first
	return mark, err
}

// PeekWatermark gives what Watermark would, and whether that is stored already. It writes nothing.
func (s *Store) PeekWatermark(ctx context.Context, providerSeq int64, since core.Time) (mark Watermark, stored bool, err error) {
	r := read{targets: []any{&mark.Since, &mark.Through, &mark.DeepAt, &mark.ScheduledAt}, keep: func() { stored = true }}
	err = r.collect(s.reads.QueryContext(ctx, "SELECT since, through, deep_at, scheduled_at FROM watermarks WHERE provider_seq = $1", providerSeq))
	if err != nil || stored {
		return mark, stored, err
	}
	// An account that is added later has its operations, if any, among the newest.
	first, err := s.operations.one(ctx, s.reads, "WHERE seq > (SELECT last_operation FROM gateway) - $2 AND provider_seq = $1 ORDER BY seq LIMIT 1", providerSeq, 64*run)
	if first != nil {
		since = min(since, first.CreatedAt)
	}
	return Watermark{Since: since, Through: since}, false, err
}

// RaiseWatermark moves each of an account's times forward, and none back. Since never changes.
func (s *Store) RaiseWatermark(ctx context.Context, providerSeq int64, to Watermark) error {
	_, err := s.change(ctx, `UPDATE watermarks SET
		through = CASE WHEN through < $2 THEN $2 ELSE through END,
		deep_at = CASE WHEN deep_at < $3 THEN $3 ELSE deep_at END,
		scheduled_at = CASE WHEN scheduled_at < $4 THEN $4 ELSE scheduled_at END
		WHERE provider_seq = $1`, providerSeq, to.Through, to.DeepAt, to.ScheduledAt)
	return err
}

// Reconciliation is a stored report, as JSON.
type Reconciliation struct {
	Seq    int64
	Report string
}

// AddReconciliation stores a report and gives its number. It drops those whose time is up.
func (s *Store) AddReconciliation(ctx context.Context, report string, now, keepUntil core.Time) (seq int64, err error) {
	err = s.dialect.write(ctx, func(tx *sql.Tx) error {
		if err := tx.QueryRowContext(ctx, "SELECT COALESCE(MAX(seq), 0) + 1 FROM reconciliations").Scan(&seq); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, "INSERT INTO reconciliations (seq, keep_until, report) VALUES ($1, $2, $3)", seq, keepUntil, report); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, "DELETE FROM reconciliations WHERE keep_until < $1", now)
		return err
	})
	return seq, err
}

// Reconciliations gives stored reports, newest first, from a number down.
func (s *Store) Reconciliations(ctx context.Context, from int64, limit int) (found []Reconciliation, err error) {
	var row Reconciliation
	r := read{targets: []any{&row.Seq, &row.Report}, keep: func() { found = append(found, row) }}
	err = r.collect(s.reads.QueryContext(ctx, "SELECT seq, report FROM reconciliations WHERE seq <= $1 ORDER BY seq DESC LIMIT $2", from, limit))
	return found, err
}

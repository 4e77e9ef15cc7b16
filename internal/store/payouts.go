package store

import (
	"context"
	"database/sql"
	"errors"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// Payout is a stored bulk payout: what users call a batch.
type Payout struct {
	Seq          int64
	Name, Digest string
	All          payment.Tally
	Chunks       int64
	CreatedBy    string
	CreatedAt    core.Time

	// Revision counts updates, so that of two made from one reading only the first is kept.
	Revision int64
	// Epoch is the gateway's when a person last confirmed the batch.
	Epoch int64
	// AskFirst has the provider asked about each row before it is sent, even after wary time.
	AskFirst bool
	// InRecovery marks a batch that was confirmed in recovery, or that a restore held.
	InRecovery bool
	// Fed counts the chunks whose operations exist, and Waiting says why the next one's do not.
	Fed     int64
	Waiting string
	// LastEvent is the last that the tallies include.
	LastEvent                             int64
	Succeeded, Failed, Cancelled, Refused payment.Tally
	FinishedAt                            core.Time
}

const (
	payoutTerms    = "seq, name, digest, row_count, total, chunks, created_by, created_at"
	payoutProgress = "revision, epoch, ask_first, in_recovery, fed, waiting, last_event, succeeded_count, succeeded_total, " +
		"failed_count, failed_total, cancelled_count, cancelled_total, refused_count, refused_total, finished_at"
)

func (p *Payout) terms() []any {
	return []any{&p.Seq, &p.Name, &p.Digest, &p.All.Count, (*int64)(&p.All.Total), &p.Chunks, &p.CreatedBy, (*int64)(&p.CreatedAt)}
}

func (p *Payout) progress() []any {
	fields := []any{&p.Revision, &p.Epoch, &p.AskFirst, &p.InRecovery, &p.Fed, &p.Waiting, &p.LastEvent}
	for _, tally := range []*payment.Tally{&p.Succeeded, &p.Failed, &p.Cancelled, &p.Refused} {
		fields = append(fields, &tally.Count, (*int64)(&tally.Total))
	}
	return append(fields, (*int64)(&p.FinishedAt))
}

func placeholders(n int) string {
	marks := make([]string, n)
	for i := range marks {
		marks[i] = "$" + strconv.Itoa(i+1)
	}
	return strings.Join(marks, ", ")
}

// ErrOvertaken means that another writer changed what was read. Nothing was written.
var ErrOvertaken = errors.New("another writer came first")

// InsertPayout stores a payout whole, with its line in the audit log. Its Seq must follow the last,
// which shows that no other was stored since the caller compared it with the rest.
func (s *Store) InsertPayout(ctx context.Context, p Payout, chunks [][]byte, fingerprint []byte, line AuditLine) error {
	return s.dialect.write(ctx, func(tx *sql.Tx) error {
		row := append(p.terms(), p.progress()...)
		err := touchedOne(tx.ExecContext(ctx,
			"INSERT INTO payouts ("+payoutTerms+", "+payoutProgress+") VALUES ("+placeholders(len(row))+") ON CONFLICT DO NOTHING", row...)) //nolint:gosec // constants
		if err != nil {
			return err
		}
		for number, content := range chunks {
			if _, err := tx.ExecContext(ctx, "INSERT INTO payout_chunks (payout_seq, number, content) VALUES ($1, $2, $3)", p.Seq, number, content); err != nil {
				return err
			}
		}
		if _, err := tx.ExecContext(ctx, "INSERT INTO payout_fingerprints (payout_seq, fingerprint) VALUES ($1, $2)", p.Seq, fingerprint); err != nil {
			return err
		}
		return appendAudit(ctx, tx, line)
	})
}

// UpdatePayout writes a payout's progress, and any lines for the audit log, unless the payout has
// changed since it was read.
func (s *Store) UpdatePayout(ctx context.Context, p *Payout, lines ...AuditLine) error {
	p.Revision++
	row := p.progress()
	update := "UPDATE payouts SET (" + payoutProgress + ") = (" + placeholders(len(row)) + ") WHERE revision + 1 = $1 AND name = $" + strconv.Itoa(len(row)+1) //nolint:gosec // constants
	return s.dialect.write(ctx, func(tx *sql.Tx) error {
		err := touchedOne(tx.ExecContext(ctx, update, append(row, p.Name)...))
		for i := 0; i < len(lines) && err == nil; i++ {
			err = appendAudit(ctx, tx, lines[i])
		}
		return err
	})
}

func touchedOne(result sql.Result, err error) error {
	if err != nil {
		return err
	}
	if rows, err := result.RowsAffected(); err != nil || rows == 1 {
		return err
	}
	return ErrOvertaken
}

// Payout gives the payout with a name, or nil.
func (s *Store) Payout(ctx context.Context, name string) (*Payout, error) {
	found, err := s.payoutsWhere(ctx, "WHERE name = $1", name)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

// Payouts gives payouts before a number, newest first. The oldest is number 1.
func (s *Store) Payouts(ctx context.Context, before int64, limit int) ([]Payout, error) {
	return s.payoutsWhere(ctx, "WHERE seq < $1 ORDER BY seq DESC LIMIT $2", before, limit)
}

// OpenPayouts gives those that have not finished, oldest first.
func (s *Store) OpenPayouts(ctx context.Context) ([]Payout, error) {
	return s.payoutsWhere(ctx, "WHERE finished_at = 0 ORDER BY seq")
}

func (s *Store) payoutsWhere(ctx context.Context, clause string, args ...any) (found []Payout, err error) {
	var p Payout
	r := read{targets: append(p.terms(), p.progress()...), keep: func() { found = append(found, p) }}
	err = r.collect(s.reads.QueryContext(ctx, "SELECT "+payoutTerms+", "+payoutProgress+" FROM payouts "+clause, args...))
	return found, err
}

// PayoutChunk gives one chunk of a payout's rows. The first is number 0.
func (s *Store) PayoutChunk(ctx context.Context, payoutSeq, number int64) (content []byte, err error) {
	err = s.reads.QueryRowContext(ctx, "SELECT content FROM payout_chunks WHERE payout_seq = $1 AND number = $2", payoutSeq, number).Scan(&content)
	return content, err
}

// PayoutFingerprints visits the payouts stored since a time, newest first, holding one at a time.
func (s *Store) PayoutFingerprints(ctx context.Context, since core.Time, visit func(p Payout, fingerprint []byte)) error {
	var p Payout
	var fingerprint []byte
	r := read{targets: append(p.terms(), &fingerprint), keep: func() { visit(p, fingerprint) }}
	return r.collect(s.reads.QueryContext(ctx, "SELECT "+payoutTerms+", (SELECT fingerprint FROM payout_fingerprints WHERE payout_seq = seq)"+
		" FROM payouts WHERE created_at >= $1 ORDER BY created_at DESC", int64(since)))
}

// PayoutEndings tallies, by status, a payout's operations that ended in the events after one number
// and up to another. Each operation ends in exactly one event.
func (s *Store) PayoutEndings(ctx context.Context, name string, after, through int64) (map[payment.Status]payment.Tally, error) {
	const query = `SELECT status, COUNT(*), CAST(SUM((SELECT amount FROM operations WHERE seq = e.operation_seq)) AS BIGINT) FROM events e
		WHERE seq > $2 AND seq <= $3 AND type IN ('withdrawal.succeeded', 'withdrawal.failed', 'withdrawal.cancelled')
			AND (SELECT batch FROM operations WHERE seq = e.operation_seq) = $1
		GROUP BY status`
	endings := map[payment.Status]payment.Tally{}
	var status payment.Status
	var tally payment.Tally
	r := read{targets: []any{&status, &tally.Count, &tally.Total}, keep: func() { endings[status] = tally }}
	return endings, r.collect(s.reads.QueryContext(ctx, query, name, after, through))
}

// OperationsUnder gives the operations that have one of some provider keys.
func (s *Store) OperationsUnder(ctx context.Context, keys []uuid.UUID) (map[uuid.UUID]*core.Operation, error) {
	rows, err := s.operations.where(ctx, s.reads, "WHERE "+s.dialect.among("provider_key", 1, uuid.Nil), s.dialect.list(keys))
	found := make(map[uuid.UUID]*core.Operation, len(rows))
	for i := range rows {
		found[rows[i].Key] = &rows[i]
	}
	return found, err
}

// AvailableIn gives what each of some accounts can spend. One never used is left out.
func (s *Store) AvailableIn(ctx context.Context, ids []string) (map[string]pix.Amount, error) {
	rows, err := accounts.where(ctx, s.reads, "WHERE "+s.dialect.among("id", 1, ""), s.dialect.list(ids))
	available := make(map[string]pix.Amount, len(rows))
	for i := range rows {
		available[rows[i].ID] = rows[i].Public().Available
	}
	return available, err
}

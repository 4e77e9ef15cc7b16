package store

import (
	"context"
	"database/sql"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
)

// OpenSession stores a console session, and drops those whose time is up.
func (s *Store) OpenSession(ctx context.Context, hash []byte, keyID string, now, expiresAt core.Time) error {
	return s.dialect.write(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, "DELETE FROM sessions WHERE expires_at <= $1", now); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, "INSERT INTO sessions (hash, key_id, expires_at) VALUES ($1, $2, $3)", hash, keyID, expiresAt)
		return err
	})
}

// SessionKey gives the id of the key that began a session, or "" if the session is unknown or over.
func (s *Store) SessionKey(ctx context.Context, hash []byte, now core.Time) (keyID string, err error) {
	r := read{targets: []any{&keyID}, keep: func() {}}
	err = r.collect(s.reads.QueryContext(ctx, "SELECT key_id FROM sessions WHERE hash = $1 AND expires_at > $2", hash, now))
	return keyID, err
}

// CloseSession ends a session on every node.
func (s *Store) CloseSession(ctx context.Context, hash []byte) error {
	_, err := s.change(ctx, "DELETE FROM sessions WHERE hash = $1", hash)
	return err
}

// OpenCasesUpTo counts the open cases, and stops at a limit.
func (s *Store) OpenCasesUpTo(ctx context.Context, limit int) (count int64, err error) {
	err = s.reads.QueryRowContext(ctx, "SELECT COUNT(*) FROM (SELECT 1 FROM cases WHERE resolved_at = 0 ORDER BY seq LIMIT $1) AS unresolved", limit).Scan(&count)
	return count, err
}

// LongestWaiting gives the oldest pending operations. Among the oldest few thousand, money going out
// comes before charges, whose wait is seldom anyone's trouble.
func (s *Store) LongestWaiting(ctx context.Context, limit int) ([]core.Operation, error) {
	const order = " ORDER BY kind = 'deposit', seq"
	oldest := "SELECT seq FROM (SELECT seq, kind FROM " + s.byProgress.name + " WHERE " + isPending + " ORDER BY operation_seq LIMIT $1) AS oldest" + order + " LIMIT $2"
	return s.operations.where(ctx, s.reads, "WHERE "+s.dialect.within("seq", oldest)+order, run, limit)
}

// Wallets gives the callers' wallets whose names come after one, in order of name.
func (s *Store) Wallets(ctx context.Context, after string, limit int) ([]core.Account, error) {
	return accounts.where(ctx, s.reads, "WHERE id > $1 AND id NOT LIKE '@%' ORDER BY id LIMIT $2", after, limit)
}

// Trail gives up to limit of an operation's events, back from its last. They are oldest first.
func (s *Store) Trail(ctx context.Context, lastEvent int64, limit int) ([]core.Event, error) {
	const chain = `WITH RECURSIVE chain (seq, n) AS (
			SELECT CAST($1 AS BIGINT), 1
			UNION ALL
			SELECT (SELECT previous FROM events WHERE events.seq = chain.seq), n + 1 FROM chain WHERE n < $2 AND seq > 0)
		SELECT seq FROM chain`
	return events.where(ctx, s.reads, "WHERE "+s.dialect.within("seq", chain)+" ORDER BY seq", lastEvent, limit)
}

// CasesOfOperation gives an operation's cases, newest first.
func (s *Store) CasesOfOperation(ctx context.Context, seq int64, limit int) ([]payment.Case, error) {
	found, _, err := s.casesWhere(ctx, "WHERE operation_seq > 0 AND operation_seq = $1 ORDER BY seq + 0 DESC LIMIT $2", seq, limit)
	return found, err
}

// CasesOfMovement gives a movement's cases, newest first.
func (s *Store) CasesOfMovement(ctx context.Context, seq int64, limit int) ([]payment.Case, error) {
	found, _, err := s.casesWhere(ctx, "WHERE movement_seq > 0 AND movement_seq = $1 ORDER BY seq + 0 DESC LIMIT $2", seq, limit)
	return found, err
}

// Strays gives the movements under a provider key that have no operation.
func (s *Store) Strays(ctx context.Context, key uuid.UUID, limit int) ([]core.Movement, error) {
	return movements.where(ctx, s.reads, "WHERE operation_seq = 0 AND provider_key = $1 LIMIT $2", s.dialect.uuid(key), limit)
}

// MovementsWith gives, newest first, the Pix that a tax id paid in and the stray payouts to a Pix key.
func (s *Store) MovementsWith(ctx context.Context, party string, limit int) (found []core.Movement, err error) {
	gateway, err := s.Gateway(ctx)
	if err != nil {
		return nil, err
	}
	matches := "SELECT seq FROM movements WHERE " + s.dialect.among(runOf, 1, int64(0)) +
		" AND counterparty <> '' AND (direction = 'in' OR operation_seq = 0) AND counterparty = $2 ORDER BY seq + 0 DESC LIMIT $3"
	// The runs taken at once double, so that a frequent payer is found in the newest few.
	for next, width := gateway.LastMovement/run, 1; next >= 0 && len(found) < limit; width *= 2 {
		var runs []int64
		for ; next >= 0 && len(runs) < width; next-- {
			runs = append(runs, next)
		}
		rows, err := movements.where(ctx, s.reads, "WHERE "+s.dialect.within("seq", matches)+" ORDER BY seq + 0 DESC", s.dialect.list(runs), party, limit-len(found))
		if err != nil {
			return nil, err
		}
		found = append(found, rows...)
	}
	return found, nil
}

package store

import (
	"context"
	"database/sql"

	"github.com/pixonce/pixonce/internal/core"
)

// APIKey is a stored key. RevokedAt is zero while it is valid.
type APIKey struct {
	ID                   string
	Hash                 []byte
	Name, Role           string
	CreatedAt, RevokedAt core.Time
}

// AuditLine is one line of the audit log.
type AuditLine struct {
	Seq                          int64
	At                           core.Time
	Who, Action, Subject, Detail string
}

// InsertAPIKey stores a key together with its line in the audit log.
func (s *Store) InsertAPIKey(ctx context.Context, key APIKey, line AuditLine) error {
	return s.dialect.write(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, "INSERT INTO api_keys (id, hash, name, role, created_at, revoked_at) VALUES ($1, $2, $3, $4, $5, 0)",
			key.ID, key.Hash, key.Name, key.Role, int64(key.CreatedAt)); err != nil {
			return err
		}
		return appendAudit(ctx, tx, line)
	})
}

// RevokeAPIKey revokes a key at the time of its line in the audit log. It does nothing the second time.
func (s *Store) RevokeAPIKey(ctx context.Context, id string, line AuditLine) error {
	return s.dialect.write(ctx, func(tx *sql.Tx) error {
		result, err := tx.ExecContext(ctx, "UPDATE api_keys SET revoked_at = $1 WHERE id = $2 AND revoked_at = 0", int64(line.At), id)
		if err != nil {
			return err
		}
		if changed, err := result.RowsAffected(); err != nil || changed == 0 {
			return err
		}
		return appendAudit(ctx, tx, line)
	})
}

// APIKey gives the key with an id, or nil.
func (s *Store) APIKey(ctx context.Context, id string) (*APIKey, error) {
	found, err := s.apiKeysWhere(ctx, "WHERE id = $1", id)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

// APIKeys gives every key, oldest first.
func (s *Store) APIKeys(ctx context.Context) ([]APIKey, error) {
	return s.apiKeysWhere(ctx, "ORDER BY created_at, id")
}

func (s *Store) apiKeysWhere(ctx context.Context, clause string, args ...any) (found []APIKey, err error) {
	var k APIKey
	r := read{targets: []any{&k.ID, &k.Hash, &k.Name, &k.Role, &k.CreatedAt, &k.RevokedAt}, keep: func() { found = append(found, k) }}
	err = r.collect(s.reads.QueryContext(ctx, "SELECT id, hash, name, role, created_at, revoked_at FROM api_keys "+clause, args...))
	return found, err
}

// AppendAudit adds a line to the audit log, and numbers it.
func (s *Store) AppendAudit(ctx context.Context, line AuditLine) error {
	return s.dialect.write(ctx, func(tx *sql.Tx) error { return appendAudit(ctx, tx, line) })
}

// AppendAuditOnce adds a line unless the log has one with its action and subject.
func (s *Store) AppendAuditOnce(ctx context.Context, line AuditLine) error {
	return s.dialect.write(ctx, func(tx *sql.Tx) error {
		var logged bool
		err := tx.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM audit_log WHERE subject = $1 AND action = $2)", line.Subject, line.Action).Scan(&logged)
		if err != nil || logged {
			return err
		}
		return appendAudit(ctx, tx, line)
	})
}

func appendAudit(ctx context.Context, tx *sql.Tx, line AuditLine) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO audit_log (seq, at, who, action, subject, detail)
		VALUES ((SELECT COALESCE(MAX(seq), 0) + 1 FROM audit_log), $1, $2, $3, $4, $5)`,
		int64(line.At), line.Who, line.Action, line.Subject, line.Detail)
	return err
}

// AuditLines gives lines before a number, newest first. The oldest is number 1.
func (s *Store) AuditLines(ctx context.Context, before int64, limit int) (found []AuditLine, err error) {
	var l AuditLine
	r := read{targets: []any{&l.Seq, &l.At, &l.Who, &l.Action, &l.Subject, &l.Detail}, keep: func() { found = append(found, l) }}
	err = r.collect(s.reads.QueryContext(ctx,
		"SELECT seq, at, who, action, subject, detail FROM audit_log WHERE seq < $1 ORDER BY seq DESC LIMIT $2", before, limit))
	return found, err
}

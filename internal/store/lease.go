package store

import (
	"context"
	"time"

	"github.com/pixonce/pixonce/internal/core"
)

// TakeLease takes or renews a lease for a term, and reports false if another holder has it.
func (s *Store) TakeLease(ctx context.Context, name, holder string, now core.Time, term time.Duration) (taken bool, err error) {
	// One that ends too far ahead was dated by a wrong clock, and must not stop the work until then.
	const heldByOther = "leases.holder <> $2 AND leases.expires_at BETWEEN $3 AND $4"
	args := []any{name, holder, now, now.Add(10 * term)}

	// Asking first keeps the nodes that wait from taking the writer lock.
	var others int
	if err := s.reads.QueryRowContext(ctx, "SELECT COUNT(*) FROM leases WHERE name = $1 AND "+heldByOther, args...).Scan(&others); err != nil || others > 0 {
		return false, err
	}
	changed, err := s.change(ctx, `INSERT INTO leases (name, holder, expires_at) VALUES ($1, $2, $5)
		ON CONFLICT (name) DO UPDATE SET holder = $2, expires_at = $5 WHERE NOT (`+heldByOther+")", append(args, now.Add(term))...)
	return changed > 0, err
}

// DropLease gives a lease up, if the holder still has it.
func (s *Store) DropLease(ctx context.Context, name, holder string) error {
	_, err := s.change(ctx, "DELETE FROM leases WHERE name = $1 AND holder = $2", name, holder)
	return err
}

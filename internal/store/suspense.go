package store

import (
	"context"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// Suspense gives the net amount in suspense, or nil if nothing is there. It is zero where money in and money out
// that have nothing to do with each other cancel out.
func (s *Store) Suspense(ctx context.Context) (*pix.Amount, error) {
	account, err := s.Account(ctx, payment.Suspense)
	if err != nil {
		return nil, err
	}
	balance := account.Public()
	net := balance.Available + balance.Held
	if net != 0 {
		return &net, nil
	}
	// Whatever cancels out includes some money out, and that has an index.
	const leftInSuspense = `SELECT COUNT(*) FROM (SELECT 1 FROM movements AS m
		WHERE m.direction = 'out' AND m.account = '@suspense' AND (m.original = '' OR m.parked)
		AND m.amount <> (SELECT COALESCE(SUM(r.amount), 0) FROM movements AS r
			WHERE r.original <> '' AND r.original = m.end_to_end_id AND r.direction = 'in' AND NOT r.parked)
		LIMIT 1) AS found`
	var found int
	if err := s.reads.QueryRowContext(ctx, leftInSuspense).Scan(&found); err != nil || found == 0 {
		return nil, err
	}
	return &net, nil
}

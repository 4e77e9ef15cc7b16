package store

import (
	"context"

	"github.com/pixonce/pixonce/internal/core"
)

// maxSuspects bounds what a resume loads under the writer lock. Payouts come first, so one that is
// unexplained is never left out.
const maxSuspects = 5000

// suspectLoads answers Needs.Suspects. Its condition on movements is core.Movement.Unplaced. Each limit is a
// sum so that SQLite does not plan the query again for each value.
func suspectLoads(since core.Time, rows *core.Rows) []read {
	const unplaced = `WHERE direction = 'out' AND account = '@suspense' AND moved_at >= $1
		AND (original = '' OR parked OR placement = 'paid_after_failed') ORDER BY original <> '', moved_at LIMIT $2 + 0`
	const parked = `WHERE seq > (SELECT movements_kept FROM gateway) AND parked AND direction = 'out' AND moved_at < $1
		ORDER BY seq LIMIT $2 + 0`
	return []read{
		movements.load(&rows.Movements, movements.selection+parked, int64(since), int64(maxSuspects)),
		movements.load(&rows.Movements, movements.selection+unplaced, int64(since), int64(maxSuspects)),
		accounts.load(&rows.Accounts, accounts.selection+"WHERE sunk_epoch > 0 ORDER BY sunk_epoch DESC LIMIT $1 + 0", int64(maxSuspects)),
	}
}

// WalkOpenPayouts visits the ids of the pending withdrawals and refunds, oldest first.
func (s *Store) WalkOpenPayouts(ctx context.Context, visit func([]core.Identity) error) error {
	gateway, err := s.Gateway(ctx) // so that the walk ends however fast new ones come
	if err != nil {
		return err
	}
	return walk(func(last *core.Operation) ([]core.Operation, error) {
		return s.byProgress.where(ctx, s.reads, "WHERE "+isPending+` AND operation_seq > $1 AND operation_seq <= $2 AND kind <> 'deposit'
			ORDER BY operation_seq LIMIT $3`, last.Seq, gateway.LastOperation, walkPage)
	}, func(page []core.Operation) error {
		return visit(mapped(page, func(op core.Operation) core.Identity { return op.Identity }))
	})
}

// LastEventBefore gives the time of the last event before a time, or zero.
func (s *Store) LastEventBefore(ctx context.Context, at core.Time) (last core.Time, err error) {
	gateway, err := s.Gateway(ctx)
	if err != nil {
		return 0, err
	}
	next, err := s.firstAt(ctx, eventTime, at, gateway.LastEvent+1)
	if err != nil || next == 1 {
		return 0, err
	}
	err = s.reads.QueryRowContext(ctx, eventTime, next-1).Scan(&last)
	return last, err
}

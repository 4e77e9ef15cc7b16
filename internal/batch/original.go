package batch

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
)

// A file's id column may be read today and have gone unread in an earlier run, or the reverse. Its rows then
// have two possible ids. After a restore has wiped that run out, only the id that it used keeps a row from
// being paid again, so the row goes back to that id.

const lookupsAtOnce = 8

var errIDsUnknown = payment.Errorf(payment.Unavailable,
	"an earlier run may have paid these rows under other ids, and the provider gave no clear answer about them; "+
		"repeat the request, or give that run's result file")

// takeOriginalIDs gives back its original id to each row that an earlier run is known to have used it for.
func (u *upload) takeOriginalIDs(used map[string]bool) {
	for i := range u.Rows {
		if original := u.originalIDs[u.Rows[i].Line]; used[original] {
			u.Rows[i].ExternalID = original
			delete(used, original) // a column that is now ignored may repeat an id
		}
	}
}

// askAboutOriginalIDs does, with the providers' records, what a result file would do.
func (s *Service) askAboutOriginalIDs(ctx context.Context, u *upload, r *review) error {
	if len(u.originalIDs) == 0 || r.stored != nil || !r.AfterRestore || r.neverGiven || r.Result != nil {
		return nil
	}
	if landedAt := s.engine.Rules().LandedAt(&r.gateway); now() < landedAt {
		return payment.Errorf(payment.Unavailable,
			"a request from before the recovery may still reach the provider; repeat this one after %s", landedAt.UTC().Format("15:04:05 UTC"))
	}
	var originals []payment.BatchRow
	for _, row := range u.Rows {
		if row.ExternalID = u.originalIDs[row.Line]; row.ExternalID != "" {
			originals = append(originals, row)
		}
	}
	used := map[string]bool{}
	for rows := range slices.Chunk(originals, chunkRows) {
		items, err := s.items(ctx, u.name, rows)
		if err != nil {
			return err
		}
		known := make([]bool, len(items))
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(lookupsAtOnce)
		for i := range items {
			group.Go(func() (err error) {
				known[i], err = s.hasBeenUsed(ctx, &items[i], r)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for i, it := range items {
			used[it.ExternalID] = known[i]
		}
	}
	u.takeOriginalIDs(used)
	return nil
}

// hasBeenUsed reports whether the row's id has been cancelled, or any account has a record of it.
func (s *Service) hasBeenUsed(ctx context.Context, it *item, r *review) (bool, error) {
	if it.create == nil || it.taken(r.Name) {
		return false, nil
	} else if it.existing != nil {
		return true, nil
	}
	order := provider.Order{Kind: payment.Withdrawal, Key: it.create.Key, Since: r.gateway.RewoundTo.UTC()}
	for _, account := range s.engine.Rules().Providers {
		switch s.engine.Lookup(ctx, account.Name, order).Outcome {
		case provider.Found:
			return true, nil
		case provider.NoSuchKey:
		default:
			return false, errIDsUnknown
		}
	}
	return false, nil
}

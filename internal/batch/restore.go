package batch

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
)

const lookupsAtOnce = 8

var (
	errNoAnswer   = errors.New("after a restore the provider is asked about each row first, and it gave no clear answer")
	errInProgress = errors.New("the provider is still working on this row from before the restore")
)

// askFirst gives the commands for rows that a restore may have wiped out: each create, with what
// the provider knows of its key.
//
// Recovery alone would not do, since it may end before the batch is given, or before its last row is
// fed. A row that was paid could then fail against a balance that is behind, and be paid again by
// whoever reads the result.
func (s *Service) askFirst(ctx context.Context, gateway core.Gateway, items []item) ([]core.Command, error) {
	rows := make([][]core.Command, len(items))
	lookups, ctx := errgroup.WithContext(ctx)
	lookups.SetLimit(lookupsAtOnce)
	for i, it := range items {
		lookups.Go(func() (err error) {
			if it.existing != nil {
				rows[i] = []core.Command{it.create}
			} else if rows[i], err = s.ask(ctx, gateway, it.create); err != nil {
				return atLine(it.Line, err)
			}
			return nil
		})
	}
	err := lookups.Wait()
	return slices.Concat(rows...), err
}

func (s *Service) ask(ctx context.Context, gateway core.Gateway, create *core.Create) ([]core.Command, error) {
	if ctx.Err() != nil {
		return nil, errNoAnswer
	}
	name := s.engine.Rules().Providers[0].Name
	op := core.Operation{Identity: create.Identity, Terms: core.Terms{Content: create.Content}, CreatedAt: gateway.RewoundTo}
	seen := s.engine.Lookup(ctx, name, op.Order())
	observe := &core.Observe{Provider: name, Source: payment.FromLookup, Observations: []provider.Observation{seen}}
	switch {
	case seen.Outcome == provider.NoSuchKey:
		return []core.Command{create}, nil
	case seen.Outcome != provider.Found || seen.Record == nil:
		return nil, errNoAnswer
	case create.Wallet != "" && seen.Record.State == provider.InProgress:
		return nil, errInProgress
	case create.Wallet != "" && seen.Record.State == provider.Paid:
		// Money that is booked before its operation is adopted with no check of funds.
		booked := *observe
		return []core.Command{&booked, create, observe}, nil
	}
	return []core.Command{create, observe}, nil
}

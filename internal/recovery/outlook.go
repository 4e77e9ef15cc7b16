package recovery

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

const sampleSize = 10

// outlook rehearses a resume, and then the next send of each open payout, a page at a time.
func (s *Service) outlook(ctx context.Context, gateway *core.Gateway, nothingLost bool, checks []payment.ProviderCheck) (payment.Backlog, error) {
	backlog := payment.Backlog{
		Paused: gateway.Paused, Recovering: gateway.Recovering, Epoch: gateway.Epoch,
		Sample: []payment.Operation{}, Checks: append([]payment.ProviderCheck{}, checks...), Objections: []payment.Objection{},
	}
	if gateway.Recovering {
		backlog.RewoundTo, backlog.RecoveryCause, backlog.NothingLost = gateway.RewoundTo.UTC(), gateway.Cause, nothingLost
	}
	overdrawnIn := map[string]pix.Amount{}
	err := s.engine.Store().WalkOpenPayouts(ctx, func(page []core.Identity) error {
		outlook := &core.Outlook{Operations: page, NothingLost: backlog.NothingLost, Checks: checks, Earlier: overdrawnIn}
		done, err := s.engine.Rehearse(ctx, outlook)
		if err != nil {
			return err
		}
		maps.Copy(overdrawnIn, outlook.OverdrawnIn)
		addPage(&backlog, outlook)
		return errors.Join(done.Refusals...)
	})
	slices.Reverse(backlog.Sample)
	return backlog, engine.Unanswered(err)
}

func addPage(backlog *payment.Backlog, page *core.Outlook) {
	for _, op := range page.Leaving {
		backlog.Count++
		backlog.Total += op.Amount
		backlog.Sample = append(backlog.Sample, op.Public())
	}
	backlog.Sample = backlog.Sample[max(len(backlog.Sample)-sampleSize, 0):]
	addTo(&backlog.Unsure, page.Unsure)
	addTo(&backlog.Unconfirmed, page.Unconfirmed)
	addTo(&backlog.Overdrawn, page.Overdrawn)
	addTo(&backlog.InReview, page.InReview)
}

func addTo(sum *payment.Tally, part payment.Tally) {
	sum.Count += part.Count
	sum.Total += part.Total
}

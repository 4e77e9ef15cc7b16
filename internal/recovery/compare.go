package recovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/reconcile"
	"github.com/pixonce/pixonce/payment"
)

// comparison is what the providers showed in one recovery.
type comparison struct {
	epoch int64
	// began is by the database's clock, and ended by this node's.
	began  core.Time
	ended  time.Time
	checks []payment.ProviderCheck
}

func (c *comparison) standsFor(gateway *core.Gateway, after core.Time) bool {
	return c.epoch == gateway.Epoch && c.began >= after && time.Since(c.ended) < checkLasts
}

// waitUntil waits for a time by the database's clock, and gives the time then.
func (s *Service) waitUntil(ctx context.Context, until core.Time) (core.Time, error) {
	for {
		done, err := s.engine.Rehearse(ctx, core.Heartbeat{})
		if err != nil {
			return 0, err
		}
		if done.Now >= until {
			return done.Now, nil
		}
		select {
		case <-ctx.Done():
			return 0, engine.Unanswered(ctx.Err())
		case <-time.After(min(until.Sub(done.Now), time.Second)):
		}
	}
}

// compare asks about each payout whose fate is not known. In recovery it then reconciles every account from
// the date of the rewind.
func (s *Service) compare(ctx context.Context, gateway *core.Gateway, nothingLost bool, progress func(reconcile.Progress)) (comparison, error) {
	rules := s.engine.Rules()
	if len(rules.Providers) == 0 || !gateway.Paused && !gateway.Recovering {
		return comparison{}, nil
	}
	if gateway.Recovering && !rules.Serves {
		// The config may have an account that was added in the time that was lost.
		if err := s.engine.Do(ctx, core.Bind{}); err != nil {
			return comparison{}, err
		}
	}
	began, err := s.waitUntil(ctx, rules.CompareAfter(gateway, nothingLost))
	if err != nil {
		return comparison{}, err
	}
	asked, unanswered, err := s.askAboutOpenPayouts(ctx)
	if err != nil || !gateway.Recovering {
		return comparison{}, err
	}

	checks, failures := make([]payment.ProviderCheck, len(rules.Providers)), make([]error, len(rules.Providers))
	var group sync.WaitGroup
	for i, policy := range rules.Providers {
		group.Go(func() {
			reconciler := reconcile.Reconciler{Engine: s.engine}
			checks[i], failures[i] = reconciler.CheckSince(ctx, policy.Name, gateway.RewoundTo, progress)
			checks[i].LookedUp += asked[policy.Name]
			if missing := unanswered[policy.Name]; missing > 0 {
				checks[i].Incomplete = cmp.Or(checks[i].Incomplete, fmt.Sprintf("lookups of open payouts got no answer (%d)", missing))
			}
		})
	}
	group.Wait()
	return comparison{gateway.Epoch, began, time.Now(), checks}, engine.Unanswered(errors.Join(failures...))
}

var errSilent = errors.New("the providers do not answer")

// askAboutOpenPayouts counts, by provider, the lookups that it made and those that got no answer. It stops
// after a page in which most got none.
func (s *Service) askAboutOpenPayouts(ctx context.Context) (asked, unanswered map[string]int, err error) {
	asked, unanswered = map[string]int{}, map[string]int{}
	err = s.engine.Store().WalkOpenPayouts(ctx, func(page []core.Identity) error {
		made, failed, err := s.engine.AskAbout(ctx, page)
		for name := range made {
			asked[name] += made[name]
			unanswered[name] += failed[name]
			if 2*failed[name] > made[name] {
				err = cmp.Or(err, errSilent)
			}
		}
		return err
	})
	if errors.Is(err, errSilent) {
		err = nil
	}
	return asked, unanswered, engine.Unanswered(err)
}

// Package recovery ends a pause or a recovery: it compares the books with each provider, says what would
// leave, and resumes.
//
// It holds no money rule. What leaves, and whether a resume is refused, are the core's answers to a rehearsal.
package recovery

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/reconcile"
	"github.com/pixonce/pixonce/payment"
)

// checkLasts is how long a comparison stands for the resume that follows it. It gives a person time to read.
const checkLasts = 2 * time.Minute

// Service is one node's way to resume.
type Service struct {
	engine *engine.Engine
	keys   *access.Keyring

	// mu lets one comparison run at a time, and guards last.
	mu   sync.Mutex
	last comparison
}

// New makes a Service.
func New(e *engine.Engine, keys *access.Keyring) *Service { return &Service{engine: e, keys: keys} }

// Backlog says whether the gateway is sending, and what a resume would let out, as far as the books know.
// It asks no provider, and so has no objections.
func (s *Service) Backlog(ctx context.Context, nothingLost bool) (payment.Backlog, error) {
	gateway, err := s.state(ctx)
	if err != nil {
		return payment.Backlog{}, err
	}
	return s.outlook(ctx, &gateway, nothingLost, nil)
}

// Check asks the providers, books what they show, and then gives the backlog with any objections to a resume.
// progress may be nil.
func (s *Service) Check(ctx context.Context, nothingLost bool, progress func(reconcile.Progress)) (payment.Backlog, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.check(ctx, nothingLost, progress)
}

func (s *Service) check(ctx context.Context, nothingLost bool, progress func(reconcile.Progress)) (payment.Backlog, error) {
	gateway, err := s.state(ctx)
	if err != nil {
		return payment.Backlog{}, err
	}
	if s.last, err = s.compare(ctx, &gateway, progress); err != nil {
		return payment.Backlog{}, err
	}
	backlog, err := s.outlook(ctx, &gateway, nothingLost, s.last.checks)
	if err != nil {
		return backlog, err
	}
	return backlog, s.object(ctx, &backlog)
}

// state gives the gateway's row, after any sign of a rewind has been acted on.
func (s *Service) state(ctx context.Context) (core.Gateway, error) {
	if err := s.engine.Do(ctx, core.Heartbeat{MaxAge: math.MaxInt64}); err != nil {
		return core.Gateway{}, err
	}
	gateway, err := s.engine.Store().Gateway(ctx)
	return gateway, engine.Unanswered(err)
}

// object fills in why a resume would be refused.
func (s *Service) object(ctx context.Context, backlog *payment.Backlog) error {
	resume := &core.Resume{Epoch: backlog.Epoch, NothingLost: backlog.NothingLost, Checks: backlog.Checks}
	if _, err := s.engine.Rehearse(ctx, resume); err != nil {
		return err
	}
	backlog.Objections = append(backlog.Objections, resume.Objections...)
	return nil
}

// Resume ends the pause or the recovery that an admin has reviewed. It gives the objections, if it refuses.
func (s *Service) Resume(ctx context.Context, reviewed payment.Backlog, by string) ([]payment.Objection, error) {
	reviewed.Objections = nil
	return s.resume(ctx, reviewed, "", by)
}

// Force is Resume in spite of the objections in reviewed. One that is new, or has grown, still refuses it.
func (s *Service) Force(ctx context.Context, reviewed payment.Backlog, reason, by string) ([]payment.Objection, error) {
	if err := core.CheckReason(reason); err != nil {
		return nil, err
	}
	return s.resume(ctx, reviewed, reason, by)
}

func (s *Service) resume(ctx context.Context, reviewed payment.Backlog, reason, by string) ([]payment.Objection, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	gateway, err := s.state(ctx)
	if err != nil {
		return nil, err
	}
	if !gateway.Paused && !gateway.Recovering {
		return nil, nil // a second click
	}
	if gateway.Recovering && gateway.Epoch == reviewed.Epoch && !s.last.standsFor(&gateway) {
		if s.last, err = s.compare(ctx, &gateway, nil); err != nil {
			return nil, err
		}
	}
	resume := &core.Resume{Epoch: reviewed.Epoch, NothingLost: reviewed.NothingLost, Checks: s.last.checks, Overridden: reviewed.Objections}
	s.last = comparison{} // whoever tries again has put something right, so it must be compared again
	refusals, err := s.engine.DoAll(ctx, []core.Command{resume})
	if err != nil {
		return nil, err
	} else if refusals[0] != nil {
		return resume.Objections, refusals[0]
	}
	if err := s.keys.Audit(ctx, by, "gateway.resume", "", auditDetail(&reviewed, gateway.Recovering, resume.Objections, reason)); err != nil {
		return nil, err
	}
	if gateway.Recovering {
		s.hurry(ctx)
	}
	return nil, nil
}

func auditDetail(reviewed *payment.Backlog, recovering bool, overridden []payment.Objection, reason string) string {
	detail := fmt.Sprintf("%d payments, %s", reviewed.Count, reviewed.Total)
	if recovering && reviewed.NothingLost {
		detail += "; nothing lost"
	}
	if reason != "" {
		reasons := make([]string, len(overridden))
		for i, objection := range overridden {
			reasons[i] = string(objection.Reason)
		}
		detail += fmt.Sprintf("; forced (%s): %s", strings.Join(slices.Compact(reasons), ", "), reason)
	}
	return detail
}

// hurry brings each open payout's next lookup forward. If it fails, they go on at their own time.
func (s *Service) hurry(ctx context.Context) {
	_ = s.engine.Store().WalkOpenPayouts(ctx, func(page []core.Identity) error {
		asks := make([]core.Command, len(page))
		for i, id := range page {
			asks[i] = &core.Ask{Identity: id}
		}
		_, err := s.engine.DoAll(ctx, asks)
		return err
	})
}

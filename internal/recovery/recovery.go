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

// WaitBeforeCheck gives about how long Check would wait before it began.
func (s *Service) WaitBeforeCheck(ctx context.Context, nothingLost bool) (time.Duration, error) {
	gateway, err := s.state(ctx)
	if err != nil {
		return 0, err
	}
	return max(s.engine.Rules().CompareAfter(&gateway, nothingLost).Sub(core.TimeOf(time.Now())), 0), nil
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
	if s.last, err = s.compare(ctx, &gateway, nothingLost, progress); err != nil {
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
	resume := &core.Resume{Epoch: backlog.Epoch, NothingLost: backlog.NothingLost, Checks: backlog.Checks, ComparedAt: s.last.began}
	if _, err := s.engine.Rehearse(ctx, resume); err != nil {
		return err
	}
	backlog.Objections = append(backlog.Objections, resume.Objections...)
	return nil
}

// Resumed is how a resume went.
type Resumed struct {
	// Objections are why it was refused, if it was.
	Objections []payment.Objection
	// Released is what it let out. That may be more than was reviewed, since requests go on coming.
	Released payment.Tally
}

// Resume ends the pause or the recovery that an admin has reviewed.
func (s *Service) Resume(ctx context.Context, reviewed payment.Backlog, by string) (Resumed, error) {
	reviewed.Objections = nil
	return s.resume(ctx, reviewed, "", by)
}

// Force is Resume in spite of the objections in reviewed. One that is new, or has grown, still refuses it.
func (s *Service) Force(ctx context.Context, reviewed payment.Backlog, reason, by string) (Resumed, error) {
	if err := core.CheckReason(reason); err != nil {
		return Resumed{}, err
	}
	return s.resume(ctx, reviewed, reason, by)
}

func (s *Service) resume(ctx context.Context, reviewed payment.Backlog, reason, by string) (Resumed, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	gateway, err := s.state(ctx)
	if err != nil {
		return Resumed{}, err
	}
	if !gateway.Paused && !gateway.Recovering {
		return Resumed{}, nil // a second click
	}
	compared := s.last
	s.last = comparison{} // whoever tries again has put something right, so it must be compared again
	stands := compared.standsFor(&gateway, s.engine.Rules().CompareAfter(&gateway, reviewed.NothingLost))
	if gateway.Recovering && gateway.Epoch == reviewed.Epoch && !stands {
		if compared, err = s.compare(ctx, &gateway, reviewed.NothingLost, nil); err != nil {
			return Resumed{}, err
		}
	}
	leaving, err := s.outlook(ctx, &gateway, reviewed.NothingLost, compared.checks)
	if err != nil {
		return Resumed{}, err
	}

	resume := &core.Resume{Epoch: reviewed.Epoch, NothingLost: reviewed.NothingLost,
		Checks: compared.checks, ComparedAt: compared.began, Overridden: reviewed.Objections}
	refusals, err := s.engine.DoAll(ctx, []core.Command{resume})
	if err != nil {
		return Resumed{}, err
	} else if refusals[0] != nil {
		return Resumed{Objections: resume.Objections}, refusals[0]
	}
	resumed := Resumed{Released: payment.Tally{Count: int64(leaving.Count), Total: leaving.Total}}
	if err := s.keys.Audit(ctx, by, "gateway.resume", "", auditDetail(&leaving, resume.Objections, reason)); err != nil {
		return resumed, err
	}
	if gateway.Recovering {
		s.lookUpOpenPayoutsNow(ctx)
	}
	return resumed, nil
}

func auditDetail(released *payment.Backlog, overridden []payment.Objection, reason string) string {
	detail := fmt.Sprintf("%d payments, %s", released.Count, released.Total)
	if released.NothingLost {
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

// lookUpOpenPayoutsNow brings each open payout's next lookup forward. If it fails, they go on at their own time.
func (s *Service) lookUpOpenPayoutsNow(ctx context.Context) {
	_ = s.engine.Store().WalkOpenPayouts(ctx, func(page []core.Identity) error {
		asks := make([]core.Command, len(page))
		for i, id := range page {
			asks[i] = &core.Ask{Identity: id}
		}
		_, err := s.engine.DoAll(ctx, asks)
		return err
	})
}

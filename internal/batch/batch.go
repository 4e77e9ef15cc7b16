// Package batch pays a file of withdrawals: it previews the file, stores it whole under a name, and
// then turns its rows into operations in the background.
//
// It holds no money rule. A row has one externalId for good, so the core pays it once however often
// the row is fed to it. What this package guards against is one debt paid under two ids.
package batch

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"time"

	"golang.org/x/time/rate"

	"github.com/pixonce/pixonce/internal/budget"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
)

// recent is how long a batch is compared with new ones. It is over a month, since last month's file is
// the usual mistake.
const recent = 35 * 24 * time.Hour

// Service is one node's handle on the batches.
type Service struct {
	engine *engine.Engine
	store  *store.Store
	log    *slog.Logger
	// memory is where a file that is being read takes its bytes from.
	memory *budget.Budget
	// reading is held while a file is in memory, since a large one takes hundreds of megabytes.
	reading chan struct{}
	wake    chan struct{}
	// rechecks paces the looks at what a batch waits for, since each may cost a lookup for every row of a chunk.
	rechecks *rate.Limiter
}

// New makes a Service. A stored batch is paid only while Run runs, on this node or another.
func New(e *engine.Engine, memory *budget.Budget, logger *slog.Logger) *Service {
	return &Service{
		engine: e, store: e.Store(), memory: memory, log: cmp.Or(logger, slog.Default()),
		reading: make(chan struct{}, 1), wake: make(chan struct{}, 1), rechecks: rate.NewLimiter(rate.Every(recheckEvery), 1),
	}
}

// Get gives a batch and its progress, which may be a moment behind its operations.
func (s *Service) Get(ctx context.Context, name string) (payment.Batch, error) {
	stored, err := s.stored(ctx, name)
	if err != nil {
		return payment.Batch{}, err
	}
	gateway, err := s.store.Gateway(ctx)
	return public(stored, gateway), engine.Unanswered(err)
}

func (s *Service) stored(ctx context.Context, name string) (stored *store.Payout, err error) {
	if core.CheckName("name", name) == nil {
		stored, err = s.store.Payout(ctx, name)
	}
	if stored == nil && err == nil {
		return nil, payment.Errorf(payment.NotFound, "no batch has this name")
	}
	return stored, engine.Unanswered(err)
}

// List lists batches, newest first.
func (s *Service) List(ctx context.Context, paging payment.Paging) (payment.Page[payment.Batch], error) {
	return engine.Paged(paging, func(before int64, limit int) (batches []payment.Batch, next int64, err error) {
		stored, err := s.store.Payouts(ctx, cmp.Or(before, math.MaxInt64), limit)
		if err != nil {
			return nil, 0, err
		}
		if len(stored) > 0 && stored[len(stored)-1].Seq > 1 {
			next = stored[len(stored)-1].Seq
		}
		batches, err = s.publish(ctx, stored)
		return batches, next, err
	})
}

// Open lists the batches that have not ended, oldest first.
func (s *Service) Open(ctx context.Context) ([]payment.Batch, error) {
	stored, err := s.store.OpenPayouts(ctx)
	if err != nil {
		return nil, engine.Unanswered(err)
	}
	return s.publish(ctx, stored)
}

func (s *Service) publish(ctx context.Context, stored []store.Payout) (batches []payment.Batch, err error) {
	gateway, err := s.store.Gateway(ctx)
	for i := range stored {
		batches = append(batches, public(&stored[i], gateway))
	}
	return batches, engine.Unanswered(err)
}

// held reports whether a rewind has come between the batch's confirmation and its end.
func held(p *store.Payout, gateway core.Gateway) bool {
	return p.FinishedAt == 0 && gateway.HoldsBatch(p.Epoch)
}

func pending(p *store.Payout) payment.Tally {
	left := p.All
	for _, ended := range []payment.Tally{p.Succeeded, p.Failed, p.Cancelled, p.Refused} {
		left.Count -= ended.Count
		left.Total -= ended.Total
	}
	return left
}

func public(p *store.Payout, gateway core.Gateway) payment.Batch {
	b := payment.Batch{
		Name: p.Name, State: payment.BatchRunning, Count: p.All.Count, Total: p.All.Total, Digest: p.Digest,
		Pending: pending(p), Succeeded: p.Succeeded, Failed: p.Failed, Cancelled: p.Cancelled, Refused: p.Refused,
		Waiting: p.Waiting, CreatedBy: p.CreatedBy, CreatedAt: p.CreatedAt.UTC(), FinishedAt: p.FinishedAt.UTC(),
	}
	switch {
	case p.FinishedAt != 0:
		b.State, b.Waiting = payment.BatchDone, ""
	case held(p, gateway):
		b.State, b.Waiting = payment.BatchHeld, core.ErrBatchHeld.Message
	case p.Fed < p.Chunks:
		b.Waiting = cmp.Or(p.Waiting, whyStopped(gateway))
	default:
		b.Waiting = cmp.Or(whyStopped(gateway), p.Waiting)
	}
	return b
}

func now() core.Time { return core.TimeOf(time.Now()) }

package reconcile

import (
	"context"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// books is all that a run reads from the database and writes to it. A run goes through nothing else,
// so a dry run writes nothing by having other books.
type books interface {
	reads
	DoAll(ctx context.Context, commands []core.Command) (refusals []error, err error)
	Watermark(ctx context.Context, providerSeq int64, since core.Time) (store.Watermark, error)
	RaiseWatermark(ctx context.Context, providerSeq int64, to store.Watermark) error
	saveReport(ctx context.Context, report Report, quiet bool) (id int64, err error)
}

// reads are the store's queries that a run uses. Add none that writes: a dry run would make it.
type reads interface {
	Gateway(ctx context.Context) (core.Gateway, error)
	Providers(ctx context.Context) ([]core.Provider, error)
	Suspense(ctx context.Context) (*pix.Amount, error)
	Operation(ctx context.Context, key uuid.UUID) (*core.Operation, error)
	Movements(ctx context.Context, id pix.EndToEndID) ([]core.Movement, error)
	MovementNumbers(ctx context.Context, ids []string) (map[core.MovementID]int64, error)
	Publish(ctx context.Context, stored []core.Event) ([]payment.Event, error)
	NetBefore(ctx context.Context, providerSeq int64, at core.Time) (pix.Amount, error)
	DayTotals(ctx context.Context, providerSeq, first, last int64) ([]core.Day, error)
	WalkMovements(ctx context.Context, providerSeq int64, from, to core.Time, visit func([]core.Movement) error) error
	WalkOpenCases(ctx context.Context, providerSeq int64, visit func([]payment.Case) error) error
	WalkOpenOperations(ctx context.Context, providerSeq int64, visit func([]core.Operation) error) error
	WalkEndedOperations(ctx context.Context, providerSeq int64, from, to core.Time, which store.Ending,
		visit func([]core.Operation) error) error
}

// realBooks are the database itself.
type realBooks struct {
	*store.Store
	engine *engine.Engine
}

func (b realBooks) DoAll(ctx context.Context, commands []core.Command) ([]error, error) {
	return b.engine.DoAll(ctx, commands)
}

func (b realBooks) saveReport(ctx context.Context, report Report, quiet bool) (int64, error) {
	return save(ctx, b.Store, report, quiet)
}

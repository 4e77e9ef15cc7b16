package engine

import (
	"context"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/store"
)

// turn is the Writer of one batch. It can take the writer lock before the batch is known.
type turn struct {
	writer Writer
	// began is no later than the batch's own time, so it never makes a claim seem younger than it is.
	began       time.Time
	beforeWrite func()

	store.Tx
	head core.Head
	err  error
}

func (t *turn) take() { t.Tx, t.head, _, t.err = t.writer.Begin(context.Background(), core.Needs{}) }

func (t *turn) Begin(ctx context.Context, needs core.Needs) (_ store.Tx, _ core.Head, rows core.Rows, _ error) {
	switch {
	case t.err != nil:
	case t.Tx == nil:
		t.Tx, t.head, rows, t.err = t.writer.Begin(ctx, needs)
	default:
		if rows, t.err = t.Load(ctx, needs); t.err != nil {
			t.Rollback()
		}
	}
	return t, t.head, rows, t.err
}

func (t *turn) Commit(ctx context.Context, changes *core.Changes) error {
	t.beforeWrite()
	return t.Tx.Commit(ctx, changes)
}

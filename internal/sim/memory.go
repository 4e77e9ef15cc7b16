package sim

import (
	"context"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/store"
)

// newMemory gives a node a memory that may be small enough to overflow all the time.
func (w *world) newMemory() *engine.Memory { return engine.NewMemory(pick(w, 2, 64, 4096)) }

// watched requires every row that a batch is given, remembered or not, to be the stored one.
type watched struct {
	engine.Writer
	store.Tx
	world *world
}

func (w watched) Begin(ctx context.Context, needs core.Needs) (_ store.Tx, head core.Head, rows core.Rows, err error) {
	if w.Tx, head, rows, err = w.Writer.Begin(ctx, needs); err == nil {
		w.check(rows)
	}
	return w, head, rows, err
}

func (w watched) Load(ctx context.Context, needs core.Needs) (core.Rows, error) {
	rows, err := w.Tx.Load(ctx, needs)
	if err == nil {
		w.check(rows)
	}
	return rows, err
}

func (w watched) check(rows core.Rows) {
	db := w.world.db
	for _, op := range rows.Operations {
		if stored := db.operation(op.Key); stored == nil || *stored != *op {
			fail("memory: a batch was given %+v, and the database has %+v", *op, stored)
		}
	}
	for _, account := range rows.Accounts {
		if stored := db.accounts[account.ID]; stored != *account {
			fail("memory: a batch was given %+v, and the database has %+v", *account, stored)
		}
	}
}

package sim

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"testing"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/store"
)

// lockstep gives each read and write to the real store too, and requires the same rows from both.
type lockstep struct {
	transaction
	store *store.Store
	sql   store.Tx
}

func (l *lockstep) Begin(ctx context.Context, needs core.Needs) (store.Tx, core.Head, core.Rows, error) {
	_, head, rows, err := l.transaction.Begin(ctx, needs)
	if err != nil {
		return nil, head, rows, err
	}
	sql, realHead, realRows, err := l.store.Begin(ctx, needs)
	l.sql = must(sql, err)
	realHead.Gateway.Secret, realHead.Gateway.FeedKey = head.Gateway.Secret, head.Gateway.FeedKey
	same([]core.Gateway{head.Gateway}, []core.Gateway{realHead.Gateway})
	same(head.Providers, realHead.Providers)
	sameRows(rows, realRows)
	return l, head, rows, nil
}

func (l *lockstep) Load(ctx context.Context, needs core.Needs) (core.Rows, error) {
	rows, err := l.transaction.Load(ctx, needs)
	if err == nil {
		sameRows(rows, must(l.sql.Load(ctx, needs)))
	}
	return rows, err
}

func (l *lockstep) Commit(ctx context.Context, changes *core.Changes) error {
	if l.fails {
		l.sql.Rollback()
	} else if err := l.sql.Commit(ctx, changes); err != nil {
		fail("SQLite refused a commit: %v", err)
	}
	return l.transaction.Commit(ctx, changes)
}

func (l *lockstep) Rollback() { l.sql.Rollback() }

func sameRows(memory, sql core.Rows) {
	same(values(memory.Operations), values(sql.Operations))
	same(values(memory.Accounts), values(sql.Accounts))
	same(values(memory.Movements), values(sql.Movements))
	same(values(memory.Cases), values(sql.Cases))
}

func values[R any](rows []*R) (copied []R) {
	for _, r := range rows {
		copied = append(copied, *r)
	}
	return copied
}

func same[R comparable](memory, sql []R) {
	set := func(rows []R) map[R]bool {
		found := map[R]bool{}
		for _, r := range rows {
			found[r] = true
		}
		return found
	}
	if !maps.Equal(set(memory), set(sql)) {
		fail("memory gave %+v\nand SQLite gave %+v", memory, sql)
	}
}

func TestTheDatabaseInMemoryAnswersAsSQLiteDoes(t *testing.T) {
	for seed, left := uint64(1), 3; left > 0; seed++ {
		config := Config{Seed: seed, Operations: 200}
		if w := newWorld(config); w.rewinds || w.losesDatabase {
			continue
		}
		left--
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			now := newWorld(config).now
			database := must(store.Open(t.Context(), filepath.Join(t.TempDir(), "sim.db"), store.Options{Clock: func() time.Time { return now.UTC() }}))
			var last *lockstep
			config.shadow = func(tx transaction) engine.Writer {
				now, last = tx.now, &lockstep{transaction: tx, store: database}
				return last
			}
			if result := Run(config); result.Violation != nil {
				last.Rollback()
				t.Error(result.Violation)
			} else if verdict := must(database.Verify(t.Context())); len(verdict.Violations) > 0 || verdict.Operations != 200 {
				t.Errorf("verify says %+v", verdict)
			}
			if err := database.Close(); err != nil {
				t.Error(err)
			}
		})
	}
}

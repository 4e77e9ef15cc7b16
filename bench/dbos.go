package main

import (
	"context"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	"github.com/jackc/pgx/v5"
)

// onDBOS enqueues a workflow in the transaction that accepts a withdrawal. Sending and settling are
// both idempotent, so they share one step, which saves a checkpoint.
type onDBOS struct {
	recipe
	runtime dbos.Context
}

const dbosQueue, dbosWorkflow = "payouts", "payout"

var dbosEntrant = entrant{"dbos", func(ctx context.Context, l *lab, provider *stub) (contender, error) {
	r, err := openRecipe(ctx, l, provider, 32)
	if err != nil {
		return nil, err
	}
	runtime, err := dbos.NewContext(ctx, dbos.Config{AppName: "bench", ApplicationVersion: "1", SystemDBPool: r.pool, Logger: quiet})
	if err != nil {
		return nil, err
	}
	dbos.RegisterWorkflow(runtime, func(ctx dbos.Context, w item) (bool, error) {
		return dbos.RunAsStep(ctx, func(ctx context.Context) (bool, error) { return true, r.pay(ctx, w) })
	}, dbos.WithWorkflowName(dbosWorkflow))
	if _, err := dbos.RegisterQueue(runtime, dbosQueue, dbos.WithQueueBasePollingInterval(20*time.Millisecond)); err != nil {
		return nil, err
	}
	return onDBOS{r, runtime}, dbos.Launch(runtime)
}}

func (d onDBOS) withdraw(ctx context.Context, w item) error {
	return pgx.BeginFunc(ctx, d.pool, func(tx pgx.Tx) error {
		if err := accept(ctx, tx, w, 0); err != nil {
			return err
		}
		_, err := dbos.Enqueue[bool](d.runtime, dbosQueue, dbosWorkflow, w, dbos.WithEnqueueWorkflowID(w.ID.String()), dbos.WithEnqueueTransaction(tx))
		return err
	})
}

func (d onDBOS) close() error {
	defer d.pool.Close()
	return dbos.Shutdown(d.runtime, 10*time.Second)
}

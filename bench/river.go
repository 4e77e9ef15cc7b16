package main

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

// onRiver enqueues a job in the transaction that accepts a withdrawal. Settling is idempotent, so
// the job is left to River's batching completer, which is quicker than JobCompleteTx.
type onRiver struct {
	recipe
	client *river.Client[pgx.Tx]
}

type payoutJob struct{ Item item }

func (payoutJob) Kind() string { return "payout" }

var riverEntrant = entrant{"river", func(ctx context.Context, l *lab, provider *stub) (contender, error) {
	r, err := openRecipe(ctx, l, provider, 32)
	if err != nil {
		return nil, err
	}
	driver := riverpgxv5.New(r.pool)
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: quiet})
	if err != nil {
		return nil, err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return nil, err
	}
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[payoutJob]) error { return r.pay(ctx, job.Args.Item) }))
	client, err := river.NewClient(driver, &river.Config{
		Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: senders}}, Workers: workers, Logger: quiet,
		FetchCooldown: 20 * time.Millisecond, FetchPollInterval: 20 * time.Millisecond, PollOnly: true,
	})
	if err != nil {
		return nil, err
	}
	return onRiver{r, client}, client.Start(ctx)
}}

func (r onRiver) withdraw(ctx context.Context, w item) error {
	return pgx.BeginFunc(ctx, r.pool, func(tx pgx.Tx) error {
		if err := accept(ctx, tx, w, 0); err != nil {
			return err
		}
		_, err := r.client.InsertTx(ctx, tx, payoutJob{w}, nil)
		return err
	})
}

func (r onRiver) close() error {
	defer r.pool.Close()
	return r.client.Stop(context.Background())
}

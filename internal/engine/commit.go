package engine

import (
	"context"
	"fmt"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/provider"
)

// This file has the two steps that all work is made of. They start no goroutine and read no clock,
// so the simulator drives them just as the engine does.

// Writer begins a batch's transaction.
type Writer interface {
	Begin(ctx context.Context, needs core.Needs) (store.Tx, core.Head, core.Rows, error)
}

// Committed is the outcome of a batch.
type Committed struct {
	// Refusals holds each command's refusal, or nil.
	Refusals []error
	Changes  core.Changes
	// Now is the time of the batch, by the database's clock.
	Now core.Time
	// Wrote is false if the commands changed nothing.
	Wrote bool
}

// Commit loads, decides, writes and commits one batch. If it returns an error, the commands' results
// are void, and yet the commit may have happened.
func Commit(ctx context.Context, writer Writer, rules core.Rules, seed uint64, commands []core.Command) (*Committed, error) {
	batch, needs := core.NewBatch(rules, seed, commands)
	tx, head, rows, err := writer.Begin(ctx, needs)
	if err != nil {
		return nil, err
	}
	batch.Begin(head)
	for needs = batch.Decide(rows); !needs.Empty(); needs = batch.Decide(rows) {
		if rows, err = tx.Load(ctx, needs); err != nil {
			tx.Rollback()
			return nil, err
		}
	}
	done := &Committed{Refusals: batch.Errors(), Now: head.Now}
	if done.Changes, done.Wrote = batch.Changes(); !done.Wrote {
		tx.Rollback()
		return done, nil
	}
	if err := tx.Commit(ctx, &done.Changes); err != nil {
		return nil, err
	}
	return done, nil
}

// rehearsal is a Writer whose batches are decided, and never written.
type rehearsal struct {
	Writer
	store.Tx
}

func (r rehearsal) Begin(ctx context.Context, needs core.Needs) (_ store.Tx, head core.Head, rows core.Rows, err error) {
	r.Tx, head, rows, err = r.Writer.Begin(ctx, needs)
	return r, head, rows, err
}

func (r rehearsal) Commit(context.Context, *core.Changes) error {
	r.Rollback()
	return nil
}

// Rehearse decides commands against the database as it stands, and gives what they would change. It
// writes nothing, so the calls of a Claim among them must not be made.
func Rehearse(ctx context.Context, writer Writer, rules core.Rules, commands []core.Command) (*Committed, error) {
	return Commit(ctx, rehearsal{Writer: writer}, rules, 0, commands)
}

// Place makes one provider call: a send, or a lookup.
func Place(ctx context.Context, adapter provider.Adapter, send bool, order provider.Order) (seen provider.Observation) {
	defer func() {
		if broke := recover(); broke != nil {
			seen = provider.Observation{Outcome: provider.Unclear, Detail: fmt.Sprint("the adapter panicked: ", broke)}
		}
		seen.Key = order.Key
	}()
	if send {
		return adapter.Send(ctx, order)
	}
	return adapter.Lookup(ctx, order)
}

package drill

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/pixonce/pixonce/internal/lease"
	"github.com/pixonce/pixonce/payment"
)

// resumePause spaces out the tries at a resume that is refused.
const resumePause = 500 * time.Millisecond

// Rewind is what became of the snapshot that the drill put back.
type Rewind struct {
	// Forgotten counts the operations that the gateway had accepted, and that the snapshot lacked.
	Forgotten int `json:"forgotten"`
	// NoticedBy is the cause of the recovery that followed. It is empty if the rewind went unnoticed.
	NoticedBy payment.RecoveryCause `json:"noticedBy,omitempty"`
	// Refusal is set if the gateway would not resume, although the backend had caught it up.
	Refusal string `json:"refusal,omitempty"`
}

// loseHistory takes a snapshot, trades on, and puts the snapshot back. It tells the gateway nothing. It gives
// the orders that were open at the snapshot or made since.
func (d *drill) loseHistory(ctx context.Context, span time.Duration) (affected []*order, err error) {
	d.backend.stop()
	for _, o := range d.orders {
		if !o.status.Final() {
			affected = append(affected, o)
		}
	}
	kept := len(d.orders)
	if err := d.gateway.whileDown(ctx, d.gateway.scratch.takeSnapshot); err != nil {
		return nil, fmt.Errorf("taking a snapshot: %w", err)
	}
	for _, o := range affected {
		d.carry(o)
	}
	if err := d.tradeUntilAPayout(ctx, span); err != nil {
		return nil, err
	}

	d.backend.stop()
	for _, o := range d.orders[kept:] {
		if o.accepted {
			d.rewind.Forgotten++
		}
	}
	if err := d.gateway.whileDown(ctx, d.gateway.scratch.putSnapshotBack); err != nil {
		return nil, fmt.Errorf("putting the snapshot back: %w", err)
	}
	if err := d.consumer.read(ctx, d.gateway); err != nil {
		return nil, err
	}
	status, err := d.gateway.any().Status(ctx)
	if status.Recovering {
		d.rewind.NoticedBy = status.RecoveryCause
	}
	return append(affected, d.orders[kept:]...), err
}

// tradeUntilAPayout trades for a span, and then on until the consumer has read of a new payout. So even the
// shortest drill loses money that has moved.
func (d *drill) tradeUntilAPayout(ctx context.Context, span time.Duration) error {
	if err := d.consumer.read(ctx, d.gateway); err != nil {
		return err
	}
	deadline := time.Now().Add(span + patience)
	for before := d.consumer.payouts; d.consumer.payouts == before; span = 5 * pace {
		if time.Now().After(deadline) {
			return errors.New("the gateway has stopped paying")
		}
		if err := d.trade(ctx, span); err != nil {
			return err
		}
		if err := d.consumer.read(ctx, d.gateway); err != nil {
			return err
		}
	}
	return nil
}

// catchUp repeats or cancels each order, as the runbook says, and then carries it to its end again. The group
// is done once the gateway has answered for them all.
func (d *drill) catchUp(orders []*order) *sync.WaitGroup {
	var answered sync.WaitGroup
	answered.Add(len(orders))
	for _, o := range orders {
		d.backend.start(func(ctx context.Context) {
			d.submit(ctx, o)
			answered.Done()
			d.follow(ctx, o)
		})
	}
	return &answered
}

// resume plays the operator, who forces nothing. It tries until ctx ends, and keeps the last refusal.
func (d *drill) resume(ctx context.Context) {
	d.rewind.Refusal = "the backend's requests got no answer"
	for {
		var result struct{ Objections []payment.Objection }
		err := d.gateway.run(ctx, &result, "resume", "--yes")
		switch {
		case ctx.Err() != nil:
			return
		case len(result.Objections) > 0:
			d.rewind.Refusal = result.Objections[0].Message
		case err != nil:
			d.rewind.Refusal = err.Error()
		default:
			d.rewind.Refusal = ""
			return
		}
		lease.Sleep(ctx, resumePause)
	}
}

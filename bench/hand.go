package main

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
)

// hand is the recipe written by hand. Its quickest form claims a withdrawal as it accepts it and
// passes it straight to a worker; the other has a poller claim them with SKIP LOCKED.
type hand struct {
	recipe
	polls   bool
	queue   chan item
	workers *errgroup.Group
	stop    context.CancelFunc
}

func handWritten(connections int, polls bool) entrant {
	name := fmt.Sprintf("hand/direct-%d", connections)
	if polls {
		name = fmt.Sprintf("hand/skip-locked-%d", connections)
	}
	return entrant{name, func(ctx context.Context, l *lab, provider *stub) (contender, error) {
		r, err := openRecipe(ctx, l, provider, connections)
		if err != nil {
			return nil, err
		}
		h := &hand{recipe: r, polls: polls, queue: make(chan item, 1<<16), workers: &errgroup.Group{}}
		ctx, h.stop = context.WithCancel(ctx)
		for range senders {
			h.workers.Go(func() error { return h.work(ctx) })
		}
		if polls {
			h.workers.Go(func() error { return h.poll(ctx) })
		}
		return h, nil
	}}
}

func (h *hand) withdraw(ctx context.Context, w item) error {
	if h.polls {
		return accept(ctx, h.pool, w, 0)
	}
	err := accept(ctx, h.pool, w, claimSeconds)
	if err == nil {
		h.queue <- w
	}
	return err
}

func (h *hand) work(ctx context.Context) error {
	for {
		select {
		case w := <-h.queue:
			if err := h.pay(context.WithoutCancel(ctx), w); err != nil {
				return err
			}
		case <-ctx.Done():
			return nil
		}
	}
}

func (h *hand) poll(ctx context.Context) error {
	const most = 256
	for ctx.Err() == nil {
		rows, _ := h.pool.Query(context.WithoutCancel(ctx), `UPDATE withdrawals SET due_at = now() + $1 * interval '1 second' WHERE id = ANY (ARRAY(
			SELECT id FROM withdrawals WHERE status = 'pending' AND due_at <= now() ORDER BY due_at LIMIT $2 FOR UPDATE SKIP LOCKED))
			RETURNING id, wallet, amount, pix_key, ''`, claimSeconds, most)
		claimed, err := pgx.CollectRows(rows, pgx.RowToStructByPos[item])
		if err != nil {
			return err
		}
		for _, w := range claimed {
			h.queue <- w
		}
		if len(claimed) < most {
			time.Sleep(5 * time.Millisecond)
		}
	}
	return nil
}

func (h *hand) close() error {
	defer h.pool.Close()
	h.stop()
	return h.workers.Wait()
}

// charging is the recipe with a table of charges, which a provider's webhook names in place of a wallet.
type charging struct{ *hand }

var handWithCharges = entrant{"hand with charges", func(ctx context.Context, l *lab, provider *stub) (contender, error) {
	h, err := handWritten(32, false).open(ctx, l, provider)
	if err != nil {
		return nil, err
	}
	return charging{h.(*hand)}, nil
}}

func (h charging) expect(ctx context.Context, c item) error {
	_, err := h.pool.Exec(ctx, "INSERT INTO charges VALUES ($1, $2, $3, 'open')", c.ID, c.Wallet, c.Amount)
	return err
}

func (h charging) credit(ctx context.Context, c item) error {
	_, err := h.pool.Exec(ctx, recipeCharged, c.ID, string(c.EndToEndID), c.Amount)
	return err
}

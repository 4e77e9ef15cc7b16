package drill

import (
	"context"
	"fmt"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// consumer is the backend's reader of the feed. It outlives the rewind, and applies each event id once.
type consumer struct {
	cursor  string
	applied map[string]bool
	// balances is the sum of each wallet's effects.
	balances map[string]pix.Amount
	// payouts counts the withdrawals that it has seen succeed.
	payouts int
}

func newConsumer() *consumer {
	return &consumer{applied: map[string]bool{}, balances: map[string]pix.Amount{}}
}

// read goes to the end of the feed. It starts over if its cursor is lost.
func (c *consumer) read(ctx context.Context, gateway *cluster) error {
	for {
		page, err := gateway.any().Events(ctx, payment.Paging{After: c.cursor, Limit: payment.MaxPageSize}, 0)
		if payment.CodeOf(err) == payment.CursorLost && c.cursor != "" {
			c.cursor = ""
			continue
		} else if err != nil {
			return fmt.Errorf("reading the events: %w", err)
		}
		for _, event := range page.Data {
			c.apply(event)
		}
		c.cursor = page.Next
		if len(page.Data) < payment.MaxPageSize {
			return nil
		}
	}
}

func (c *consumer) apply(event payment.Event) {
	if c.applied[event.ID] {
		return
	}
	c.applied[event.ID] = true
	for _, effect := range event.Effects {
		c.balances[effect.Wallet] += effect.Amount
	}
	if event.Type == payment.WithdrawalSucceeded {
		c.payouts++
	}
}

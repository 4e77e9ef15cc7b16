package drill

import (
	"context"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/lease"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/lbpay"
)

// naive is a client with one mistake: it makes a new key on every retry. It calls a sandbox of its
// own, with the same faults, and is never killed.
type naive struct {
	bank    *bank
	adapter provider.Adapter
}

func newNaive(b *bank) (*naive, error) {
	adapter, err := lbpay.New(lbpay.Config{URL: b.url, ClientID: "sandbox", ClientSecret: "sandbox"})
	return &naive{b, adapter}, err
}

// pay retries until the provider shows a record or refuses.
func (n *naive) pay(ctx context.Context, o *order) {
	for {
		call, cancel := context.WithTimeout(ctx, callTimeout)
		seen := n.adapter.Send(call, provider.Order{
			Kind: payment.Withdrawal, Key: uuid.New(), Amount: o.amount, PixKey: pix.Key{Type: pix.KeyEmail, Value: o.party},
		})
		cancel()
		if seen.Outcome == provider.Found || seen.Outcome == provider.Refused || !lease.Sleep(ctx, max(seen.RetryAfter, retryPause)) {
			return
		}
	}
}

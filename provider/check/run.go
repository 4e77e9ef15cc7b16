package check

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
)

// run makes the calls of one check, and holds what later trials need of earlier ones.
type run struct {
	Options
	adapter                             provider.Adapter
	traits                              provider.Traits
	payoutKey, wrongOwnerKey, chargeKey uuid.UUID

	began       time.Time
	unitSuspect bool
	opening     pix.Amount
	openingErr  error
	// balanceIsBlind is set if the balance could not be read, or did not move with the payout.
	balanceIsBlind bool
	// fee is how much more than the payout the balance fell by.
	fee  pix.Amount
	paid provider.Record
}

func (r *run) order(kind payment.Kind, key uuid.UUID, amount pix.Amount) provider.Order {
	order := provider.Order{Kind: kind, Key: key, Amount: amount, Description: "pixonce check-provider", Since: r.began}
	if kind == payment.Withdrawal {
		order.PixKey = r.Payee
	}
	return order
}

func (r *run) send(ctx context.Context, order provider.Order) provider.Observation {
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	if isFirstPayout := order.Key == r.payoutKey && r.paid.EndToEndID == ""; isFirstPayout && r.SendPayout != nil {
		return r.SendPayout(ctx, order)
	}
	return r.adapter.Send(ctx, order)
}

func (r *run) lookup(ctx context.Context, order provider.Order) provider.Observation {
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	return r.adapter.Lookup(ctx, order)
}

func (r *run) balance(ctx context.Context) (pix.Amount, error) {
	reader, ok := r.adapter.(provider.BalanceReader)
	if !ok {
		return 0, errors.New("the adapter reads none")
	}
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	return reader.Balance(ctx)
}

// place sends the order once, whatever the answer: nothing has yet shown that a resend is safe. With
// no record to give, it gives the verdict and its evidence.
func (r *run) place(ctx context.Context, order provider.Order, done func(provider.Record) bool) (*provider.Record, Verdict, string) {
	reply := r.send(ctx, order)
	switch reply.Outcome {
	case provider.Refused, provider.NoBalance, provider.Unavailable, provider.NotSent:
		return nil, Blocked, describe(reply)
	default:
	}
	seen, settled := r.await(ctx, order, done)
	if settled {
		return seen.Record, "", ""
	}
	// A lookup may lag, so one that misses what the reply showed counts only after the full patience.
	verdict, denied := Blocked, reply.Outcome == provider.Found && seen.Outcome == provider.NoSuchKey && ctx.Err() == nil
	if denied || seen.Outcome == provider.Unreadable {
		verdict = Broken
	}
	return nil, verdict, fmt.Sprintf("%s; then at the last lookup %s. Look for key %s in the provider's portal", describe(reply), describe(seen), order.Key)
}

// await looks the order up until its record is done, and gives the last answer.
func (r *run) await(ctx context.Context, order provider.Order, done func(provider.Record) bool) (seen provider.Observation, settled bool) {
	settled = r.poll(ctx, func() bool {
		seen = r.lookup(ctx, order)
		return seen.Outcome == provider.Found && seen.Record != nil && done(*seen.Record)
	})
	return seen, settled
}

func (r *run) poll(ctx context.Context, done func() bool) bool {
	for deadline := time.Now().Add(r.Patience); !done(); r.pause(ctx) {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func (r *run) pause(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-time.After(r.PollInterval):
	}
}

var outcomeWords = map[provider.Outcome]string{
	provider.Unclear:     "the answer was unclear",
	provider.Found:       "the provider showed",
	provider.NoSuchKey:   "the provider knew no such key",
	provider.Duplicate:   "the provider called it a duplicate",
	provider.Refused:     "the provider refused it",
	provider.NoBalance:   "the account lacks funds",
	provider.Unavailable: "the provider turned the call away, for now or for this account",
	provider.NotSent:     "the call was not sent",
	provider.Unreadable:  "the answer was unreadable",
	provider.Mentioned:   "the answer proved nothing",
}

var stateWords = map[provider.State]string{
	provider.InProgress: "in progress",
	provider.Paid:       "paid",
	provider.Failed:     "failed",
	provider.Expired:    "expired",
	provider.Draft:      "waiting for approval",
}

func describe(seen provider.Observation) string {
	if seen.Record != nil {
		return outcomeWords[seen.Outcome] + " " + describeRecord(*seen.Record)
	}
	if seen.Detail == "" {
		return outcomeWords[seen.Outcome]
	}
	// Quoted, so that a provider's text cannot drive the terminal.
	return fmt.Sprintf("%s (%.300q)", outcomeWords[seen.Outcome], seen.Detail)
}

func describeRecord(record provider.Record) string {
	return strings.TrimSpace(fmt.Sprintf("%s, %s %s", record.Amount, stateWords[record.State], record.EndToEndID))
}

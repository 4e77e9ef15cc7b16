package check

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
)

// clockSlack widens the listing, for a provider whose clock differs from ours.
const clockSlack = 5 * time.Minute

// watchAccount notes how the account stands before a replay of the given amount. The function that it gives
// says whether the account then shows a second payment: a provider's reply alone does not rule one out.
func (r *run) watchAccount(ctx context.Context, amount pix.Amount) func() (Verdict, string) {
	if r.balanceIsBlind {
		return r.watchList(ctx, amount)
	}
	before, beforeErr := r.balance(ctx)
	return func() (Verdict, string) {
		after, err := r.balance(ctx)
		switch fall := before - after; {
		case beforeErr != nil || err != nil:
			return NotTried, "the balance could not be read"
		case fall == amount || r.fee > 0 && fall == amount+r.fee:
			return Broken, fmt.Sprintf("the balance fell from %s to %s, as a second payment would make it", before, after)
		case fall != 0:
			return NotTried, "other money moved meanwhile, so the balance proves nothing"
		}
		return Held, "the balance is unchanged"
	}
}

func (r *run) watchList(ctx context.Context, amount pix.Amount) func() (Verdict, string) {
	before, beforeErr := r.listPayouts(ctx)
	return func() (Verdict, string) {
		after, err := r.listPayouts(ctx)
		if beforeErr != nil || err != nil {
			return NotTried, "neither the balance nor a list could show a second payment"
		}
		for id, paid := range after {
			if _, known := before[id]; !known && paid == amount && id != r.paid.EndToEndID {
				return Broken, fmt.Sprintf("the provider now lists another payout of %s, %s", amount, id)
			}
		}
		if _, listed := after[r.paid.EndToEndID]; !listed {
			return NotTried, "the provider's list lacks even the first payout, so it proves nothing"
		}
		return Held, "the provider lists no second payout"
	}
}

// listPayouts gives the amount of each Pix that has left since the check began, or is about to.
func (r *run) listPayouts(ctx context.Context) (map[pix.EndToEndID]pix.Amount, error) {
	lister, ok := r.adapter.(provider.Lister)
	if !ok {
		return nil, errors.New("the adapter reads no list")
	}
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	payouts := map[pix.EndToEndID]pix.Amount{}
	for page, err := range lister.List(ctx, provider.Window{From: r.began.Add(-clockSlack), To: time.Now().Add(clockSlack)}) {
		if err != nil {
			return nil, err
		}
		for _, row := range page {
			if row.Outcome == provider.Unreadable {
				return nil, errors.New("a row is unreadable")
			}
			if record := row.Record; record != nil && record.Kind == payment.Withdrawal && record.State != provider.Failed {
				payouts[record.EndToEndID] = record.Amount
			}
			for _, moved := range row.Movements {
				if moved.Direction == payment.Out {
					payouts[moved.EndToEndID] = moved.Amount
				}
			}
		}
	}
	return payouts, nil
}

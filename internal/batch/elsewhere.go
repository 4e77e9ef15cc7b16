package batch

import (
	"context"
	"fmt"
	"slices"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// mostSearched bounds the withdrawals that one preview compares its rows with.
const mostSearched = 100_000

// payout is what a row has in common with a withdrawal that pays the same debt under another id.
type payout struct {
	pixKey string
	amount pix.Amount
}

func payoutOf(row payment.BatchRow) payout { return payout{row.PixKey, row.Amount} }

// findPaidElsewhere notes the rows that may still be paid, and that another withdrawal since the rewind
// matches in key and amount. That is how a row looks that failed and was then paid by hand.
func (s *Service) findPaidElsewhere(ctx context.Context, u *upload, r *review) error {
	others, err := s.withdrawalsSinceRewind(ctx, r)
	if err != nil {
		return err
	}
	var matched []payment.BatchRow
	for _, row := range u.Rows {
		status := r.told[row.ExternalID]
		if (status == "" || status == payment.Pending) && others[payoutOf(row)] != "" {
			matched = append(matched, row)
		}
	}
	for rows := range slices.Chunk(matched, chunkRows) {
		items, err := s.items(ctx, u.name, rows)
		if err != nil {
			return err
		}
		for _, it := range items {
			if it.existing == nil || it.existing.Status == payment.Pending {
				message := fmt.Sprintf("withdrawal %s pays the same amount to the same key; this row's id is %s",
					others[payoutOf(it.BatchRow)], it.ExternalID)
				r.PaidElsewhere = append(r.PaidElsewhere, payment.LineNote{Line: it.Line, Message: message})
			}
		}
	}
	return nil
}

// withdrawalsSinceRewind gives the ids of those outside the batch that have paid or may yet.
func (s *Service) withdrawalsSinceRewind(ctx context.Context, r *review) (map[payout]string, error) {
	ids := map[payout]string{}
	filter := payment.Filter{Kind: payment.Withdrawal, From: r.gateway.RewoundTo.UTC()}
	for before, searched := int64(0), 0; ; {
		page, next, err := s.store.Operations(ctx, filter, before, chunkRows)
		for i := range page {
			if op := &page[i]; op.Batch != r.Name && !unpaid(op.Status) {
				ids[payout{op.PixKey.Value, op.Amount}] = op.ExternalID
			}
		}
		before, searched = next, searched+len(page)
		if err != nil || next == 0 || searched >= mostSearched {
			return ids, err
		}
	}
}

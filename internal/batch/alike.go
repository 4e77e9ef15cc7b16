package batch

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
)

// findLookAlikes lists each recent batch that has paid, or may yet pay, any of the upload's rows.
func (s *Service) findLookAlikes(ctx context.Context, u *upload, r *review) error {
	var suspects []store.Payout
	err := s.store.PayoutFingerprints(ctx, now().Add(-recent), func(other store.Payout, fingerprint []byte) {
		if u.fingerprint.Shared(fingerprint) > 0 {
			suspects = append(suspects, other)
		}
	})
	if err != nil || len(suspects) == 0 {
		return err
	}
	linesOf := make(map[payout][]int, len(u.Rows))
	for _, row := range u.Rows {
		linesOf[payoutOf(row)] = append(linesOf[payoutOf(row)], row.Line)
	}
	for _, other := range suspects {
		lines, err := s.linesAlsoPaidBy(ctx, &other, linesOf)
		if err != nil {
			return err
		}
		if len(lines) > 0 {
			r.LookAlikes = append(r.LookAlikes, payment.LookAlike{
				Name: other.Name, Count: other.All.Count, CreatedAt: other.CreatedAt.UTC(),
				Shared: len(lines), Lines: first(lines, payment.MaxPreviewNotes),
			})
		}
	}
	return nil
}

// linesAlsoPaidBy pairs lines with the rows of another batch, leaving out those that failed or were cancelled there.
func (s *Service) linesAlsoPaidBy(ctx context.Context, other *store.Payout, linesOf map[payout][]int) (lines []int, err error) {
	paired := map[payout]int{}
	for number := range other.Chunks {
		rows, err := s.chunk(ctx, other, number)
		if err != nil {
			return nil, err
		}
		rows = slices.DeleteFunc(rows, func(row payment.BatchRow) bool { return linesOf[payoutOf(row)] == nil })
		if len(rows) > 0 && other.Succeeded.Count < other.All.Count {
			if rows, err = s.withoutUnpaid(ctx, other.Name, rows); err != nil {
				return nil, err
			}
		}
		for _, row := range rows {
			if same := payoutOf(row); paired[same] < len(linesOf[same]) {
				lines = append(lines, linesOf[same][paired[same]])
				paired[same]++
			}
		}
	}
	slices.Sort(lines)
	return lines, nil
}

// withoutUnpaid keeps a row whose id another operation took, since that one may be the same payment.
func (s *Service) withoutUnpaid(ctx context.Context, name string, rows []payment.BatchRow) (kept []payment.BatchRow, err error) {
	items, err := s.items(ctx, name, rows)
	for _, it := range items {
		if it.existing == nil || !unpaid(it.existing.Status) {
			kept = append(kept, it.BatchRow)
		}
	}
	return kept, err
}

// A preview's digest ends in a mark of the look-alikes that it showed. Every caller already sends the digest
// back, so "they are owed again" cannot cover a batch that someone else stored in between.
const markSeparator = "-"

func markOf(shown []payment.LookAlike) string {
	if len(shown) == 0 {
		return ""
	}
	names := make([]string, len(shown))
	for i, other := range shown {
		names[i] = other.Name
	}
	slices.Sort(names)
	sum := sha256.Sum256([]byte(strings.Join(names, " ")))
	return markSeparator + hex.EncodeToString(sum[:8])
}

func withoutMark(digest string) string {
	rows, _, _ := strings.Cut(digest, markSeparator)
	return rows
}

package batch

import (
	"context"
	"io"
	"math"
	"slices"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
)

const (
	// alikeFrom is the share of the smaller batch, also in the larger, that makes two batches alike.
	alikeFrom     = 0.5
	maxLookAlikes = 10
)

// Preview is PreviewFiles for a payout file alone.
func (s *Service) Preview(ctx context.Context, name string, file io.Reader) (payment.BatchPreview, error) {
	return s.PreviewFiles(ctx, name, Alone(file))
}

// PreviewFiles reads a file and says what paying it under a name would do. It stores nothing. It fails
// with Conflict if the name holds other rows; what is wrong with a row is in the preview.
func (s *Service) PreviewFiles(ctx context.Context, name string, source Source) (preview payment.BatchPreview, err error) {
	err = s.withUpload(ctx, name, source, func(u *upload) error {
		found, err := s.review(ctx, u)
		preview = found.BatchPreview
		return err
	})
	return preview, err
}

// review is a preview, with the state of the database that it rests on.
type review struct {
	payment.BatchPreview
	gateway core.Gateway
	stored  *store.Payout
	// lastSeq is the newest batch that was compared with.
	lastSeq int64
	// neverGiven is set once a person has ruled out a run that a restore wiped out.
	neverGiven bool
	// told is each id's status in the result file, and unpaid are the rows that failed or were cancelled there.
	told   map[string]payment.Status
	unpaid []payment.BatchRow
	// tooLate holds the lines of the unpaid rows that could not be cancelled.
	tooLate []int
}

func (s *Service) review(ctx context.Context, u *upload) (*review, error) {
	r := &review{BatchPreview: payment.BatchPreview{
		Name: u.name, Count: int64(len(u.Rows)), Total: u.Total, Digest: u.digest, Rows: first(u.Rows, payment.MaxPreviewRows),
		Errors: slices.Clone(u.Errors), Repairs: u.Repairs,
	}}
	newest, err := s.store.Payouts(ctx, math.MaxInt64, 1)
	if err != nil {
		return r, err
	} else if len(newest) > 0 {
		r.lastSeq = newest[0].Seq
	}
	if r.gateway, err = s.store.Gateway(ctx); err != nil {
		return r, err
	}
	r.Recovering = r.gateway.Recovering
	if r.stored, err = s.store.Payout(ctx, u.name); err != nil {
		return r, err
	}
	switch {
	case r.stored == nil:
		err = s.reviewNew(ctx, u, r)
	case len(u.Errors) > 0:
		// What the file holds is not known yet.
	case r.stored.Digest == u.digest:
		r.Stored = new(public(r.stored, r.gateway))
		r.AfterRestore = held(r.stored, r.gateway) || r.gateway.Recovering && r.stored.FinishedAt == 0
		err = s.readEarlierRun(u, r)
	default:
		err = payment.Errorf(payment.Conflict,
			"this name belongs to a batch with other rows (%d, for %s), which cannot be changed; give only what is still owed, under a new name",
			r.stored.All.Count, r.stored.All.Total)
	}
	if err == nil && r.NeedsAfterRestore() {
		err = s.findPaidElsewhere(ctx, u, r)
	}
	r.PaidElsewhere, r.PaidElsewhereCount = byLine(r.PaidElsewhere), len(r.PaidElsewhere)
	r.Errors, r.ErrorCount = byLine(r.Errors), len(r.Errors)
	r.Repairs, r.RepairCount = byLine(r.Repairs), len(r.Repairs)
	r.Warnings, r.WarningCount = byLine(r.Warnings), len(r.Warnings)
	r.Twins, r.TwinCount = first(r.Twins, payment.MaxPreviewNotes), len(r.Twins)
	r.LookAlikes = first(r.LookAlikes, maxLookAlikes)
	return r, err
}

func (s *Service) reviewNew(ctx context.Context, u *upload, r *review) error {
	r.Twins = u.Twins
	// Nothing here tells a new batch from one that the restore wiped out and the provider has forgotten.
	r.AfterRestore = restoredLately(r.gateway)
	if err := s.readEarlierRun(u, r); err != nil {
		return err
	}
	if err := s.checkRows(ctx, u, r); err != nil {
		return err
	}
	return s.store.PayoutFingerprints(ctx, now().Add(-recent), func(other store.Payout, fingerprint []byte) {
		if u.fingerprint.Resemblance(fingerprint) >= alikeFrom {
			r.LookAlikes = append(r.LookAlikes, payment.LookAlike{
				Name: other.Name, Count: other.All.Count, Shared: u.fingerprint.Shared(fingerprint), CreatedAt: other.CreatedAt.UTC(),
			})
		}
	})
}

func restoredLately(gateway core.Gateway) bool {
	return gateway.Recovering || gateway.Loss.ResumedAt != 0 && now().Sub(gateway.Loss.ResumedAt) < recent
}

// first copies, so that a preview keeps no large file in memory, and never gives nil.
func first[T any](list []T, limit int) []T { return append([]T{}, list[:min(len(list), limit)]...) }

func byLine(notes []payment.LineNote) []payment.LineNote {
	slices.SortStableFunc(notes, func(a, b payment.LineNote) int { return a.Line - b.Line })
	return first(notes, payment.MaxPreviewNotes)
}

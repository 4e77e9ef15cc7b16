package batch

import (
	"context"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
)

// Preview is PreviewFiles for a payout file alone.
func (s *Service) Preview(ctx context.Context, name string, file io.Reader) (payment.BatchPreview, error) {
	return s.PreviewFiles(ctx, name, Alone(file, payment.BatchChoices{}))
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
	r := &review{BatchPreview: payment.BatchPreview{Name: u.name, Errors: slices.Clone(u.Errors)}}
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
	if r.stored == nil {
		err = s.reviewNew(ctx, u, r)
	} else if len(u.Errors) == u.Questions { // or else what the file holds is not known yet
		err = s.reviewStored(u, r)
	}
	if err == nil && r.NeedsAfterRestore() {
		err = s.findPaidElsewhere(ctx, u, r)
	}
	r.BatchLayout, r.Wallets, r.Rows = u.BatchLayout, u.Wallets, first(u.Rows, payment.MaxPreviewRows)
	r.Count, r.Total, r.Digest = int64(len(u.Rows)), u.Total, u.digest+markOf(r.LookAlikes)
	r.PaidElsewhere, r.PaidElsewhereCount = byLine(r.PaidElsewhere), len(r.PaidElsewhere)
	r.Errors, r.ErrorCount = byLine(r.Errors), len(r.Errors)
	r.Repairs, r.RepairCount = byLine(u.Repairs), len(u.Repairs)
	r.Warnings, r.WarningCount = byLine(r.Warnings), len(r.Warnings)
	r.Twins, r.TwinCount = first(r.Twins, payment.MaxPreviewNotes), len(r.Twins)
	r.LookAlikes = first(r.LookAlikes, len(r.LookAlikes))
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
	return s.findLookAlikes(ctx, u, r)
}

// reviewStored compares the file with the batch that has its name.
func (s *Service) reviewStored(u *upload, r *review) error {
	// Only then can giving the file again send anything. Otherwise how its columns are read decides nothing.
	releases := held(r.stored, r.gateway) || r.gateway.Recovering && r.stored.FinishedAt == 0
	same := r.stored.Digest == u.digest
	original, differs := u.AsOriginallyRead()
	asOriginallyRead := !same && differs && original.Digest() == r.stored.Digest
	switch {
	case releases && len(r.Errors) > 0:
		return nil
	case releases && asOriginallyRead:
		return payment.Errorf(payment.Conflict,
			"this name holds this file as it was read before, which cannot be changed; to go on with it, ignore only these columns: %s",
			strings.Join(original.IgnoredColumns, ", "))
	case !same && !asOriginallyRead && len(r.Errors) > 0:
		return nil
	case !same && !asOriginallyRead:
		return payment.Errorf(payment.Conflict,
			"this name belongs to a batch with other rows (%d, for %s), which cannot be changed; give only what is still owed, under a new name",
			r.stored.All.Count, r.stored.All.Total)
	case asOriginallyRead:
		u.setFile(original)
	}
	r.Errors, u.Errors = nil, nil
	for i := range u.Columns {
		u.Columns[i].Undecided = false
	}
	u.Questions = 0
	r.Stored, r.AfterRestore = new(public(r.stored, r.gateway)), releases
	return s.readEarlierRun(u, r)
}

func restoredLately(gateway core.Gateway) bool {
	return gateway.Recovering || gateway.Loss.DoubtsBatchAt(now())
}

// first copies, so that a preview keeps no large file in memory, and never gives nil.
func first[T any](list []T, limit int) []T { return append([]T{}, list[:min(len(list), limit)]...) }

func byLine(notes []payment.LineNote) []payment.LineNote {
	slices.SortStableFunc(notes, func(a, b payment.LineNote) int { return a.Line - b.Line })
	return first(notes, payment.MaxPreviewNotes)
}

package batch

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
)

// Pay stores a file whole under a name, if it is what was confirmed and no row is in error. Run then
// pays it. The same rows under the same name are a replay, which also lets a held batch go on.
// by names the person, for the audit log.
func (s *Service) Pay(ctx context.Context, name string, file io.Reader, confirmed payment.BatchConfirmation, by string) (batch payment.Batch, replayed bool, err error) {
	err = s.withUpload(ctx, name, file, func(u *upload) error {
		for {
			r, err := s.review(ctx, u)
			if err != nil {
				return err
			}
			if err := r.check(confirmed); err != nil {
				return err
			}
			r.neverGiven = r.MayBeNew() && !confirmed.AfterRestore
			if replayed = r.stored != nil; replayed {
				err = s.release(ctx, r, by)
			} else {
				err = s.insert(ctx, u, r, by)
			}
			if !errors.Is(err, store.ErrOvertaken) {
				batch = public(r.stored, r.gateway)
				return err
			}
		}
	})
	if err != nil {
		return payment.Batch{}, false, err
	}
	select {
	case s.wake <- struct{}{}:
	default:
	}
	return batch, replayed, nil
}

func (r *review) check(c payment.BatchConfirmation) error {
	switch {
	case r.ErrorCount > 0:
		return payment.Invalid("file", "has errors (%d), and nothing is paid until it has none; the first is on line %d: %s",
			r.ErrorCount, r.Errors[0].Line, r.Errors[0].Message)
	case c.Count != r.Count || c.Total != r.Total || c.Digest != r.Digest:
		return unconfirmed("digest", "the file is not the one that was confirmed: preview it again")
	case r.TwinCount > 0 && !c.Twins:
		return unconfirmed("twins", "lines %d and %d pay the same amount to the same key: confirm that such twins are all owed", r.Twins[0][0], r.Twins[0][1])
	case len(r.LookAlikes) > 0 && !c.LookAlikes:
		return unconfirmed("lookAlikes", "batch %s pays the same amounts to the same keys (rows in common: %d): confirm that they are owed again",
			r.LookAlikes[0].Name, r.LookAlikes[0].Shared)
	case r.MayBeNew() && !c.AfterRestore && !c.NeverGiven:
		return &payment.Error{Code: payment.Conflict, Fields: []string{"afterRestore", "neverGiven"},
			Message: "the database was restored, and may have forgotten paying this batch: confirm that it was never given before, " +
				"or else that any rows which failed in it have been cancelled"}
	case r.AfterRestore && !r.MayBeNew() && !c.AfterRestore:
		return unconfirmed("afterRestore", "the database was restored, and may have forgotten which rows of this batch had failed: "+
			"cancel those, or confirm that there were none")
	}
	return nil
}

func unconfirmed(field, format string, args ...any) error {
	return &payment.Error{Code: payment.Conflict, Fields: []string{field}, Message: fmt.Sprintf(format, args...)}
}

func (s *Service) insert(ctx context.Context, u *upload, r *review, by string) error {
	chunks, err := pack(u.Rows)
	r.stored = &store.Payout{
		Seq: r.lastSeq + 1, Name: u.name, Digest: u.digest, All: payment.Tally{Count: r.Count, Total: r.Total},
		Chunks: int64(len(chunks)), CreatedBy: by, CreatedAt: now(),
		Epoch: r.gateway.Epoch, AskFirst: r.AfterRestore, InRecovery: r.AfterRestore && !r.neverGiven,
		LastEvent: r.gateway.LastEvent,
	}
	if err != nil {
		return err
	}
	return s.store.InsertPayout(ctx, *r.stored, chunks, u.fingerprint, r.auditLine(by, "batch.pay"))
}

func (s *Service) release(ctx context.Context, r *review, by string) error {
	if !held(r.stored, r.gateway) {
		return nil
	}
	// Feeding it again from the start repeats each row, which confirms those that were open at the rewind.
	r.stored.Fed, r.stored.Refused = 0, payment.Tally{}
	r.stored.Epoch, r.stored.AskFirst, r.stored.InRecovery = r.gateway.Epoch, true, true
	return s.store.UpdatePayout(ctx, r.stored, r.auditLine(by, "batch.release"))
}

func (r *review) auditLine(by, action string) store.AuditLine {
	detail := fmt.Sprintf("%d rows, %s", r.Count, r.Total)
	if r.TwinCount > 0 {
		detail += "; twins confirmed"
	}
	if len(r.LookAlikes) > 0 {
		detail += "; confirmed though like " + r.LookAlikes[0].Name
	}
	if r.neverGiven {
		detail += "; confirmed as never given before a restore"
	} else if r.AfterRestore {
		detail += "; confirmed after a restore"
	}
	return store.AuditLine{At: now(), Who: by, Action: action, Subject: r.Name, Detail: detail}
}

package batch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
)

// Pay is PayFiles for a payout file alone.
func (s *Service) Pay(ctx context.Context, name string, file io.Reader, confirmed payment.BatchConfirmation, by string) (payment.Batch, bool, error) {
	return s.PayFiles(ctx, name, Alone(file, payment.BatchChoices{}), confirmed, by)
}

// PayFiles stores a file whole under a name, if it is what was confirmed and no row is in error. Run then
// pays it. The same rows under the same name are a replay, which also lets a held batch go on. Before either,
// it cancels the rows that a result file reports as unpaid. by names the person, for the audit log.
func (s *Service) PayFiles(
	ctx context.Context, name string, source Source, confirmed payment.BatchConfirmation, by string,
) (batch payment.Batch, replayed bool, err error) {
	err = s.withUpload(ctx, name, source, func(u *upload) error {
		for {
			r, err := s.review(ctx, u)
			if err != nil {
				return err
			}
			if err := r.check(confirmed); err != nil {
				return err
			}
			r.neverGiven = r.MayBeNew() && !confirmed.AfterRestore
			if err := s.askAboutOriginalIDs(ctx, u, r); err != nil {
				return err
			}
			if r.tooLate, err = s.cancelUnpaid(ctx, r); err != nil {
				return err
			}
			if replayed = r.stored != nil; replayed {
				err = s.release(ctx, r, by)
			} else {
				err = s.insert(ctx, u, r, by)
			}
			if err == nil {
				batch = public(r.stored, r.gateway)
				batch.TooLate = r.tooLate
			}
			if !errors.Is(err, store.ErrOvertaken) {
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
	case c.Count != r.Count || c.Total != r.Total || withoutMark(c.Digest) != withoutMark(r.Digest):
		return unconfirmed("digest", "the file is not the one that was confirmed: preview it again")
	case r.TwinCount > 0 && !c.Twins:
		return unconfirmed("twins", "lines %d and %d pay the same amount to the same key: confirm that such twins are all owed", r.Twins[0][0], r.Twins[0][1])
	case len(r.LookAlikes) > 0 && !c.LookAlikes:
		return unconfirmed("lookAlikes", "batch %s pays the same amounts to the same keys (rows in common: %d): confirm that they are owed again",
			r.LookAlikes[0].Name, r.LookAlikes[0].Shared)
	case len(r.LookAlikes) > 0 && c.Digest != r.Digest:
		return unconfirmed("lookAlikes", "the batches that pay the same amounts to the same keys are now %s, "+
			"which is not what the preview showed: preview the file again", r.lookAlikeNames())
	}
	return r.checkEarlierRun(c)
}

func (r *review) checkEarlierRun(c payment.BatchConfirmation) error {
	switch {
	case c.ResultDigest != r.Confirmation().ResultDigest && (r.Result != nil || r.AfterRestore):
		return unconfirmed("resultDigest", "the result file is missing, or is not the one that was confirmed: preview both files again")
	case c.NeverGiven && r.Result != nil && r.stored == nil && !r.Recovering:
		return unconfirmed("neverGiven", "the result file shows that this batch was given before, so it could be paid twice")
	case c.AfterRestore, !r.NeedsAfterRestore(), r.MayBeNew() && c.NeverGiven:
		return nil
	case r.Result != nil:
		return unconfirmed("afterRestore", "the result file was written before its run ended (rows still pending: %d): "+
			"confirm that none of those failed or was cancelled afterwards", r.Result.Pending.Count)
	case r.MayBeNew():
		return &payment.Error{Code: payment.Conflict, Fields: []string{"afterRestore", "neverGiven"},
			Message: "the database was restored, and may have forgotten paying this batch: confirm that it was never given before, " +
				"or else " + giveResultOrVouch}
	default:
		return unconfirmed("afterRestore", "the database was restored, and may have forgotten which rows of this batch had failed: %s",
			giveResultOrVouch)
	}
}

const giveResultOrVouch = "give that run's result file. With none, confirm that each row which failed or was cancelled in it " +
	"is still owed, or has had its id cancelled since"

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

// release reads the batch afresh for each try, since its tallies go on changing while a large file is reviewed.
func (s *Service) release(ctx context.Context, r *review, by string) (err error) {
	for {
		if r.stored, err = s.stored(ctx, r.Name); err != nil {
			return err
		}
		if held(r.stored, r.gateway) {
			// Feeding it again from the start repeats each row, which confirms those that were open at the rewind.
			r.stored.Fed, r.stored.Refused, r.stored.Waiting = 0, payment.Tally{}, ""
			r.stored.Epoch, r.stored.AskFirst, r.stored.InRecovery = r.gateway.Epoch, true, true
		} else if len(r.unpaid) == 0 {
			return nil
		}
		if err = s.store.UpdatePayout(ctx, r.stored, r.auditLine(by, "batch.release")); !errors.Is(err, store.ErrOvertaken) {
			return err
		}
	}
}

func (r *review) auditLine(by, action string) store.AuditLine {
	detail := fmt.Sprintf("%d rows, %s", r.Count, r.Total)
	if r.TwinCount > 0 {
		detail += "; twins confirmed"
	}
	if len(r.LookAlikes) > 0 {
		detail += "; confirmed though like " + r.lookAlikeNames()
	}
	if r.neverGiven {
		detail += "; confirmed as never given before a restore"
	} else if r.AfterRestore || r.Result != nil {
		detail += "; confirmed after a restore, " + r.describeEarlierRun()
	}
	return store.AuditLine{At: now(), Who: by, Action: action, Subject: r.Name, Detail: detail}
}

func (r *review) lookAlikeNames() string {
	names := make([]string, len(r.LookAlikes))
	for i, other := range r.LookAlikes {
		names[i] = other.Name
	}
	return clipped(strings.Join(names, ", "))
}

// clipped keeps a list short enough for a message or a line of the audit log.
func clipped(list string) string {
	const longest = 500
	if len(list) <= longest {
		return list
	}
	return strings.ToValidUTF8(list[:longest], "") + "…"
}

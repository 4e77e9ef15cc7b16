package batch

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
)

// This file deals with a run of the batch that a restore has wiped out. The providers remember the rows that
// it paid. Only its result file remembers those that it did not, which may since have been paid another way.

var errRunUnknown = &payment.Error{Code: payment.Conflict, Fields: []string{"result"},
	Message: "the result file shows that this batch has run, but the gateway does not know it, so it could be paid twice. " +
		"If the database was lost or restored, run pixonce recover --as-of with a time before that run. " +
		"If that run was on another gateway, such as a sandbox, leave its result file out"}

// readEarlierRun matches the result file, if there is one, with the batch.
func (s *Service) readEarlierRun(u *upload, r *review) (err error) {
	switch {
	case u.result == nil, len(u.Errors) > 0:
		return nil
	case r.stored == nil && !r.AfterRestore:
		return errRunUnknown
	case !r.AfterRestore && (!r.stored.InRecovery || r.stored.FinishedAt != 0):
		return nil // no restore bears on the batch, so the database knows more than the file does
	}
	if r.told, err = s.toldByID(u); err != nil {
		return err
	}
	r.Result = &payment.EarlierResult{}
	digest := sha256.New()
	for _, row := range u.Rows {
		status := r.told[row.ExternalID]
		fmt.Fprintln(digest, row.ExternalID, status)
		if status == payment.Pending {
			countIn(&r.Result.Pending, row)
		} else if unpaid(status) {
			countIn(&r.Result.Unpaid, row)
			r.unpaid = append(r.unpaid, row)
		}
	}
	r.Result.Digest = hex.EncodeToString(digest.Sum(nil))
	if len(r.unpaid) > 0 {
		r.Result.WaitSeconds = int64(math.Ceil(max(s.engine.Rules().LandedAt(&r.gateway).Sub(now()), 0).Seconds()))
	}
	return nil
}

func countIn(tally *payment.Tally, row payment.BatchRow) {
	tally.Count++
	tally.Total += row.Amount
}

// toldByID gives the status of each row. It refuses a result that lacks a row, since that one may have failed.
func (s *Service) toldByID(u *upload) (map[string]payment.Status, error) {
	told, err := ReadResult(u.result)
	if err != nil {
		return nil, err
	}
	listed := map[string]bool{}
	for i := range told {
		identity, _ := s.store.Secret().Identify(told[i].ExternalID) // a bad id comes back empty, which no row's is
		told[i].ExternalID = identity.ExternalID
		if len(u.originalIDs) > 0 && identity.ExternalID != "" {
			listed[identity.ExternalID] = true
		}
	}
	u.takeOriginalIDs(listed)
	statuses := make(map[string]payment.Status, len(u.Rows))
	for _, row := range u.Rows {
		statuses[row.ExternalID] = ""
	}
	for _, row := range told {
		id := row.ExternalID
		switch _, inBatch := statuses[id]; {
		case !inBatch:
			return nil, badResult("is of another batch: the id on its line %d is not in this one. "+
				"Give the name and the file that were paid, and check that no spreadsheet has changed the ids", row.Line)
		case statuses[id] != "":
			return nil, badResult("line %d repeats an id", row.Line)
		}
		statuses[id] = row.Status
	}
	for _, row := range u.Rows {
		if statuses[row.ExternalID] == "" {
			return nil, badResult("has no status for line %d of the payout file: give the whole result", row.Line)
		}
	}
	return statuses, nil
}

// cancelUnpaid cancels the rows that the result file reports as unpaid, a chunk to a commit. It gives the lines
// of those that a provider may have after all. If it fails, a repeat goes on from where it stopped.
func (s *Service) cancelUnpaid(ctx context.Context, r *review) (tooLate []int, err error) {
	if r.Result != nil && r.Result.WaitSeconds > 0 {
		return nil, payment.Errorf(payment.Unavailable, "nothing was done: the unpaid rows cannot be cancelled while a request "+
			"from before the recovery may still reach the provider; repeat this one in %d seconds", r.Result.WaitSeconds)
	}
	for rows := range slices.Chunk(r.unpaid, chunkRows) {
		items, err := s.items(ctx, r.Name, rows)
		if err != nil {
			return nil, err
		}
		// Another operation that has taken a row's id is not this batch's to cancel.
		items = slices.DeleteFunc(items, func(it item) bool { return it.invalid != nil || it.taken(r.Name) })
		cancels := make([]core.Command, len(items))
		for i, it := range items {
			cancels[i] = &core.Cancel{Identity: it.create.Identity}
		}
		refusals, err := s.engine.DoAll(ctx, cancels)
		if err != nil {
			return nil, err
		}
		for i, refusal := range refusals {
			if payment.CodeOf(refusal) == payment.TooLate {
				tooLate = append(tooLate, items[i].Line)
			} else if refusal != nil {
				return nil, payment.Errorf(payment.Unavailable,
					"the batch was not taken, since line %d could not be cancelled: %v", items[i].Line, refusal)
			}
		}
	}
	return tooLate, nil
}

// describeEarlierRun says, for the audit log, what was done about the rows of a forgotten run.
func (r *review) describeEarlierRun() string {
	if r.Result == nil {
		return "with no result file"
	}
	facts := []string{fmt.Sprintf("with a result file: %d unpaid", r.Result.Unpaid.Count)}
	if r.Result.Pending.Count > 0 {
		facts = append(facts, fmt.Sprintf("%d pending", r.Result.Pending.Count))
	}
	if len(r.tooLate) > 0 {
		facts = append(facts, fmt.Sprintf("%d too late to cancel", len(r.tooLate)))
	}
	return strings.Join(facts, ", ")
}

package batch

import (
	"context"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
)

// Why a batch whose rows are all operations does not end by itself.
const (
	waitsForRecovery = "the gateway is in recovery, and sends nothing until an admin resumes it"
	waitsForPause    = "the gateway is paused, and sends nothing until an admin resumes it"
	waitsForApproval = "some rows wait for an admin to approve or cancel them"
	waitsForReview   = "some rows wait for an admin to decide their cases"
)

// sampledRows is how many of a batch's pending rows are looked at. Rows that wait for a person are all that
// is left in the end, so a sample finds them by then.
const sampledRows = 100

// whyStopped says why the gateway sends nothing, or gives "".
func whyStopped(gateway core.Gateway) string {
	switch {
	case gateway.Recovering:
		return waitsForRecovery
	case gateway.Paused:
		return waitsForPause
	default:
		return ""
	}
}

// whoIsAwaited says what a person must do for some of a batch's rows, or gives "".
func (s *Service) whoIsAwaited(ctx context.Context, p *store.Payout) (string, error) {
	for before := int64(0); ; {
		sample, next, err := s.store.Operations(ctx, payment.Filter{Batch: p.Name, Status: payment.Pending}, before, sampledRows)
		if err != nil {
			return "", err
		}
		for i := range sample {
			if stage := sample[i].Stage(); stage == payment.StageApproval {
				return waitsForApproval, nil
			} else if stage == payment.StageReview {
				return waitsForReview, nil
			}
		}
		if before = next; len(sample) > 0 || next == 0 {
			return "", nil
		}
	}
}

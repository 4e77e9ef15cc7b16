package batch

import (
	"context"
	"io"
	"strconv"
	"strings"

	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/payoutfile"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
)

// statusRefused stands, in a result file, for a row whose id another operation took.
const statusRefused = "REFUSED"

var resultColumns = []string{"line", "externalId", "status", "reason", "amount", "pixKey", "pixKeyType", "taxId", "wallet", "description", "endToEndId"}

// Result is a row, and how it stands.
type Result struct {
	payment.BatchRow
	Status, Reason, EndToEndID string
}

// WriteResult writes each row as it stands, as CSV, in the order and with the line numbers of the file
// that was stored. It holds one chunk at a time. For a name that is not stored it writes nothing.
// mask, if set, may change each row before it is written.
func (s *Service) WriteResult(ctx context.Context, name string, out io.Writer, mask func(*Result)) error {
	stored, err := s.stored(ctx, name)
	if err != nil {
		return err
	}
	writer := payoutfile.NewWriter(out)
	if err := writer.Write(resultColumns...); err != nil {
		return err
	}
	for number := range stored.Chunks {
		items, err := s.storedItems(ctx, stored, number)
		if err != nil {
			return engine.Unanswered(err)
		}
		for i := range items {
			result := items[i].result(stored)
			if mask != nil {
				mask(&result)
			}
			if err := writer.Write(result.cells()...); err != nil {
				return err
			}
		}
	}
	return writer.Flush()
}

func (it *item) result(p *store.Payout) Result {
	r := Result{BatchRow: it.BatchRow, Status: string(payment.Pending), Reason: "not started"}
	if it.taken(p.Name) {
		r.Status, r.Reason = statusRefused, "Another operation took this id. Look it up before you pay this row."
	} else if it.existing != nil {
		op := it.existing.Public()
		r.Status, r.Reason, r.EndToEndID = string(op.Status), string(op.Stage), string(op.EndToEndID)
		if op.Failure != nil {
			r.Reason = strings.TrimSpace(string(op.Failure.Code) + " " + op.Failure.ProviderCode)
		} else if op.Approval != nil {
			r.Reason += " " + string(op.Approval.Reason)
		}
	}
	return r
}

func (r *Result) cells() []string {
	return []string{
		strconv.Itoa(r.Line), r.ExternalID, r.Status, r.Reason, payoutfile.AmountCell(r.Amount),
		r.PixKey, string(r.PixKeyType), r.TaxID, r.Wallet, r.Description, r.EndToEndID,
	}
}

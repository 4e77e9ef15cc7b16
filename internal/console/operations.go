package console

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/pixonce/pixonce/internal/payoutfile"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

var (
	kinds    = []payment.Kind{payment.Withdrawal, payment.Deposit, payment.Refund, payment.Transfer}
	statuses = []payment.Status{payment.Pending, payment.Succeeded, payment.Failed, payment.Cancelled, payment.Expired}
	stages   = []payment.Stage{
		payment.StageQueued, payment.StageApproval, payment.StageSending, payment.StageProcessing, payment.StageUnknown, payment.StageReview,
	}

	errBadDates = refusal{http.StatusBadRequest, "operations.bad_dates"}
)

type operationList struct {
	payment.Page[payment.Operation]
	Filter    payment.Filter
	Query     url.Values
	Kinds     []payment.Kind
	Statuses  []payment.Status
	Stages    []payment.Stage
	Providers []string
}

func (c *console) operations(v *visit) (err error) {
	list := operationList{Query: v.URL.Query(), Kinds: kinds, Statuses: statuses, Stages: stages}
	for _, p := range c.Engine.Rules().Providers {
		list.Providers = append(list.Providers, p.Name)
	}
	if list.Filter, err = v.filter(); err == nil {
		list.Page, err = c.Engine.Operations(v.Context(), list.Filter, v.paging())
	}
	return c.render(v, page{name: "operations", section: "operations", title: v.say("nav.operations"), refused: err, data: list})
}

// filter reads the list's form. Its dates are days in Brasília, and both are included.
func (v *visit) filter() (f payment.Filter, err error) {
	f = payment.Filter{Kind: payment.Kind(v.query("kind")), Provider: v.query("provider"), Wallet: v.query("wallet"), Batch: v.query("batch")}
	if state := v.query("status"); slices.Contains(stages, payment.Stage(state)) {
		f.Stage = payment.Stage(state)
	} else {
		f.Status = payment.Status(state)
	}
	if f.Kind != "" && !slices.Contains(kinds, f.Kind) || f.Status != "" && !slices.Contains(statuses, f.Status) {
		return f, errUnreadable
	}
	if sealed := v.query("party"); sealed != "" {
		if f.Party, err = v.token.unseal(sealedTerm, sealed); err != nil {
			return f, err
		}
	}
	if f.From, err = v.midnight("from", 0); err != nil {
		return f, err
	}
	if f.To, err = v.midnight("to", oneDay); err == nil && !f.To.IsZero() && !f.From.Before(f.To) {
		err = errBadDates
	}
	return f, err
}

func (v *visit) midnight(name string, offset time.Duration) (time.Time, error) {
	if v.query(name) == "" {
		return time.Time{}, nil
	}
	midnight, err := time.ParseInLocation(time.DateOnly, v.query(name), pix.Brasilia)
	if err != nil {
		return time.Time{}, errBadDates
	}
	return midnight.Add(offset), nil
}

func (c *console) exportOperations(v *visit) error {
	filter, err := v.filter()
	if err != nil {
		return err
	}
	return sheet[payment.Operation]{
		name: "operations",
		columns: []string{"field.time_zone", "field.external_id", "field.kind", "field.status", "field.amount", "field.wallet", "field.to_wallet",
			"field.pix_key", "field.tax_id", "field.description", "field.batch", "field.provider", "field.end_to_end_id", "field.failure"},
		list: func(ctx context.Context, paging payment.Paging) (payment.Page[payment.Operation], error) {
			return c.Engine.Operations(ctx, filter, paging)
		},
		row: func(op payment.Operation) []string {
			var kind, taxID, failure string
			if op.Kind != "" {
				kind = v.term("kind", op.Kind)
			}
			if op.TaxID != "" {
				taxID = op.TaxID.Masked()
			}
			if op.Failure != nil {
				failure = v.term("failure", op.Failure.Code)
			}
			return []string{timeCell(op.CreatedAt), op.ExternalID, kind, v.term("status", op.Status), payoutfile.AmountCell(op.Amount), cmp.Or(op.Wallet, op.From), op.To,
				keyOf(op).Masked(), taxID, maskAbout(op, op.Description), op.Batch, op.Provider, string(op.EndToEndID), failure}
		},
	}.send(c, v)
}

package console

import (
	"cmp"
	"context"
	"mime"
	"net/http"
	"slices"
	"time"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/payoutfile"
	"github.com/pixonce/pixonce/internal/reconcile"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// patience is how long a download may take over each of its pages, and an upload in all.
const patience = 2 * time.Minute

// sheet is a list as CSV. Its columns are keys of the catalogue.
type sheet[T any] struct {
	name    string
	columns []string
	list    func(context.Context, payment.Paging) (payment.Page[T], error)
	row     func(T) []string
}

// send writes the sheet a page at a time, so memory is flat and no snapshot stays open.
func (s sheet[T]) send(c *console, v *visit) error {
	paging := payment.Paging{Limit: payment.MaxPageSize}
	found, err := s.list(v.Context(), paging)
	if err != nil {
		return err
	}
	v.offerCSV(s.name + time.Now().In(pix.Brasilia).Format("-2006-01-02"))
	out := payoutfile.NewWriter(v.w)
	header := make([]string, len(s.columns))
	for i, column := range s.columns {
		header[i] = v.say(column)
	}
	_ = out.Write(header...) // Flush reports it
	for {
		_ = http.NewResponseController(v.w).SetWriteDeadline(time.Now().Add(patience))
		for _, item := range found.Data {
			_ = out.Write(s.row(item)...)
		}
		if err = out.Flush(); err == nil && found.Next == "" {
			return nil
		} else if err == nil {
			paging.After = found.Next
			found, err = s.list(v.Context(), paging)
		}
		if err != nil {
			c.breakOff(v, err)
		}
	}
}

func (v *visit) offerCSV(name string) {
	v.w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	v.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name + ".csv"}))
}

// breakOff fails a download that has begun, so that half a file cannot pass for a whole one.
func (c *console) breakOff(v *visit, err error) {
	c.logFailure(v, err)
	panic(http.ErrAbortHandler)
}

func timeCell(t time.Time) string { return t.In(pix.Brasilia).Format(time.DateTime) }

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

func (c *console) exportWallets(v *visit) error {
	return sheet[payment.Wallet]{
		name: "wallets", columns: []string{"field.wallet", "field.available", "field.held"}, list: c.walletPage,
		row: func(w payment.Wallet) []string {
			return []string{w.ID, payoutfile.AmountCell(w.Available), payoutfile.AmountCell(w.Held)}
		},
	}.send(c, v)
}

func (c *console) exportStatement(v *visit) error {
	return sheet[payment.Entry]{
		name:    "statement",
		columns: []string{"field.time_zone", "field.wallet", "field.amount", "field.balance", "field.counterparty", "field.external_id", "field.end_to_end_id"},
		list: func(ctx context.Context, paging payment.Paging) (payment.Page[payment.Entry], error) {
			return c.Engine.Entries(ctx, v.query("id"), paging)
		},
		row: func(e payment.Entry) []string {
			return []string{timeCell(e.CreatedAt), e.Account, payoutfile.AmountCell(e.Amount), payoutfile.AmountCell(e.Balance), e.Counterparty, e.ExternalID, string(e.EndToEndID)}
		},
	}.send(c, v)
}

func (c *console) exportCases(v *visit) error {
	return sheet[payment.Case]{
		name: "cases",
		columns: []string{"field.time_zone", "field.case", "field.kind", "field.amount", "field.provider", "field.external_id", "field.end_to_end_id",
			"field.outcome", "field.who", "field.reason"},
		list: func(ctx context.Context, paging payment.Paging) (payment.Page[payment.Case], error) {
			paging.Limit = pageSize // each is read with its evidence, which can be large
			return c.Engine.Cases(ctx, v.query("resolved") != "", paging)
		},
		row: func(found payment.Case) []string {
			op, m, r := cmp.Or(found.Operation, &payment.Operation{}), cmp.Or(found.Movement, &payment.Movement{}), cmp.Or(found.Resolution, &payment.Resolution{})
			return []string{timeCell(found.OpenedAt), found.ID, v.term("case_type", found.Type), payoutfile.AmountCell(amountAtStake(found)), found.Provider,
				op.ExternalID, string(m.EndToEndID), v.term("resolution", r.Action), r.By, maskText(r.Reason)}
		},
	}.send(c, v)
}

// amountAtStake is the sum that a case is about, or zero.
func amountAtStake(c payment.Case) pix.Amount {
	switch {
	case c.Movement != nil:
		return c.Movement.Amount
	case c.Operation != nil:
		return c.Operation.Amount
	default:
		return c.Amount
	}
}

func (c *console) exportFindings(v *visit) error {
	report, err := c.reportAt(v)
	if err != nil {
		return err
	}
	return sheet[reconcile.Finding]{
		name:    "reconciliation",
		columns: []string{"field.day", "field.cause", "field.amount", "field.external_id", "field.end_to_end_id", "field.outcome", "field.case"},
		list: func(context.Context, payment.Paging) (payment.Page[reconcile.Finding], error) {
			return payment.Page[reconcile.Finding]{Data: slices.Concat(report.Differences, report.Repairs)}, nil
		},
		row: func(f reconcile.Finding) []string {
			outcome := cmp.Or(v.term("case_type", f.CaseType), v.term("event", f.Event))
			return []string{f.Date, v.term("cause", f.Cause), payoutfile.AmountCell(f.Amount), f.ExternalID, string(f.EndToEndID), outcome, f.CaseID}
		},
	}.send(c, v)
}

func (c *console) exportAudit(v *visit) error {
	return sheet[access.AuditEntry]{
		name: "audit", columns: []string{"field.time_zone", "field.who", "field.action", "field.subject", "field.detail"}, list: c.Keys.AuditLog,
		row: func(e access.AuditEntry) []string {
			return []string{timeCell(e.At), e.Who, e.Action, e.Subject, maskText(e.Detail)}
		},
	}.send(c, v)
}

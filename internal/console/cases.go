package console

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/payoutfile"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

var errNothingToRefund = refusal{http.StatusConflict, "case.nothing_to_refund"}

func (c *console) cases(v *visit) error {
	resolved := v.query("resolved") != ""
	found, err := c.Engine.Cases(v.Context(), resolved, v.paging())
	if err != nil {
		return err
	}
	return c.render(v, page{name: "cases", section: "cases", title: v.say("nav.cases"), data: struct {
		payment.Page[payment.Case]
		Resolved bool
	}{found, resolved}})
}

type caseView struct {
	payment.Case
	Revealed bool
	// Refundable is what could go back to the payer, under RefundID. The id is in the form, so that
	// sending the form twice refunds once.
	Refundable pix.Amount
	RefundID   uuid.UUID
	// Returned is how much of the Pix has gone back, and would follow it to a wallet.
	Returned pix.Amount
	// Typed is a form that was refused, to be shown again.
	Typed url.Values
}

// Net is what assigning the Pix would change a wallet by, once its returns have followed it.
func (c caseView) Net() pix.Amount {
	if c.Movement.Direction == payment.Out {
		return c.Returned - c.Movement.Amount
	}
	return c.Movement.Amount - c.Returned
}

// AllReturned reports whether the case is about a Pix in suspense of which nothing is left.
func (c caseView) AllReturned() bool {
	return c.Returned > 0 && c.Net() == 0 && slices.Contains(c.Actions, payment.Assign)
}

func casePath(id string) string { return Root + "/cases/" + id }

func (c *console) oneCase(v *visit) error { return c.showCase(v, false, nil) }

// revealEvidence counts as a reveal, since a provider's raw text names people.
func (c *console) revealEvidence(v *visit) error { return c.showCase(v, true, nil) }

func (c *console) showCase(v *visit, reveal bool, refused error) (err error) {
	shown := caseView{Revealed: reveal, RefundID: uuid.New(), Typed: v.PostForm}
	if shown.Case, err = c.Engine.Case(v.Context(), v.PathValue("id")); err != nil {
		return err
	}
	if reveal {
		if err := c.audit(v, "case.reveal", shown.ID, ""); err != nil {
			return err
		}
	}
	if shown.Refundable, err = c.refundable(v.Context(), shown.Case); err != nil {
		return err
	}
	if shown.Returned, err = c.returnedInSuspense(v.Context(), shown.Movement); err != nil {
		return err
	}
	return c.render(v, page{name: "case", section: "cases", title: v.term("case_type", shown.Type), refused: refused, address: casePath(shown.ID), data: shown})
}

func (c *console) resolve(v *visit) error {
	resolved, _, err := c.Engine.Resolve(v.Context(), v.PathValue("id"), payment.ResolveRequest{
		Action: payment.Action(v.field("action")), Reason: v.field("reason"),
		EndToEndID: pix.EndToEndID(v.field("endToEndId")), Wallet: v.field("wallet"),
	}, v.who.String())
	if err != nil {
		return c.showCase(v, false, err)
	}
	if err := c.Keys.AuditResolution(v.Context(), resolved); err != nil {
		return err
	}
	return v.done(casePath(resolved.ID), "done.resolved")
}

// refundable gives what to offer to send back of an open case's Pix in suspense. The core has the
// last word on the amount.
func (c *console) refundable(ctx context.Context, open payment.Case) (left pix.Amount, err error) {
	m := open.Movement
	if open.Resolution != nil || m == nil || m.Direction != payment.In || m.Wallet != payment.Suspense || m.OriginalEndToEndID != "" {
		return 0, nil
	}
	movements, err := c.store.Movements(ctx, m.EndToEndID)
	for _, other := range movements {
		if other.Original == "" && other.Direction == payment.In {
			left += other.Amount - other.Reserved
		} else if other.Original != "" && other.Direction == payment.Out {
			left -= other.Amount
		}
	}
	return max(left, 0), err
}

// returnedInSuspense sums the returns that have been set against a Pix in suspense.
func (c *console) returnedInSuspense(ctx context.Context, m *payment.Movement) (returned pix.Amount, err error) {
	if m == nil || m.Wallet != payment.Suspense {
		return 0, nil
	}
	movements, err := c.store.Movements(ctx, m.EndToEndID)
	for _, other := range movements {
		if other.Original == m.EndToEndID && other.Direction != m.Direction && other.Account == payment.Suspense && !other.Parked {
			returned += other.Amount
		}
	}
	return returned, err
}

func (c *console) refund(v *visit) error {
	ctx := v.Context()
	id, err := uuid.Parse(v.field("id"))
	if err != nil {
		return errUnreadable
	}
	if _, err := c.Engine.Operation(ctx, id.String(), 0); err == nil {
		return v.goTo(c.operationPath(id.String()))
	}
	open, err := c.Engine.Case(ctx, v.PathValue("id"))
	if err != nil {
		return err
	}
	left, err := c.refundable(ctx, open)
	if err != nil {
		return err
	} else if left == 0 || left.Decimal() != v.field("amount") {
		return c.showCase(v, false, errNothingToRefund)
	}
	// Logged first, so that no money leaves without a name beside it.
	if err := c.audit(v, "case.refund", open.ID, left.String()+", "+id.String()); err != nil {
		return err
	}
	if _, err := c.Engine.Refund(ctx, payment.RefundRequest{ExternalID: id.String(), EndToEndID: open.Movement.EndToEndID, Amount: left}); err != nil {
		return c.showCase(v, false, err)
	}
	return v.goTo(c.operationPath(id.String()))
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

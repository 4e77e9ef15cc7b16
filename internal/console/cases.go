package console

import (
	"cmp"
	"context"
	"net/url"
	"slices"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/payoutfile"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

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
	// Suspended is nil unless the case's Pix is in suspense.
	Suspended *suspended
	// Warning is why a payout that an admin has just tried to mark as not paid may still be paid.
	Warning string
	// Typed is a form that was refused, to be shown again.
	Typed url.Values
}

// Choices lists what an admin may decide. Money that a dismissal left in suspense can still be assigned.
func (c caseView) Choices() []payment.Action {
	switch {
	case c.Resolution == nil:
		return c.Actions
	case c.Resolution.Action == payment.Dismiss && slices.Contains(c.Actions, payment.Assign) && c.Suspended.HasMoney():
		return []payment.Action{payment.Assign}
	default:
		return nil
	}
}

// AllReturned reports whether the case is about a Pix in suspense of which nothing is left.
func (c caseView) AllReturned() bool {
	return c.Suspended != nil && !c.Suspended.HasMoney() && slices.Contains(c.Actions, payment.Assign)
}

func casePath(id string) string { return Root + "/cases/" + id }

func (c *console) oneCase(v *visit) error { return c.showCase(v, false, nil) }

// revealEvidence counts as a reveal, since a provider's raw text names people.
func (c *console) revealEvidence(v *visit) error { return c.showCase(v, true, nil) }

func (c *console) showCase(v *visit, reveal bool, refused error) (err error) {
	shown := caseView{Revealed: reveal, Typed: v.PostForm}
	if shown.Case, err = c.Engine.Case(v.Context(), v.PathValue("id")); err != nil {
		return err
	}
	if reveal {
		if err := c.audit(v, "case.reveal", shown.ID, ""); err != nil {
			return err
		}
	}
	if m := shown.Movement; m != nil {
		if shown.Suspended, err = c.suspended(v.Context(), core.MovementID{EndToEndID: m.EndToEndID, Direction: m.Direction}); err != nil {
			return err
		}
	}
	if payment.NeedsMayStillPay(refused) {
		shown.Warning = refused.Error()
	}
	return c.render(v, page{name: "case", section: "cases", title: v.term("case_type", shown.Type), refused: refused, address: casePath(shown.ID), data: shown})
}

func (c *console) resolve(v *visit) error {
	request := payment.ResolveRequest{
		Action: payment.Action(v.field("action")), Reason: v.field("reason"),
		EndToEndID: pix.EndToEndID(v.field("endToEndId")), Wallet: v.field("wallet"),
	}
	resolved, _, err := c.Engine.Resolve(v.Context(), v.PathValue("id"), request, v.who.String())
	// The box holds the warning that its page showed, and accepts no other.
	if payment.NeedsMayStillPay(err) && v.field("mayStillPay") == err.Error() {
		request.MayStillPay = true
		resolved, _, err = c.Engine.Resolve(v.Context(), v.PathValue("id"), request, v.who.String())
	}
	if err != nil {
		return c.showCase(v, false, err)
	}
	return c.decided(v, resolved)
}

// decided records a decision in the audit log, and goes to its case.
func (c *console) decided(v *visit, resolved payment.Case) error {
	if err := c.Keys.AuditResolution(v.Context(), resolved); err != nil {
		return err
	}
	return v.done(casePath(resolved.ID), "done.resolved")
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
				op.ExternalID, string(m.EndToEndID), v.term("resolution", r.Action), r.By, maskReason(found)}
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

package console

import (
	"context"
	"net/http"
	"slices"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

var errNothingToRefund = refusal{http.StatusConflict, "case.nothing_to_refund"}

// suspended is a Pix in suspense, as its case's page and its own show it. The core has the last word on the amounts.
type suspended struct {
	core.Movement
	// Returned is how much of it has gone back, and would follow it to a wallet.
	Returned pix.Amount
	// RefundID is in the refund's form, so that sending the form twice refunds once.
	RefundID uuid.UUID
}

// suspended gives nil for a movement that is not in suspense, or that is a return which goes with its Pix.
func (c *console) suspended(ctx context.Context, id core.MovementID) (*suspended, error) {
	movements, err := c.store.Movements(ctx, id.EndToEndID)
	at := slices.IndexFunc(movements, func(m core.Movement) bool { return m.MovementID == id })
	if at < 0 || movements[at].Account != payment.Suspense {
		return nil, err
	}
	found := &suspended{Movement: movements[at], RefundID: uuid.New()}
	if found.Original != "" && !found.Parked && found.Placement != payment.CasePaidAfterFailed {
		originals, err := c.store.Movements(ctx, found.Original)
		waits := func(m core.Movement) bool { return m.MovementID == found.OriginalID() && m.Account == payment.Suspense }
		if err != nil || slices.ContainsFunc(originals, waits) {
			return nil, err
		}
	}
	for _, other := range movements {
		if other.OriginalID() == id && other.Account == payment.Suspense && !other.Parked {
			found.Returned += other.Amount
		}
	}
	return found, nil
}

// HasMoney reports whether there is such a Pix, and not all of it has gone back.
func (s *suspended) HasMoney() bool { return s != nil && s.Net() != 0 }

// Net is what assigning the Pix would change a wallet by, once its returns have followed it.
func (s *suspended) Net() pix.Amount {
	if s.Direction == payment.Out {
		return s.Returned - s.Amount
	}
	return s.Amount - s.Returned
}

// Refundable is what could go back to the payer.
func (s *suspended) Refundable() pix.Amount {
	if s == nil || s.Direction != payment.In || s.Original != "" {
		return 0
	}
	return max(s.Net()-s.Reserved, 0)
}

func (c *console) assign(v *visit) error {
	id := core.MovementID{EndToEndID: pix.EndToEndID(v.PathValue("id")), Direction: payment.Direction(v.field("direction"))}
	resolved, _, err := c.Engine.Assign(v.Context(), id, v.field("wallet"), v.field("reason"), v.who.String())
	if err != nil {
		return c.showMovement(v, false, err)
	}
	return c.decided(v, resolved)
}

func (c *console) refundFromCase(v *visit) error {
	found, err := c.Engine.Case(v.Context(), v.PathValue("id"))
	if err != nil {
		return err
	}
	if found.Movement == nil || found.Movement.Direction != payment.In {
		return c.showCase(v, false, errNothingToRefund)
	}
	id, err := c.refund(v, found.Movement.EndToEndID, "case.refund", found.ID)
	if err != nil {
		return c.showCase(v, false, err)
	}
	return v.goTo(c.operationPath(id))
}

func (c *console) refundFromPix(v *visit) error {
	id, err := c.refund(v, pix.EndToEndID(v.PathValue("id")), "pix.refund", v.PathValue("id"))
	if err != nil {
		return c.showMovement(v, false, err)
	}
	return v.goTo(c.operationPath(id))
}

// refund sends back what is left of a Pix in suspense, if that is what the form's page showed, and gives the
// operation's id. The action and the subject are for the audit log.
func (c *console) refund(v *visit, original pix.EndToEndID, action, subject string) (externalID string, err error) {
	id, err := uuid.Parse(v.field("id"))
	if err != nil {
		return "", errUnreadable
	}
	c.refunding.Lock()
	defer c.refunding.Unlock()

	ctx := v.Context()
	if stored, err := c.Engine.Operation(ctx, id.String(), 0); err == nil && stored.OriginalEndToEndID == original {
		return stored.ExternalID, nil // the same form again
	}
	found, err := c.suspended(ctx, core.MovementID{EndToEndID: original, Direction: payment.In})
	if err != nil {
		return "", err
	}
	left := found.Refundable()
	if left == 0 || left.Decimal() != v.field("amount") {
		return "", errNothingToRefund
	}
	// Logged first, so that no money leaves without a name beside it.
	if err := c.audit(v, action, subject, left.String()+", "+id.String()); err != nil {
		return "", err
	}
	// A second click makes the browser give up the first request, which the audit log already has.
	_, err = c.Engine.Refund(context.WithoutCancel(ctx), payment.RefundRequest{ExternalID: id.String(), EndToEndID: original, Amount: left})
	return id.String(), err
}

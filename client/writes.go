package client

import (
	"context"
	"net/url"
	"strings"

	"github.com/pixonce/pixonce/payment"
)

// Withdraw sends a Pix. Save r.ExternalID before calling.
func (c *Client) Withdraw(ctx context.Context, r payment.WithdrawalRequest) (payment.Receipt, error) {
	return c.create(ctx, "/v1/withdrawals", r.ExternalID, r)
}

// Deposit makes a charge. The receipt usually holds its BRCode; if not, repeat the call.
func (c *Client) Deposit(ctx context.Context, r payment.DepositRequest) (payment.Receipt, error) {
	return c.create(ctx, "/v1/deposits", r.ExternalID, r)
}

// Refund sends back all or part of a Pix that was received.
func (c *Client) Refund(ctx context.Context, r payment.RefundRequest) (payment.Receipt, error) {
	return c.create(ctx, "/v1/refunds", r.ExternalID, r)
}

// Transfer moves money between two wallets.
func (c *Client) Transfer(ctx context.Context, r payment.TransferRequest) (payment.Receipt, error) {
	return c.create(ctx, "/v1/transfers", r.ExternalID, r)
}

func (c *Client) create(ctx context.Context, path, externalID string, body any) (payment.Receipt, error) {
	if externalID == "" {
		return payment.Receipt{}, payment.Invalid("externalId", "is required: save a random UUID first, and repeat it on every retry")
	}
	op, replayed, err := post(ctx, c, path, body, isOperation(externalID))
	return payment.Receipt{Operation: op, Replayed: replayed}, err
}

// Cancel stops an operation that nothing sent can pay, or reserves an id that the gateway has not
// seen. With no error the operation is CANCELLED or FAILED for good, and its hold can be released.
// Otherwise the code is usually TooLate.
func (c *Client) Cancel(ctx context.Context, externalID string) (payment.Operation, error) {
	return c.act(ctx, externalID, "/cancel")
}

// Ask has the gateway look an operation up at its provider now.
func (c *Client) Ask(ctx context.Context, externalID string) (payment.Operation, error) {
	return c.act(ctx, externalID, "/ask")
}

func (c *Client) act(ctx context.Context, externalID, action string) (payment.Operation, error) {
	path, err := pathTo("operations", "externalId", externalID)
	if err != nil {
		return payment.Operation{}, err
	}
	op, _, err := post(ctx, c, path+action, nil, isOperation(externalID))
	return op, err
}

// Approve lets a payout that waits at payment.StageApproval go on. It needs an admin's key. Set r.Shown to the
// Approval.Reason that the approver saw. The code is Conflict if it awaits no approval, or another one.
func (c *Client) Approve(ctx context.Context, externalID string, r payment.ApproveRequest) (payment.Operation, error) {
	path, err := pathTo("operations", "externalId", externalID)
	if err != nil {
		return payment.Operation{}, err
	}
	op, _, err := post(ctx, c, path+"/approve", r, isOperation(externalID))
	return op, err
}

// Resolve carries out an admin's decision on a case, and reports whether it had been made before.
// See payment.NeedsMayStillPay for a refusal of payment.NotPaid that a person may override.
func (c *Client) Resolve(ctx context.Context, caseID string, r payment.ResolveRequest) (resolved payment.Case, replayed bool, err error) {
	path, err := pathTo("cases", "id", caseID)
	if err != nil {
		return resolved, false, err
	}
	return post(ctx, c, path+"/resolve", r, isResolved)
}

// Assign books a Pix in payment.Suspense to a wallet, whether or not it has an open case. It needs an admin's key,
// and gives the case that records the decision.
func (c *Client) Assign(ctx context.Context, r payment.AssignRequest) (resolved payment.Case, replayed bool, err error) {
	return post(ctx, c, "/v1/suspense/assign", r, isResolved)
}

func isResolved(found payment.Case) bool { return found.Resolution != nil }

// isOperation ignores case, since the gateway lower-cases a UUID.
func isOperation(externalID string) func(payment.Operation) bool {
	return func(op payment.Operation) bool {
		return op.Status != "" && strings.EqualFold(op.ExternalID, externalID)
	}
}

// pathTo names one member of a collection, whatever its id holds.
func pathTo(collection, field, id string) (string, error) {
	if strings.Trim(id, ".") == "" {
		return "", payment.Invalid(field, "is required")
	}
	return "/v1/" + collection + "/" + url.PathEscape(id), nil
}

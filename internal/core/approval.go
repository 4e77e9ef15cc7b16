package core

import (
	"cmp"
	"strings"

	"github.com/pixonce/pixonce/payment"
)

// weighApproval works out what a payout that is next to be sent must wait for, if anything.
func (b *Batch) weighApproval(op *Operation) {
	overdrawn := !op.OverdraftApproved && !b.covered(op)
	b.setOverdrawn(op, overdrawn && op.InDoubt == 0) // the wallet still owes one whose send may yet pay
	var reason payment.ApprovalReason
	switch {
	case op.UnconfirmedEpoch != 0:
		reason = payment.Unconfirmed
	case overdrawn:
		reason = payment.Overdrawn
	}
	if reason != "" && reason != op.Awaits {
		b.record(op, Step{Source: payment.FromGateway, Type: payment.StepAwaitsApproval, Code: string(reason)})
	}
	op.Awaits = reason
}

// covered reports whether a wallet can pay a payout along with its other holds. Those that wait as
// overdrawn do not count, so when a balance covers only one of two payouts, one of them leaves.
func (b *Batch) covered(op *Operation) bool {
	if !payment.IsWallet(op.Account) {
		return true
	}
	account := b.account(op.Account)
	owed := account.Held - account.Overdrawn
	if op.Overdrawn {
		owed += op.Amount
	}
	return account.Balance >= owed
}

func (b *Batch) setOverdrawn(op *Operation, overdrawn bool) {
	switch {
	case overdrawn == op.Overdrawn:
	case overdrawn:
		b.account(op.Account).Overdrawn += op.Amount
	default:
		b.account(op.Account).Overdrawn -= op.Amount
	}
	op.Overdrawn = overdrawn
}

// stopWaiting ends every reason to wait, since the operation has ended or the provider has the payment.
func (b *Batch) stopWaiting(op *Operation) {
	b.setOverdrawn(op, false)
	op.Awaits, op.UnconfirmedEpoch, op.Unasked = "", 0, false
}

// confirm notes that a payout which was open before a recovery is still wanted.
func (b *Batch) confirm(op *Operation) {
	op.UnconfirmedEpoch = 0
	if op.Awaits == payment.Unconfirmed {
		b.sendAfterWaiting(op)
	}
}

func (b *Batch) sendAfterWaiting(op *Operation) {
	op.Awaits, op.Waits = "", 0
	b.send(op, 0)
}

// Approve ends one reason for which a payout waits.
type Approve struct {
	Identity
	request payment.ApproveRequest
	by      string

	Result *Operation
	// Ended is the reason that it ended. It is empty if this was a repeat.
	Ended payment.ApprovalReason
}

// NewApprove checks an approval.
func NewApprove(id Identity, r payment.ApproveRequest, by string) (*Approve, error) {
	var shownErr error
	if r.Shown != "" && r.Shown != payment.Unconfirmed && r.Shown != payment.Overdrawn {
		shownErr = payment.Invalid("shown", "must be unconfirmed or overdrawn")
	}
	if err := cmp.Or(CheckReason(r.Reason), shownErr); err != nil {
		return nil, err
	}
	if by == "" {
		return nil, payment.Invalid("by", "is required")
	}
	return &Approve{Identity: id, request: r, by: by}, nil
}

// CheckReason checks the reason that a person gives for a decision.
func CheckReason(reason string) error {
	if strings.TrimSpace(reason) == "" {
		return payment.Invalid("reason", "is required")
	}
	return checkText("reason", reason, payment.MaxReasonLength)
}

func (c *Approve) prefetch(b *Batch) {
	if op := b.operations.get(c.Key); op != nil {
		b.accounts.get(op.Account)
	}
}

func (c *Approve) decide(b *Batch) error {
	op, err := b.identified(c.Identity)
	if err != nil {
		return err
	} else if op == nil {
		return ErrNoOperation
	}
	c.Result, c.Ended = op, ""
	waiting := op.Stage() == payment.StageApproval
	sameWords := op.ApprovedBy == c.by && op.ApprovedWhy == c.request.Reason
	switch shown := c.request.Shown; {
	case shown == "" && sameWords:
		// A second click, or a retry, must not end a reason that came up after the first.
		return nil
	case waiting && (shown == "" || shown == op.Awaits):
	case sameWords, op.ApprovedBy != "" && !waiting && op.Review == "" && !released(op.Status):
		return nil
	case waiting:
		return payment.Errorf(payment.Conflict, "this operation now waits as %s, which is not what you were shown; look at it again", op.Awaits)
	default:
		return payment.Errorf(payment.Conflict, "this operation awaits no approval")
	}

	c.Ended = op.Awaits
	op.ApprovedBy, op.ApprovedWhy = c.by, c.request.Reason
	b.record(op, Step{Source: payment.FromAdmin, Type: payment.StepApproved, Code: string(c.Ended), Detail: c.by + ": " + c.request.Reason})
	if c.Ended == payment.Unconfirmed {
		op.UnconfirmedEpoch = 0
	} else {
		op.OverdraftApproved = true
	}
	b.sendAfterWaiting(op)
	return nil
}

func released(status payment.Status) bool {
	return status == payment.Failed || status == payment.Cancelled
}

package console

import (
	"net/http"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
)

var errWaitChanged = refusal{http.StatusConflict, "approval.changed"}

// waitingOperation gives the operation of a form, and the reason to wait that the form's page showed.
func (c *console) waitingOperation(v *visit) (*core.Operation, payment.ApprovalReason, error) {
	op, err := c.operationAt(v)
	if err != nil {
		return nil, "", err
	}
	shown := payment.ApprovalReason(v.field("shown"))
	if shown == "" {
		return nil, "", errUnreadable // the core would take it to mean any reason
	}
	return op, shown, nil
}

func (c *console) approve(v *visit) error {
	op, shown, err := c.waitingOperation(v)
	if err != nil {
		return err
	}
	request := payment.ApproveRequest{Reason: v.field("reason"), Shown: shown}
	approved, ended, err := c.Engine.Approve(v.Context(), op.ExternalID, request, v.who.Name)
	if payment.CodeOf(err) == payment.Conflict {
		return c.showOperation(v, false, errWaitChanged)
	} else if err != nil {
		return c.showOperation(v, false, err)
	}
	if err := c.Keys.AuditApproval(v.Context(), v.who.String(), approved, ended, request.Reason); err != nil {
		return err
	}
	if ended == "" {
		return v.done(c.operationPath(op.ExternalID), "done.already_approved")
	}
	return v.done(c.operationPath(op.ExternalID), "done.approved")
}

// reject cancels a payout, if it still waits for the reason that was shown.
func (c *console) reject(v *visit) error {
	op, shown, err := c.waitingOperation(v)
	if err != nil {
		return err
	}
	path, reason := c.operationPath(op.ExternalID), v.field("reason")
	if op.Status == payment.Cancelled {
		return v.done(path, "done.rejected") // a second click
	}
	if op.Stage() != payment.StageApproval || op.Awaits != shown {
		return c.showOperation(v, false, errWaitChanged)
	}
	if err := core.CheckReason(reason); err != nil {
		return c.showOperation(v, false, err)
	}
	rejected, err := c.Engine.Cancel(v.Context(), op.ExternalID)
	if err != nil {
		return c.showOperation(v, false, err)
	} else if rejected.Status != payment.Cancelled {
		return c.showOperation(v, false, errWaitChanged) // it had failed meanwhile
	}
	if err := c.audit(v, "operation.reject", op.ExternalID, string(shown)+": "+reason); err != nil {
		return err
	}
	return v.done(path, "done.rejected")
}

package payment

// ApprovalReason says why a withdrawal or a refund waits for a person.
type ApprovalReason string

// The reasons.
const (
	// Unconfirmed is a payout that was open before a recovery, and that no provider has a record of. It may
	// have been cancelled in the time that was lost. Repeating its request also ends the wait.
	Unconfirmed ApprovalReason = "unconfirmed"
	// Overdrawn is a payout that its wallet's balance no longer covers. Funds also end the wait.
	Overdrawn ApprovalReason = "overdrawn"
)

// Approval explains an operation at StageApproval.
type Approval struct {
	Reason ApprovalReason `json:"reason" doc:"Why it waits. If there are several reasons, the next shows once this one has ended."`
}

// ApproveRequest is an admin's decision that a waiting payout may leave. To reject one, cancel it.
type ApproveRequest struct {
	Reason string `json:"reason"`
	// Shown is the Approval.Reason that the admin saw. If it is empty, the present one is meant.
	Shown ApprovalReason `json:"shown,omitempty" doc:"The approval.reason that the approver saw. The request ends no other. If left out, it ends the present one, unless it repeats the last approval word for word."`
}

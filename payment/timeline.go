package payment

import "time"

// Source says where a step of a timeline came from.
type Source string

// The sources of a timeline's steps.
const (
	FromGateway        Source = "gateway"
	FromReply          Source = "reply"
	FromLookup         Source = "lookup"
	FromWebhook        Source = "webhook"
	FromReconciliation Source = "reconciliation"
	FromCaller         Source = "caller"
	FromAdmin          Source = "admin"
)

// StepType says what happened in a step of a timeline.
type StepType string

// What we did.
const (
	StepSent           StepType = "sent"
	StepLapsed         StepType = "lapsed" // the process that was sending never reported back
	StepRestored       StepType = "restored"
	StepReview         StepType = "review"
	StepCancelled      StepType = "cancelled"
	StepAdopted        StepType = "adopted"         // the money had already moved under this key
	StepRebound        StepType = "rebound"         // it was found at another account, which Code names
	StepAwaitsApproval StepType = "awaits_approval" // Code is the reason
	StepApproved       StepType = "approved"        // Code is the reason that it ended
	StepConfirmed      StepType = "confirmed"       // its request was repeated after a recovery
)

// What we observed.
const (
	StepPaid        StepType = "paid"
	StepFailed      StepType = "failed"
	StepInProgress  StepType = "in_progress"
	StepDraft       StepType = "draft"
	StepExpired     StepType = "expired"
	StepMoved       StepType = "moved" // a Pix or a return that names the operation
	StepNoSuchKey   StepType = "no_such_key"
	StepDuplicate   StepType = "duplicate"
	StepRefused     StepType = "refused"
	StepNoBalance   StepType = "no_balance"
	StepUnavailable StepType = "unavailable"
	StepNotSent     StepType = "not_sent"
	StepUnclear     StepType = "unclear"
	StepUnreadable  StepType = "unreadable"
	StepMentioned   StepType = "mentioned"
)

// Step is one send or observation in an operation's timeline.
type Step struct {
	At     time.Time `json:"at"`
	Source Source    `json:"source"`
	Type   StepType  `json:"type"`
	// Call numbers the provider call that this step made or answers.
	Call int64 `json:"call,omitempty"`
	// Code is the provider's short code, the type of case behind a review, or as the type says.
	Code string `json:"code,omitempty"`
	// Detail is the provider's raw text. Only admins see it.
	Detail string `json:"detail,omitempty"`
}

// Package payment holds the records that pixonce takes and gives: requests, operations, movements,
// events, cases and errors. Their JSON form is the HTTP API's.
package payment

import (
	"encoding/json"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/pix"
)

// Kind says what an operation does.
type Kind string

// The kinds of operation.
const (
	Withdrawal Kind = "withdrawal"
	Deposit    Kind = "deposit"
	Refund     Kind = "refund"
	Transfer   Kind = "transfer"
)

// Status is all that a caller must act on: capture on Succeeded, release on Failed or Cancelled,
// and otherwise hold.
type Status string

// The statuses of an operation.
const (
	Pending   Status = "PENDING"
	Succeeded Status = "SUCCEEDED"
	Failed    Status = "FAILED"
	Cancelled Status = "CANCELLED"
	// Expired is for deposits only, and is not final: a late Pix still credits the deposit.
	Expired Status = "EXPIRED"
)

// Final reports whether the status can never change.
func (s Status) Final() bool {
	return s == Succeeded || s == Failed || s == Cancelled
}

// Stage explains a pending operation.
type Stage string

// The stages of a pending operation.
const (
	StageQueued     Stage = "queued"     // nothing that we sent can pay
	StageApproval   Stage = "approval"   // it may not leave yet; Approval says why
	StageSending    Stage = "sending"    // a request is on its way
	StageProcessing Stage = "processing" // the provider has it
	StageUnknown    Stage = "unknown"    // the outcome is unclear, and we are asking
	StageReview     Stage = "review"     // a person must look
)

// Operation is a withdrawal, deposit, refund or transfer, as it stands.
type Operation struct {
	ExternalID string `json:"externalId"`
	// Kind is empty for an id that was cancelled before it was created.
	Kind            Kind        `json:"kind,omitempty"`
	Status          Status      `json:"status"`
	Stage           Stage       `json:"stage,omitempty"`
	Approval        *Approval   `json:"approval,omitempty" doc:"Set at the stage approval."`
	ApprovedBy      string      `json:"approvedBy,omitempty" doc:"Who last approved it."`
	Amount          pix.Amount  `json:"amount,omitempty"`
	Wallet          string      `json:"wallet,omitempty"`
	From            string      `json:"from,omitempty"`
	To              string      `json:"to,omitempty"`
	PixKey          string      `json:"pixKey,omitempty"`
	PixKeyType      pix.KeyType `json:"pixKeyType,omitempty"`
	TaxID           pix.TaxID   `json:"taxId,omitempty"`
	PayerUnverified bool        `json:"payerUnverified,omitempty" doc:"A deposit with a taxId was paid, and the provider, which restricts who may pay, did not say who did."`
	Description     string      `json:"description,omitempty"`
	// Metadata is the caller's own JSON object. It never reaches the provider.
	Metadata    json.RawMessage `json:"metadata,omitempty"`
	Batch       string          `json:"batch,omitempty"`
	Provider    string          `json:"provider,omitempty"`
	ProviderKey uuid.UUID       `json:"providerKey,omitzero"`
	// EndToEndID names the Pix that settled the operation; for a refund, the return.
	EndToEndID pix.EndToEndID `json:"endToEndId,omitempty"`
	// OriginalEndToEndID names the Pix that a refund sends back.
	OriginalEndToEndID pix.EndToEndID `json:"originalEndToEndId,omitempty"`
	BRCode             string         `json:"brCode,omitempty"`
	ExpiresAt          time.Time      `json:"expiresAt,omitzero"`
	Failure            *Failure       `json:"failure,omitempty"`
	CreatedAt          time.Time      `json:"createdAt"`
	UpdatedAt          time.Time      `json:"updatedAt"`
}

// Failure says why an operation is Failed.
type Failure struct {
	Code    FailureCode `json:"code"`
	Message string      `json:"message"`
	// ProviderCode is the provider's own short code, such as AC03, when it gave one.
	ProviderCode string `json:"providerCode,omitempty"`
}

// FailureCode is the stable cause of a failure.
type FailureCode string

// The causes of failure.
const (
	InsufficientFunds    FailureCode = "insufficient_funds"
	RefundExceedsDeposit FailureCode = "refund_exceeds_deposit"
	RefundWindowClosed   FailureCode = "refund_window_closed"
	ProviderRefused      FailureCode = "provider_refused"
	ProviderFailed       FailureCode = "provider_failed"
	ProviderMismatch     FailureCode = "provider_mismatch"
	DeclaredNotPaid      FailureCode = "not_paid"
)

var failureMessages = map[FailureCode]string{
	InsufficientFunds:    "The wallet did not have this amount available.",
	RefundExceedsDeposit: "Less than this amount is left to refund of that Pix.",
	RefundWindowClosed:   "A Pix can be refunded for 90 days only.",
	ProviderRefused:      "The provider refused the request and has no record of it.",
	ProviderFailed:       "The provider tried, and reports that it failed.",
	ProviderMismatch:     "The provider already has a charge for another amount under this id.",
	DeclaredNotPaid:      "An admin established that it was not paid.",
}

// Message explains the code in a sentence.
func (c FailureCode) Message() string { return failureMessages[c] }

// Receipt answers a write.
type Receipt struct {
	Operation
	// Replayed is true when the id was already stored, so that this request changed nothing.
	Replayed bool `json:"-"`
}

package payment

import (
	"time"

	"github.com/pixonce/pixonce/pix"
)

// CaseType says why a person should look.
type CaseType string

// Cases about an operation. All but the first and the last two keep it in review.
const (
	CaseStuck            CaseType = "stuck"
	CaseRecordMismatch   CaseType = "record_mismatch"
	CaseRefusedInDoubt   CaseType = "refused_in_doubt"
	CaseFailedInDoubt    CaseType = "failed_in_doubt"
	CaseCancelledInDoubt CaseType = "cancelled_in_doubt"
	CaseKeyMemoryPassed  CaseType = "key_memory_passed"
	CaseRefundOverCap    CaseType = "refund_over_cap"
	CaseFailedAfterPaid  CaseType = "failed_after_paid"
	CaseTwoRecords       CaseType = "two_records"
)

// Cases about a movement.
const (
	CaseUnmatchedPix      CaseType = "unmatched_pix"
	CaseWrongAmount       CaseType = "wrong_amount"
	CaseWrongPayer        CaseType = "wrong_payer"
	CasePayerUnknown      CaseType = "payer_unknown"
	CaseSecondPix         CaseType = "second_pix"
	CasePaidAfterFailed   CaseType = "paid_after_failed"
	CaseUnmatchedPayout   CaseType = "unmatched_payout"
	CaseUnmatchedReturn   CaseType = "unmatched_return"
	CaseUnrequestedReturn CaseType = "unrequested_return"
	CaseAmountConflict    CaseType = "amount_conflict"
	CaseMissingAtProvider CaseType = "missing_at_provider"
)

// Cases about a provider.
const (
	CaseUnreadableMessage CaseType = "unreadable_message"
	CaseProviderDown      CaseType = "provider_down"
	CaseProviderNoBalance CaseType = "provider_no_balance"
	CaseBalanceDrift      CaseType = "balance_drift"
)

// Action is how a case was, or can be, resolved.
type Action string

// The actions. An admin may take all but Settled.
const (
	Paid    Action = "paid"
	NotPaid Action = "not_paid"
	Assign  Action = "assign"
	Dismiss Action = "dismiss"
	// Settled marks a case that closed by itself when the facts arrived.
	Settled Action = "settled"
)

// Case is something that pixonce will not decide alone.
type Case struct {
	ID   string   `json:"id"`
	Type CaseType `json:"type"`
	// Advice says what happened and what to do.
	Advice    string     `json:"advice"`
	Actions   []Action   `json:"actions"`
	Provider  string     `json:"provider,omitempty"`
	Operation *Operation `json:"operation,omitempty"`
	Movement  *Movement  `json:"movement,omitempty"`
	// Amount is what the provider reported in a conflict, or the size of a drift.
	Amount pix.Amount `json:"amount,omitempty"`
	// RelatedCase is the balance_drift whose assignment may already have counted this movement.
	RelatedCase string `json:"relatedCase,omitempty" doc:"The balance_drift case whose assignment may already have counted this money."`
	// Evidence is the provider's raw text. Only admins see it.
	Evidence   string      `json:"evidence,omitempty"`
	OpenedAt   time.Time   `json:"openedAt"`
	Resolution *Resolution `json:"resolution,omitempty"`
}

// ResolveRequest is an admin's decision on a case.
type ResolveRequest struct {
	Action Action `json:"action"`
	Reason string `json:"reason"`
	// EndToEndID names the Pix that was paid; Paid needs it.
	EndToEndID pix.EndToEndID `json:"endToEndId,omitempty"`
	// Wallet takes the money; Assign needs it. It may be Business.
	Wallet string `json:"wallet,omitempty"`
	// MayStillPay goes with NotPaid, once that has been refused with this field's name.
	MayStillPay bool `json:"mayStillPay,omitempty" doc:"Confirms not_paid although the payment may still be made. Send it only after a refusal that names this field."`
}

// Resolution records who closed a case, when and why.
type Resolution struct {
	ResolveRequest
	By string    `json:"by"`
	At time.Time `json:"at"`
}

package payment

import "time"

// EventType says what an event reports.
type EventType string

// The types of event.
const (
	WithdrawalSucceeded EventType = "withdrawal.succeeded"
	WithdrawalFailed    EventType = "withdrawal.failed"
	WithdrawalCancelled EventType = "withdrawal.cancelled"
	WithdrawalReturned  EventType = "withdrawal.returned"
	DepositSucceeded    EventType = "deposit.succeeded"
	DepositFailed       EventType = "deposit.failed"
	DepositCancelled    EventType = "deposit.cancelled"
	DepositExpired      EventType = "deposit.expired"
	DepositReturned     EventType = "deposit.returned"
	RefundSucceeded     EventType = "refund.succeeded"
	RefundFailed        EventType = "refund.failed"
	RefundCancelled     EventType = "refund.cancelled"
	TransferSucceeded   EventType = "transfer.succeeded"
	TransferFailed      EventType = "transfer.failed"
	TransferCancelled   EventType = "transfer.cancelled"
	PixUnmatched        EventType = "pix.unmatched"
	PixAssigned         EventType = "pix.assigned"
	CaseOpened          EventType = "case.opened"
	CaseResolved        EventType = "case.resolved"
)

// Event reports one fact. Its ID is a function of that fact, so it is the same when the event is
// delivered again, or written again after a restore.
type Event struct {
	ID        string     `json:"id"`
	Type      EventType  `json:"type"`
	CreatedAt time.Time  `json:"createdAt"`
	Operation *Operation `json:"operation,omitempty"`
	Movement  *Movement  `json:"movement,omitempty"`
	Case      *Case      `json:"case,omitempty"`
}

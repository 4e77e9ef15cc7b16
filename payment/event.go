package payment

import (
	"time"

	"github.com/pixonce/pixonce/pix"
)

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
	// Effects is empty if no wallet changed.
	Effects []Effect `json:"effects,omitempty" doc:"The change to each wallet. Absent if none changed."`
}

// Effect is an event's change to the balance of one wallet, or of Business. A backend that keeps its own
// balances adds every effect of each event once, whatever the event's type.
type Effect struct {
	Wallet string     `json:"wallet" doc:"A wallet, or @business."`
	Amount pix.Amount `json:"amount" doc:"Centavos; negative for money that left the wallet."`
	// ExternalID is the operation that the money belongs to. For a refund or a return, it is the original's.
	ExternalID string `json:"externalId,omitempty" doc:"The operation that the money belongs to; for a refund or a return, the original's. Absent if there is none."`
}

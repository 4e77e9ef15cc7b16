package core

import (
	"cmp"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
)

// Operation is a stored withdrawal, deposit, refund or transfer.
type Operation struct {
	Seq int64
	Identity
	Terms
	Progress
	CreatedAt Time
}

// Content is what the caller asked for, normalised and before defaults. A replay must match it.
type Content struct {
	Kind   payment.Kind
	Amount pix.Amount
	// Wallet is a transfer's source, and To its target.
	Wallet, To  string
	PixKey      pix.Key
	TaxID       pix.TaxID
	Original    pix.EndToEndID
	ExpiresIn   int64
	Description string
	// Metadata is canonical JSON.
	Metadata      string
	AskedProvider string
}

// Terms is what is settled when an operation is accepted. Only a record at another account changes them.
type Terms struct {
	Content
	// Account is the ledger account that pays or is credited.
	Account string
	// ProviderSeq binds the operation to a provider account, and Provider is its name at the time.
	ProviderSeq int64
	Provider    string
	Batch       string
	// Preempted marks an id that was cancelled before it was created.
	Preempted bool
}

// Progress is what changes as an operation goes on.
type Progress struct {
	Status       payment.Status
	EndToEndID   pix.EndToEndID
	BRCode       string
	ExpiresAt    Time
	Failure      payment.FailureCode
	ProviderCode string

	// DueAt is when the next call falls due, in Lane. During a claim it is when the claim lapses.
	DueAt Time
	Lane  Lane
	// Waits counts the backoff's doublings.
	Waits int64
	// Calls counts claims. The last is open while ClaimedAt is set, and is a send if Sending is.
	Calls     int64
	ClaimedAt Time
	Sending   bool

	// InDoubt counts sends that were neither refused nor known never to have left, and DoubtSince
	// dates the first of them.
	InDoubt    int64
	DoubtSince Time
	// SentAt is when the last send was claimed.
	SentAt Time
	// Acknowledged is set once the provider has shown any record for the key, or called it a duplicate.
	Acknowledged bool
	// Draft is set while the provider's record is one that will not pay until it is sent again.
	Draft bool
	// Spelling is the text under which the provider holds the operation, if that is not its key.
	Spelling string
	// Refused is set from a refusal for content until a lookup has explained it.
	Refused bool
	// PromptedAt is when a webhook last asked for a lookup, until one has answered it.
	PromptedAt Time
	// Announced is the Pix that a webhook says has paid a deposit, and NoticeCode the cause that one gave for a failure.
	Announced  pix.EndToEndID
	NoticeCode string
	// PayerUnverified is set on a deposit with a TaxID that was paid by a Pix whose payer was not shown.
	PayerUnverified bool
	// Starved is set while the provider's account lacks the funds for it.
	Starved bool
	// WaitingSince starts the clock for a stuck case.
	WaitingSince Time
	// Review is the case that a person must answer, if any.
	Review   payment.CaseType
	HasCases bool
	// KeyIDTaken is set once a movement under its key has TookKeyID.
	KeyIDTaken bool

	// Epoch is the gateway's when this row was last decided.
	Epoch int64
	// LostSince, if set, is the earliest that a send which a rewind has lost can have paid. DoubtEpoch is the
	// first recovery that set it.
	LostSince  Time
	DoubtEpoch int64
	// Resent is set once a send has been claimed since the last such recovery.
	Resent bool
	// Unasked is set on a payout that must not be sent until an inquiry has found nothing.
	Unasked bool

	// Awaits is why the payout's send is held for a person, if it is.
	Awaits payment.ApprovalReason
	// UnconfirmedEpoch is the first recovery that the payout has outlived since its caller last asked for it.
	UnconfirmedEpoch int64
	// Overdrawn is set while its hold counts in its account's Overdrawn.
	Overdrawn, OverdraftApproved bool
	// ApprovedBy and ApprovedWhy are the last approval.
	ApprovedBy, ApprovedWhy string

	// Steps counts the timeline, and LastEvent heads the list of the operation's events.
	Steps     int64
	LastEvent int64
	UpdatedAt Time
}

// Lane is the queue in which an operation waits for its next call.
type Lane int64

// The lanes. Their numbers are stored.
const (
	LaneNone   Lane = 0
	LaneSend   Lane = 1
	LaneBulk   Lane = 2 // sends that belong to a batch
	LaneLookup Lane = 3
	LaneWatch  Lane = 4 // lookups of open charges and held payouts, which are many and seldom urgent
	LaneCharge Lane = 5 // sends of charges, which go on while payouts are stopped

	// Lanes is one more than the last.
	Lanes = 6
)

func (l Lane) sends() bool { return l == LaneSend || l == LaneBulk || l == LaneCharge }

// Step is one row of an operation's timeline.
type Step struct {
	OperationSeq int64
	Number       int64
	At           Time
	Source       payment.Source
	Type         payment.StepType
	Call         int64
	Code, Detail string
}

// Stage explains a pending operation.
func (op *Operation) Stage() payment.Stage {
	switch {
	case op.Status != payment.Pending:
		return ""
	case op.Review != "":
		return payment.StageReview
	case op.Sending:
		return payment.StageSending
	case op.Awaits != "":
		return payment.StageApproval
	case op.Acknowledged:
		return payment.StageProcessing
	case op.InDoubt > 0 || op.Refused || op.Unasked && op.LostSince != 0:
		return payment.StageUnknown
	default:
		return payment.StageQueued
	}
}

// Order gives the operation as its provider sees it. Every send of it carries the same content.
func (op *Operation) Order() provider.Order {
	order := provider.Order{
		Kind: op.Kind, Key: op.Key, Amount: op.Amount, PixKey: op.PixKey, TaxID: op.TaxID,
		Description: op.Description, Original: op.Original, Spelling: op.Spelling,
		Since: earliest(op.CreatedAt, earliest(op.DoubtSince, op.LostSince)).UTC(),
	}
	if op.Kind == payment.Deposit {
		order.ExpiresIn = op.life()
	}
	return order
}

// mayHaveLeft is the amount that the provider may have taken from its balance for an open payout.
func (op *Operation) mayHaveLeft() pix.Amount {
	if op.Status == payment.Pending && op.paysOut() && (op.InDoubt > 0 || op.Acknowledged) && !op.Draft {
		return op.Amount
	}
	return 0
}

// sendsInDoubt counts the sends that may yet pay. Those that a rewind has lost count as several.
func (op *Operation) sendsInDoubt() int64 {
	if op.LostSince != 0 {
		return op.InDoubt + 2
	}
	return op.InDoubt
}

func (op *Operation) life() time.Duration {
	return time.Duration(cmp.Or(op.ExpiresIn, payment.DefaultExpiresIn)) * time.Second
}

// paysOut reports whether the operation sends money away, and so holds it while it is open.
func (op *Operation) paysOut() bool {
	return op.Kind == payment.Withdrawal || op.Kind == payment.Refund
}

func (op *Operation) direction() payment.Direction {
	if op.paysOut() {
		return payment.Out
	}
	return payment.In
}

// operation gives the operation under a provider key, or nil.
func (b *Batch) operation(key uuid.UUID) *Operation {
	if key == uuid.Nil {
		return nil
	}
	op := b.operations.get(key)
	if op != nil {
		b.catchUp(op)
	}
	return op
}

// identified is operation for a caller's id. Someone who sends another operation's provider key as
// an id of their own must not be given that operation.
func (b *Batch) identified(id Identity) (*Operation, error) {
	op := b.operation(id.Key)
	if op != nil && op.ExternalID != id.ExternalID {
		return nil, &payment.Error{Code: payment.ExternalIDReused, Fields: []string{"externalId"},
			Message: "externalId: it gives the same provider key as another operation"}
	}
	return op, nil
}

func (b *Batch) record(op *Operation, step Step) {
	step.OperationSeq, step.Number, step.At = op.Seq, next(&op.Steps), b.now
	op.UpdatedAt = b.now
	b.steps = append(b.steps, step)
}

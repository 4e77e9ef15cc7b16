package provider

import (
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// Outcome classifies what a provider said.
type Outcome uint8

// The outcomes.
const (
	// Unclear is a timeout, a reset, a 5xx, or anything else not understood. It may have paid.
	Unclear Outcome = iota
	// Found carries the provider's Record for a key, Movements, or both.
	Found
	// NoSuchKey is a lookup's clear answer that the key is unknown, or its absence from a complete list.
	NoSuchKey
	// Duplicate is a send that was not run because its key is already used.
	Duplicate
	// Refused is a send that was turned down for its content.
	Refused
	// NoBalance is a send that was turned down because the account lacks funds.
	NoBalance
	// Unavailable is a call that was certainly not run, for a cause that may pass or that lies with our own
	// account: a rate limit, its credentials, a limit, an outage behind the provider. Calls of its kind wait.
	Unavailable
	// NotSent is a call of which certainly no byte reached the provider.
	NotSent
	// Unreadable is an authentic webhook item, list row or record that cannot be understood, such as
	// one with a malformed amount. Detail holds it.
	Unreadable
	// Mentioned is a message that names a key and proves nothing. It only prompts a lookup.
	Mentioned
)

// Observation is one piece of evidence: a reply, a lookup, a webhook's item or a list's row.
type Observation struct {
	Outcome Outcome
	// Key is the provider key that it concerns; uuid.Nil if it names none that is a UUID. The
	// gateway sets it for Send and Lookup.
	Key uuid.UUID
	// Record is the state of the order under Key. A refund of ours that is reported inside its
	// original Pix is an observation of its own, with its own key.
	Record *Record
	// Movements is money that has moved for good and that Record does not stand for: each Pix
	// received (for the charge under Key, if any), each return with no key, and each payout with none.
	Movements []Movement
	// Proven is set by a WebhookReader if the sender proved itself by more than a shared secret: by a client
	// certificate, or by a signature that is tied to this account. Without it, money that a webhook announces
	// is credited only once a lookup shows it.
	Proven bool
	// RetryAfter is how long the provider asked us to wait.
	RetryAfter time.Duration
	// Code is the provider's short code for a refusal or failure. Callers see it.
	Code string
	// Detail is the provider's raw text, or the transport's error. It holds no secret of ours.
	Detail string
}

// State is where an order stands at the provider.
type State uint8

// The states of a record.
const (
	// InProgress is a payment under way, or a charge that is open.
	InProgress State = iota
	Paid
	// Failed is final: a payment that failed, or a charge that was rejected or removed.
	Failed
	// Expired is a charge that ran out unpaid.
	Expired
	// Draft is a payment that the provider holds, and will not make until it is sent again.
	Draft
)

// Record is what a provider holds under a key. A field that it masks or omits is left zero.
type Record struct {
	Kind   payment.Kind
	State  State
	Amount pix.Amount
	// PixKey is a withdrawal's payee, normalised.
	PixKey string
	// EndToEndID is a withdrawal's Pix or a refund's return. A charge's Pix go in Movements.
	EndToEndID pix.EndToEndID
	// Original is the Pix that a refund sends back.
	Original  pix.EndToEndID
	BRCode    string
	ExpiresAt time.Time
	// At is when it was paid.
	At time.Time
}

// Movement is a settled Pix or return. One that is pending, held or failed is not a movement.
type Movement struct {
	// EndToEndID is the movement's own id: for a return, the one that starts with D.
	EndToEndID pix.EndToEndID
	Direction  payment.Direction
	Amount     pix.Amount
	// Original is set on a return.
	Original pix.EndToEndID
	// Payer is who sent an incoming Pix, if the provider shows it unmasked.
	Payer pix.TaxID
	// ChargeID is the id of the charge that an incoming Pix paid, as the provider spells it, whoever
	// made that charge.
	ChargeID string
	At       time.Time
}

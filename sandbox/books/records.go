package books

import (
	"errors"
	"time"

	"github.com/pixonce/pixonce/pix"
)

// Kind says what an order asks for. Each kind has its own keys.
type Kind string

// The kinds of order.
const (
	Payout Kind = "payout"
	Charge Kind = "charge"
	Refund Kind = "refund"
)

// Order is the content of a client's write.
type Order struct {
	Kind Kind `json:"kind"`
	// Key is the client's idempotency key, as the client spelled it. A payout from the portal has none.
	Key    string     `json:"key,omitempty"`
	Amount pix.Amount `json:"amount"`
	// PixKey is a payout's payee, or the key that a charge is paid to.
	PixKey string `json:"pixKey,omitempty"`
	// TaxID is who should own PixKey, or who should pay a charge.
	TaxID       string `json:"taxId,omitempty"`
	Description string `json:"description,omitempty"`
	// ExpiresIn is a charge's life; zero is a day.
	ExpiresIn time.Duration `json:"expiresIn,omitempty"`
	// Original is the Pix that a refund sends back.
	Original pix.EndToEndID `json:"original,omitempty"`
	// Extra is whatever else a dialect must echo. The books do not read it.
	Extra string `json:"extra,omitempty"`
}

// State is where a record stands.
type State string

// The states of a record. Paid and Failed are final; an expired charge can still be paid.
const (
	Draft   State = "draft"
	Pending State = "pending"
	Paid    State = "paid"
	Failed  State = "failed"
	Expired State = "expired"
)

// Record is an order that the provider accepted.
type Record struct {
	Order
	// ID is the provider's own number for it, from 1.
	ID    int   `json:"id"`
	State State `json:"state"`
	// EndToEndID is a payout's or a refund's own id, from its approval on, or a charge's first Pix.
	EndToEndID  pix.EndToEndID `json:"endToEndId,omitempty"`
	FailureCode string         `json:"failureCode,omitempty"`
	BRCode      string         `json:"brCode,omitempty"`
	CreatedAt   time.Time      `json:"createdAt"`
	ExpiresAt   time.Time      `json:"expiresAt,omitzero"`
	// ClosedAt is when it was paid, failed or expired.
	ClosedAt time.Time `json:"closedAt,omitzero"`
}

// MovementType says why money moved.
type MovementType string

// The types of movement.
const (
	PixSent        MovementType = "pix_sent"        // a payout
	PixReceived    MovementType = "pix_received"    // with or without a charge
	ReturnSent     MovementType = "return_sent"     // a refund, or a return that the client did not ask for
	ReturnReceived MovementType = "return_received" // a payout that came back
	Fee            MovementType = "fee"
	TopUp          MovementType = "top_up"
)

// Direction is the way that money went, seen from the account.
type Direction string

// The two directions.
const (
	In  Direction = "in"
	Out Direction = "out"
)

// Movement is money that moved for good.
type Movement struct {
	// ID numbers the movements from 1, in the order in which they happened.
	ID        int          `json:"id"`
	Type      MovementType `json:"type"`
	Direction Direction    `json:"direction"`
	Amount    pix.Amount   `json:"amount"`
	// EndToEndID is the movement's own id. A fee or a top-up has none.
	EndToEndID pix.EndToEndID `json:"endToEndId,omitempty"`
	// Original is set on a return.
	Original pix.EndToEndID `json:"originalEndToEndId,omitempty"`
	// RecordID and Key name the payout, charge or refund that it settles, if any.
	RecordID int    `json:"recordId,omitempty"`
	Key      string `json:"key,omitempty"`
	// PixKey is the payee of a Pix sent, and Payer the tax id behind a Pix received.
	PixKey string    `json:"pixKey,omitempty"`
	Payer  string    `json:"payer,omitempty"`
	At     time.Time `json:"at"`
}

// Signed is the movement's effect on the balance.
func (m Movement) Signed() pix.Amount {
	if m.Direction == Out {
		return -m.Amount
	}
	return m.Amount
}

// Notice is something that a webhook should announce. It has a Record, a Movement or both; the
// part that it lacks has a zero ID.
type Notice struct {
	// ID numbers the notices from 1.
	ID int
	// Record is the record that was paid, failed or expired, as it stood then. A return that no
	// refund asked for and a Pix with no charge have none.
	Record   Record
	Movement Movement
}

// The refusals. Test for them with errors.Is; any other error is the journal's.
var (
	ErrDuplicate = errors.New("the key is already used")
	ErrNoBalance = errors.New("the account lacks funds")
	ErrNotFound  = errors.New("not found")
	// ErrInvalid is a refusal for content. The error that wraps it names the cause.
	ErrInvalid = errors.New("refused")
	// ErrWrongState is a step that the record's state does not allow, such as failing what is paid.
	ErrWrongState = errors.New("not possible in this state")
)

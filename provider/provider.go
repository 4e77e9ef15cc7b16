// Package provider is the seam between the gateway and a Pix provider.
//
// An adapter only translates. It holds no payment state and no retry loop, and where it is unsure
// it says Unclear: the gateway then asks again, which is always safe.
package provider

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// Adapter speaks to one account at one provider. It must be safe for concurrent use.
type Adapter interface {
	Traits() Traits
	// Send makes one attempt to place the order under its key.
	Send(ctx context.Context, order Order) Observation
	// Lookup asks what became of the order's key, and changes nothing. After a restore the order
	// may hold only Kind, Key and Since.
	Lookup(ctx context.Context, order Order) Observation
}

// Traits declares what a provider can do. The zero value of each is the cautious one.
type Traits struct {
	// Account identifies the account, holds no secret, and survives a change of secret. Operations
	// stay bound to it.
	Account string
	// Live is true unless the account is at a sandbox, on loopback or at the provider's test host.
	Live bool
	// Assumed is true when part of the wire is guesswork. A live account then moves money only while
	// a pass of check-provider stands.
	Assumed bool
	// KeyMemory is how long the provider deduplicates by key. With zero, a send whose outcome is in
	// doubt is never repeated.
	KeyMemory time.Duration
	// FailureUsesKey is true when nothing can be paid under a key whose payment has failed.
	FailureUsesKey bool
	Refunds        bool
	// ChecksPayee is true when the provider pays only if the Pix key belongs to the order's TaxID.
	ChecksPayee bool
	// ChecksPayer is true when the provider lets only the order's TaxID pay a charge, or always
	// says who paid.
	ChecksPayer bool
	// RestrictsPayer is true in the first of those cases. Where it is false, a Pix whose payer is not shown
	// does not pay a charge that has a TaxID.
	RestrictsPayer bool
	// RateLimit is the default for calls a second; zero is no limit.
	RateLimit float64
}

// Order is an operation as a provider sees it. Every send of one key carries the same content.
type Order struct {
	Kind   payment.Kind
	Key    uuid.UUID
	Amount pix.Amount
	// PixKey is a withdrawal's payee.
	PixKey pix.Key
	// TaxID is who must own PixKey, or who alone may pay a charge.
	TaxID       pix.TaxID
	Description string
	// ExpiresIn is a charge's life.
	ExpiresIn time.Duration
	// Original is the Pix that a refund sends back.
	Original pix.EndToEndID
	// Since is the earliest that this key can have been sent, for a lookup that must search a list.
	Since time.Time
	// Spelling, if set, is the text under which another system gave this order to the provider, and
	// stands for Key on the wire. Only a KeySpeller gets one, and only one that it has offered.
	Spelling string
}

// KeySpeller is an adapter whose provider takes keys that are not UUIDs. A team that moves in from a
// direct integration has used its own ids as keys, and a new gateway asks about those before it sends.
type KeySpeller interface {
	// Spellings gives each text under which a direct integration could have sent a withdrawal or a refund
	// with this id: the id itself, if the provider takes it as a key. It leaves out the adapter's own
	// spelling of key, and makes no call.
	Spellings(kind payment.Kind, id string, key uuid.UUID) []string
}

// PixFinder is an adapter whose provider shows one Pix received, by its id. It lets a sale from before
// pixonce be refunded.
type PixFinder interface {
	// FindPix gives the Pix and its returns, as List would. If the account has not received it, the one
	// observation is NoSuchKey; if the provider gives no clear answer, it says why.
	FindPix(ctx context.Context, id pix.EndToEndID) []Observation
}

// ErrUnauthenticated is a WebhookReader's answer to a request that does not prove its sender.
var ErrUnauthenticated = errors.New("the webhook does not carry the provider's credentials")

// WebhookReader is an adapter whose provider calls back.
type WebhookReader interface {
	// ReadWebhook authenticates a callback and translates each item in it. Its only error is
	// ErrUnauthenticated: what it cannot read is an Unreadable observation, and a probe is none.
	// The request's body has been read, and is given as body.
	ReadWebhook(request *http.Request, body []byte) ([]Observation, error)
}

// WebhookScreener is a WebhookReader that can turn a stranger away before the body is read. Without it, bodies
// are read within the small share of memory that strangers have.
type WebhookScreener interface {
	// ScreenWebhook judges the headers, the URL and the client's certificate. Its only error is ErrUnauthenticated.
	// It gives false with no error where only the body can tell. ReadWebhook still follows, and checks again.
	ScreenWebhook(request *http.Request) (proven bool, err error)
}

// WebhookRegistrar is an adapter that can tell its provider where to call back.
type WebhookRegistrar interface {
	// RegisterWebhook registers the public URL of /webhooks/{provider name}, adding its credentials.
	RegisterWebhook(ctx context.Context, url string) error
}

// Window selects part of a provider's history, by the time of the original Pix.
type Window struct {
	From, To time.Time
	// OnlyReturned asks only for Pix that have a return, with those returns. An adapter whose
	// provider lists returns under their own date gives those made in the window.
	OnlyReturned bool
}

// Lister is an adapter whose provider lists what moved.
type Lister interface {
	// List yields every payout, Pix received and return in the window, a page at a time. A row that
	// it cannot read is an Unreadable observation. An error ends the listing as incomplete, as when
	// paging does not advance. Yielding a row twice is harmless; missing one is not.
	List(ctx context.Context, window Window) iter.Seq2[[]Observation, error]
}

// BalanceReader is an adapter whose provider tells the account's balance.
type BalanceReader interface {
	Balance(ctx context.Context) (pix.Amount, error)
}

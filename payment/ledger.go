package payment

import (
	"strings"
	"time"

	"github.com/pixonce/pixonce/pix"
)

// The ledger's own accounts. They start with "@", which a wallet's name cannot.
const (
	// Business takes operations that name no wallet. It has no funds check.
	Business = "@business"
	// Suspense holds money that moved and belongs to no operation yet.
	Suspense = "@suspense"
)

// ProviderAccount names the account that mirrors a provider's. Its balance is negative by what has
// come in there, less what has gone out.
func ProviderAccount(provider string) string { return "@provider:" + provider }

// IsWallet reports whether an account is one of the caller's wallets.
func IsWallet(account string) bool { return !strings.HasPrefix(account, "@") }

// Wallet is an account's balance. Held is set aside for open withdrawals and refunds.
type Wallet struct {
	ID        string     `json:"id"`
	Available pix.Amount `json:"available"`
	Held      pix.Amount `json:"held"`
}

// Entry is one line of an account's statement.
type Entry struct {
	Account string `json:"account"`
	// Amount is negative for money that left the account.
	Amount pix.Amount `json:"amount"`
	// Balance is available plus held, after this entry.
	Balance      pix.Amount     `json:"balance"`
	Counterparty string         `json:"counterparty"`
	ExternalID   string         `json:"externalId,omitempty"`
	EndToEndID   pix.EndToEndID `json:"endToEndId,omitempty"`
	CreatedAt    time.Time      `json:"createdAt"`
}

// Direction says which way a movement went, seen from our account at the provider.
type Direction string

// The two directions.
const (
	In  Direction = "in"
	Out Direction = "out"
)

// Opposite is the direction in which a return of this movement goes.
func (d Direction) Opposite() Direction {
	if d == In {
		return Out
	}
	return In
}

// Movement is one real transfer: a Pix, or a return of one. Its id and direction identify it.
type Movement struct {
	EndToEndID pix.EndToEndID `json:"endToEndId"`
	Direction  Direction      `json:"direction"`
	// Amount, in an event, is what that event books.
	Amount pix.Amount `json:"amount"`
	// Wallet is the account that it is booked to.
	Wallet string `json:"wallet,omitempty"`
	// OriginalEndToEndID is set on a return.
	OriginalEndToEndID pix.EndToEndID `json:"originalEndToEndId,omitempty"`
	Provider           string         `json:"provider,omitempty"`
	// ChargeID is set on a Pix that paid a charge for which there was no deposit.
	ChargeID string `json:"chargeId,omitempty" doc:"The provider's id for the charge that this Pix paid, where no deposit had that charge. It is the id that another system gave its own charge."`
	// Unconfirmed marks a Pix in suspense that only a webhook with a shared secret has announced.
	Unconfirmed bool `json:"unconfirmed,omitempty" doc:"Only a webhook with a shared secret has announced it. No lookup or list has shown it yet."`
	// MovedAt is the provider's time for it, or else when we learnt of it.
	MovedAt time.Time `json:"movedAt,omitzero"`
}

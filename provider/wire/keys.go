package wire

import (
	"cmp"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
)

// KeyText is an order's key at a provider that takes any text as one: its Spelling, or else its UUID.
func KeyText(order provider.Order) string { return cmp.Or(order.Spelling, order.Key.String()) }

// TextSpellings implements provider.KeySpeller for a provider that takes any text as a key, and looks
// it up as a segment of a path.
func TextSpellings(kind payment.Kind, id string, key uuid.UUID) []string {
	// A server resolves "." and ".." in a path, so it would answer some other question.
	unaskable := id == "" || id == "." || id == ".."
	if unaskable || id == key.String() || (kind != payment.Withdrawal && kind != payment.Refund) {
		return nil
	}
	return []string{id}
}

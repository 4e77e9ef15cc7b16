package apipix

import (
	"cmp"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/provider"
)

// idPattern is the standard's rule for a refund's id.
var idPattern = regexp.MustCompile(`^[a-zA-Z0-9]{1,35}$`)

// Spell writes a key as 32 hex digits, since the standard's ids allow no hyphens.
func Spell(key uuid.UUID) string { return hex.EncodeToString(key[:]) }

// KeyOf is the key that Spell writes as id, or uuid.Nil if there is none.
func KeyOf(id string) uuid.UUID {
	key, err := uuid.Parse(id)
	if err != nil || Spell(key) != id {
		return uuid.Nil
	}
	return key
}

// ID is the order's id on the wire: its Spelling, or else its key as Spell writes it.
func ID(order provider.Order) string { return cmp.Or(order.Spelling, Spell(order.Key)) }

// KeyReader gives the provider key that an id on the wire stands for, or uuid.Nil. KeyOf is one.
type KeyReader func(id string) uuid.UUID

// OnlyKeyOf is the KeyReader for an answer about one order. It knows that order's id, however it is
// spelt, and no other.
func OnlyKeyOf(order provider.Order) KeyReader {
	return func(id string) uuid.UUID {
		if id != ID(order) {
			return uuid.Nil
		}
		return order.Key
	}
}

// Spellings gives the ids of 1 to 35 letters and digits under which another system could have sent a
// caller's id, leaving out Spell(key). A UUID is too long, so it is offered without its hyphens: as it
// was written, and in lower case. Other punctuation is not dropped, or "a-1" would take the payment of "a1".
func Spellings(id string, key uuid.UUID) []string {
	spellings := []string{id}
	if parsed, err := uuid.Parse(id); err == nil && strings.EqualFold(id, parsed.String()) {
		spellings = slices.Compact([]string{strings.ReplaceAll(id, "-", ""), Spell(parsed)})
	}
	return slices.DeleteFunc(spellings, func(spelling string) bool {
		return spelling == Spell(key) || !idPattern.MatchString(spelling)
	})
}

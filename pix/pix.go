// Package pix reads and writes the values that every Pix provider shares:
// amounts, keys, tax ids, end-to-end ids and BR Codes. It does no I/O.
//
// Its errors name the cause and never repeat the input, so they are safe to log.
package pix

import (
	"strings"
	"time"
	"unicode"
)

// Brasilia is the zone of Pix's business day. Brazil has had no daylight saving
// since 2019, and a fixed zone needs no tzdata on the host.
var Brasilia = time.FixedZone("BRT", -3*60*60)

// RefundWindow is how long after settlement a received Pix can be refunded.
const RefundWindow = 90 * 24 * time.Hour

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func isAlphanumeric(r rune) bool {
	return isDigit(r) || 'A' <= r && r <= 'Z' || 'a' <= r && r <= 'z'
}

// consistsOf reports whether text is not empty and every character is allowed.
func consistsOf(text string, allowed func(rune) bool) bool {
	for _, r := range text {
		if !allowed(r) {
			return false
		}
	}
	return text != ""
}

// trim drops surrounding spaces, and the invisible marks that come along when
// a value is copied from a chat or a contact card.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || r > unicode.MaxASCII && unicode.Is(unicode.Cf, r)
	})
}

// without drops spaces and the given punctuation. It allocates only if there is any.
func without(text, punctuation string) string {
	return strings.Map(func(r rune) rune {
		if !isAlphanumeric(r) && (unicode.IsSpace(r) || strings.ContainsRune(punctuation, r)) {
			return -1
		}
		return r
	}, text)
}

// retyped gives a number as it would be typed: a chat or a contact card puts typographic hyphens, and
// invisible marks, between its digits.
func retyped(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r <= unicode.MaxASCII:
			return r
		case unicode.Is(unicode.Pd, r):
			return '-'
		case unicode.Is(unicode.Cf, r):
			return -1
		}
		return r
	}, text)
}

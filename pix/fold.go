package pix

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// lookalikes are the characters with an ASCII form that Unicode's own decomposition does not give.
var lookalikes = strings.NewReplacer(
	"‘", "'", "’", "'", "‚", "'", "´", "'", "“", `"`, "”", `"`, "„", `"`, "«", `"`, "»", `"`,
	"−", "-", "•", "-", "·", "-", "×", "x", "°", "o", "½", "1/2", "¼", "1/4", "¾", "3/4", "€", "EUR",
	"ß", "ss", "æ", "ae", "Æ", "AE", "œ", "oe", "Œ", "OE", "ø", "o", "Ø", "O", "ł", "l", "Ł", "L",
)

// FoldToASCII rewrites text in printable ASCII, which every bank takes. Letters lose their accents, and
// typographic dashes, quotes and spaces become plain ones. What has no such form, like an emoji, is dropped.
func FoldToASCII(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r >= ' ' && r <= '~':
			return r
		case unicode.IsSpace(r):
			return ' '
		case unicode.Is(unicode.Dash, r):
			return '-'
		}
		return -1
	}, norm.NFKD.String(lookalikes.Replace(text)))
}

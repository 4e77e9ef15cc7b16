package woovi

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/pixonce/pixonce/pix"
)

const (
	maxCommentLength = 140
	// firstRefusedRune starts the range that Woovi is reported to refuse as emoji, dashes and curly quotes included.
	firstRefusedRune = '\u2000'
)

// commentOf fits a description to what Woovi takes. Letters keep their accents.
func commentOf(description string) string {
	var folded strings.Builder
	for _, r := range norm.NFC.String(description) {
		if unicode.IsLetter(r) && r < firstRefusedRune {
			folded.WriteRune(r)
		} else {
			folded.WriteString(pix.FoldToASCII(string(r)))
		}
	}
	comment := []rune(strings.Join(strings.Fields(folded.String()), " "))
	return string(comment[:min(len(comment), maxCommentLength)])
}

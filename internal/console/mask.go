package console

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/pixonce/pixonce/internal/batch"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

func keyOf(op payment.Operation) pix.Key { return pix.Key{Type: op.PixKeyType, Value: op.PixKey} }

// partyOf names, masked, the person on the other side of an operation.
func partyOf(op payment.Operation) string {
	if op.PixKey == "" && op.TaxID != "" {
		return op.TaxID.Masked()
	}
	return keyOf(op).Masked()
}

// maskParty masks a tax id or a Pix key whose type was not kept.
func maskParty(party string) string {
	if id, err := pix.ParseTaxID(party); err == nil {
		return id.Masked()
	}
	if key, err := pix.ParseKey(party, ""); err == nil {
		return key.Masked()
	}
	return pix.Key{Value: party}.Masked()
}

// personal matches what may be an e-mail address, a phone that is written as one, a CNPJ or a CPF.
// A CNPJ may hold letters.
var personal = regexp.MustCompile(`[\w.+-]+@[\w-]+(\.[\w-]+)+|` + phonePattern + `|` +
	`\w\w\.?\w{3}\.?\w{3}/\w{4}-?\d\d|\b[\dA-Z]{12}-?\d\d\b|\b\d\d[ .-]\d{3}[ .-]\d{3}[ ./-]\d{4}[ .-]\d\d\b|` +
	`\d{3}\.?\d{3}\.?\d{3}-\d\d|\b\d{3}[ .-]?\d{3}[ .-]?\d{3}[ ./-]{0,3}\d\d\b|\d+`)

// phonePattern needs the country code, brackets around the area code, or a mobile's usual grouping.
const phonePattern = `\+55[ -]?\(?\d\d\)?[ -]?(\d[ .]?)?\d{4}[ -]?\d{4}|\(0?\d\d\) ?(9[ .]?)?\d{4}[ .-]?\d{4}\b|` +
	`\b0?\d\d 9[ .]?\d{4}[ -]\d{4}\b`

var phone = regexp.MustCompile(`^(` + phonePattern + `)$`)

// maskText masks the tax ids and Pix keys that someone wrote into free text.
func maskText(text string) string {
	return personal.ReplaceAllStringFunc(text, func(found string) string {
		if strings.Contains(found, "@") || phone.MatchString(found) {
			return maskParty(found)
		}
		bare, _ := lettersAndDigits(found)
		if id, err := pix.ParseTaxID(bare); err == nil {
			return id.Masked()
		}
		return found // a number that is no tax id, such as an invoice's
	})
}

// maskAbout also masks an operation's own key and tax id, which need have no telling form.
func maskAbout(op payment.Operation, text string) string {
	spellings := []string{op.PixKey}
	if national, isPhone := strings.CutPrefix(op.PixKey, "+55"); isPhone && len(national) > areaCodeLength {
		spellings = append(spellings, national, national[areaCodeLength:])
	}
	for _, spelling := range spellings {
		text = replaceHoweverSpelt(text, spelling, keyOf(op).Masked())
	}
	return maskText(replaceHoweverSpelt(text, string(op.TaxID), op.TaxID.Masked()))
}

const areaCodeLength = 2

// replaceHoweverSpelt replaces each stretch of a text that has a value's letters and digits, in any case and with
// any punctuation between them.
func replaceHoweverSpelt(text, value, replacement string) string {
	wanted, _ := lettersAndDigits(value)
	if wanted == "" {
		return text
	}
	var replaced strings.Builder
	bare, offsets := lettersAndDigits(text)
	copied := 0
	for at := strings.Index(bare, wanted); at >= 0; at = strings.Index(bare, wanted) {
		replaced.WriteString(strings.TrimRight(text[copied:offsets[at]], "+("))
		replaced.WriteString(replacement)
		end := at + len(wanted)
		copied = offsets[end-1] + 1
		bare, offsets = bare[end:], offsets[end:]
	}
	return replaced.String() + text[copied:]
}

// lettersAndDigits gives a text's ASCII letters and digits, in lower case, and the offset of each. It skips the
// codes with which a URL writes punctuation, such as %40.
func lettersAndDigits(text string) (bare string, offsets []int) {
	var kept []byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '%' && urlPunctuation.MatchString(text[i:min(i+len("%40"), len(text))]):
			i += len("40")
		case '0' <= c && c <= '9', 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z':
			kept, offsets = append(kept, c), append(offsets, i)
		}
	}
	return strings.ToLower(string(kept)), offsets
}

var (
	urlPunctuation = regexp.MustCompile(`^%(40|2[089BDEFbdef])`)
	jsonEscape     = regexp.MustCompile(`\\(u[[:xdigit:]]{4}|.)`)
)

// maskMetadata first undoes the escapes with which some encoders write plain characters, such as \u002B for a plus.
func maskMetadata(op payment.Operation) string {
	return maskAbout(op, jsonEscape.ReplaceAllStringFunc(string(op.Metadata), func(escape string) string {
		var plain string
		if err := json.Unmarshal([]byte(`"`+escape+`"`), &plain); err != nil || strings.ContainsAny(plain, "\"\\\uFFFD") {
			return escape
		}
		return plain
	}))
}

// maskReason gives the reason for which a case was resolved, if it was.
func maskReason(c payment.Case) string {
	if c.Resolution == nil {
		return ""
	}
	return maskAbout(*cmp.Or(c.Operation, &payment.Operation{}), c.Resolution.Reason)
}

func maskRow(row *payment.BatchRow) {
	op := payment.Operation{PixKey: row.PixKey, PixKeyType: row.PixKeyType}
	row.PixKey, row.TaxID, row.Description = partyOf(op), maskParty(row.TaxID), maskAbout(op, row.Description)
}

// maskResult also masks the reason, which ends in the provider's own code.
func maskResult(result *batch.Result) {
	maskRow(&result.BatchRow)
	result.Reason = maskText(result.Reason)
}

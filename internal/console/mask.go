package console

import (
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

// personal matches what may be an e-mail address, a phone with its country code, a CNPJ or a CPF.
// A CNPJ may hold letters.
var personal = regexp.MustCompile(`[\w.+-]+@[\w-]+(\.[\w-]+)+|\+55[ -]?\(?\d\d\)?[ -]?(\d[ .]?)?\d{4}[ -]?\d{4}|` +
	`\w\w\.?\w{3}\.?\w{3}/\w{4}-?\d\d|\b[\dA-Z]{12}-?\d\d\b|\d{3}\.?\d{3}\.?\d{3}-\d\d|\b\d{3}[. ]\d{3}[. ]\d{3}[./ ]?\d\d\b|\d+`)

// maskText masks the tax ids and Pix keys that someone wrote into free text.
func maskText(text string) string {
	return personal.ReplaceAllStringFunc(text, func(found string) string {
		if _, err := pix.ParseTaxID(found); err != nil && !strings.ContainsAny(found, "@+") {
			return found // a number that is no tax id, such as an invoice's
		}
		return maskParty(found)
	})
}

// maskAbout also masks an operation's own key, which may have no telling form.
func maskAbout(op payment.Operation, text string) string {
	if text = maskText(text); op.PixKey == "" {
		return text
	}
	return strings.ReplaceAll(text, strings.TrimPrefix(op.PixKey, "+55"), keyOf(op).Masked())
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

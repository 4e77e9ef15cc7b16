package payoutfile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

var (
	scientific   = regexp.MustCompile(`^\d([.,]\d+[eE]\+?|[eE]\+)\d{1,3}$`)
	formulaError = regexp.MustCompile(`^#(N/[AD]|DIV/0!|(REF|VALUE|VALOR|NUM|NÚM|NULL|NULO|SPILL|CALC|ERROR)!|(NAME|NOME)\?|##+)$`)

	// A secret only decides provider keys, which reading a file has no use for.
	rules core.Secret
)

// rowReader reads one record's cells, and collects all that is wrong with them.
type rowReader struct {
	header          header
	record          record
	row             Row
	faults, repairs []string
}

func readRow(h header, r record) (row Row, faults, repairs []string) {
	reader := rowReader{header: h, record: r, row: Row{Line: r.line}}
	if reader.read(fieldKeyType, reader.keyType) {
		reader.read(fieldKey, reader.key)
	}
	reader.read(fieldAmount, reader.amount)
	reader.read(fieldTaxID, reader.taxID)
	reader.read(fieldID, reader.id)
	reader.read(fieldWallet, reader.wallet)
	reader.read(fieldDescription, reader.description)
	if len(reader.faults) == 0 {
		reader.checkWhole()
	}
	return reader.row, reader.faults, reader.repairs
}

func (r *rowReader) read(name field, parse func(text string) error) bool {
	text := unguard(r.header.cell(r.record, name))
	err := damage(name, text)
	if err == nil {
		err = parse(text)
	}
	if err != nil {
		r.faults = append(r.faults, string(name)+": "+err.Error())
	}
	return err == nil
}

// unguard removes what exporters add to keep Excel off a cell: ="0123" or '+55….
func unguard(text string) string {
	switch {
	case len(text) >= 3 && strings.HasPrefix(text, `="`) && strings.Count(text, `"`) == 2 && strings.HasSuffix(text, `"`):
		return strings.TrimSpace(text[2 : len(text)-1])
	case len(text) >= 2 && text[0] == '\'' && strings.Contains("=+-@0123456789", text[1:2]) && !strings.Contains(text[2:], "@"):
		return text[1:]
	}
	return text
}

// damage reports a cell whose content a spreadsheet has destroyed.
func damage(name field, text string) error {
	switch {
	case text == markUncalculated || text == markDate || text == markRounded || text == markMerged:
		return errors.New(strings.TrimPrefix(text, markPrefix))
	case strings.HasPrefix(text, "#") && formulaError.MatchString(text):
		return errors.New("the cell holds a spreadsheet error instead of a value")
	case name != fieldDescription && strings.ContainsAny(text, "eE") && scientific.MatchString(text):
		return errors.New("the spreadsheet wrote the number in scientific notation, which loses digits: " +
			"format the column as text and enter it again")
	}
	return nil
}

func (r *rowReader) amount(text string) (err error) {
	if r.row.Amount, err = pix.ParseReais(text); err == nil && r.row.Amount == 0 {
		return errors.New("the amount is zero")
	}
	return err
}

func (r *rowReader) id(text string) error {
	if text == "" {
		return nil
	}
	id, err := rules.Identify(text)
	r.row.ExternalID = id.ExternalID
	return reasonOf(err)
}

func (r *rowReader) wallet(text string) error {
	if r.row.Wallet = text; text == "" {
		return nil
	}
	return reasonOf(core.CheckName("wallet", text))
}

// reasonOf drops the field's name from one of the core's refusals, since read adds it.
func reasonOf(refusal error) error {
	if refusal == nil {
		return nil
	}
	_, reason, _ := strings.Cut(refusal.Error(), ": ")
	return errors.New(reason)
}

// checkWhole applies the gateway's own rules, which also weigh one cell against another.
func (r *rowReader) checkWhole() {
	request := r.row.Request()
	request.ExternalID = cmp.Or(request.ExternalID, "row")
	if _, err := rules.Withdrawal(request); err != nil {
		r.faults = append(r.faults, err.Error())
	}
}

// description settles spacing and accents, since they vary with how the file
// was saved and a row's identity must not.
func (r *rowReader) description(text string) error {
	text = norm.NFC.String(strings.Join(strings.Fields(text), " "))
	switch {
	case utf8.RuneCountInString(text) > payment.MaxDescriptionLength:
		return fmt.Errorf("it is longer than %d characters", payment.MaxDescriptionLength)
	case strings.ContainsFunc(text, unicode.IsControl) || strings.ContainsRune(text, utf8.RuneError):
		return errors.New("it has a control character, or one damaged by a change of encoding")
	}
	r.row.Description = text
	return nil
}

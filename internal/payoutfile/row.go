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
	reader.readCells()
	if len(reader.faults) == 0 {
		reader.checkWhole()
	}
	return reader.row, reader.faults, reader.repairs
}

func (r *rowReader) readCells() {
	if r.read(fieldKeyType, r.keyType) {
		r.read(fieldKey, r.key)
	}
	r.read(fieldAmount, r.amount)
	r.read(fieldTaxID, r.taxID)
	r.read(fieldID, r.id)
	r.read(fieldWallet, r.wallet)
	r.read(fieldDescription, r.description)
}

func (r *rowReader) read(name field, parse func(text string) error) bool {
	text := unguard(r.header.cell(r.record, name))
	err := damage(name, text)
	if column, found := r.header.columns[name]; found && err == nil {
		text, err = asShown(name, text, r.record.lookAt(column))
	}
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
	case strings.HasPrefix(text, markPrefix) && faultOfMark[text] != "":
		return errors.New(faultOfMark[text])
	case strings.HasPrefix(text, "#") && formulaError.MatchString(text):
		return errors.New("the cell holds a spreadsheet error instead of a value")
	case name != fieldDescription && strings.ContainsAny(text, "eE") && scientific.MatchString(text):
		return errors.New("the spreadsheet wrote the number in scientific notation, which loses digits: " +
			"format the column as text and enter it again")
	}
	return nil
}

var errUnrounded = errors.New("the amount is finer than a centavo, and is never rounded: use ROUND(…; 2) in the spreadsheet")

// asShown applies a cell's format, in the fields where the format changes what the cell means.
func asShown(name field, text string, shown look) (string, error) {
	namesPayee := name == fieldKey || name == fieldTaxID
	switch {
	case shown == lookConcealed && (name == fieldKey || name == fieldAmount):
		return "", errors.New("the cell is struck through, or its format hides it: remove the row, or clear the format")
	case shown == lookUnrounded && name == fieldAmount:
		return "", errUnrounded
	case shown == lookPercent && name == fieldAmount:
		return "", errors.New("the cell is a percentage, and not an amount in reais")
	case shown == lookCPF && namesPayee && isDigits(text) && len(text) <= cpfLength:
		return pix.TaxID(strings.Repeat("0", cpfLength-len(text)) + text).Formatted(), nil
	case shown == lookCNPJ && namesPayee && isDigits(text) && len(text) <= cnpjLength:
		return pix.TaxID(strings.Repeat("0", cnpjLength-len(text)) + text).Formatted(), nil
	}
	return text, nil
}

func (r *rowReader) amount(text string) (err error) {
	r.row.Amount, err = pix.ParseReais(text)
	switch {
	case errors.Is(err, pix.ErrAmountDecimals):
		return errUnrounded
	case err == nil && r.row.Amount == 0:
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
	if settled := norm.NFC.String(strings.Join(strings.Fields(text), " ")); settled != text {
		text = settled // only then, so that the row holds no second copy
	}
	switch {
	case utf8.RuneCountInString(text) > payment.MaxDescriptionLength:
		return fmt.Errorf("it is longer than %d characters", payment.MaxDescriptionLength)
	case strings.ContainsFunc(text, unicode.IsControl) || strings.ContainsRune(text, utf8.RuneError):
		return errors.New("it has a control character, or one damaged by a change of encoding")
	}
	r.row.Description = text
	return nil
}

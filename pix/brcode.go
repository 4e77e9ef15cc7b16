package pix

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// BRCode is the content of a Pix QR code, which is also its "copia e cola" text.
// A static code has a Key and a dynamic one has a URL.
type BRCode struct {
	Key           string // The receiver's Pix key.
	URL           string // Where the charge is served, without a scheme.
	Description   string // Shown to the payer.
	Amount        Amount // Zero lets the payer, or the charge at URL, set it.
	Name          string // The receiver's; required.
	City          string // The receiver's; required.
	PostalCode    string
	TxID          string // Up to 25 letters or digits; empty is written as "***".
	SingleUse     bool   // The code must not be paid twice.
	RecurrenceURL string // Where a Pix Automático mandate is served, without a scheme.
}

const (
	pixScheme       = "br.gov.bcb.pix"
	maxBRCodeLength = 512
	maxStaticTxID   = 25
	maxNameLength   = 25
	maxCityLength   = 15
	noTxID          = "***"
	crcHeader       = "6304"
	singleUse       = "12"
	currencyBRL     = "986"
)

var (
	errBRCodeLength   = errors.New("a BR Code has at most 512 characters")
	errBRCodeNoCRC    = errors.New("the BR Code does not end in a checksum: it is cut short, or is not a BR Code")
	errBRCodeCRC      = errors.New("the BR Code's checksum is wrong: it was altered or miscopied")
	errBRCodeFormat   = errors.New("the BR Code's format indicator is not 01")
	errBRCodeCurrency = errors.New("the BR Code is not in reais")
	errBRCodeTarget   = errors.New("a BR Code has either a Pix key or a URL, and not both")
	errBRCodeReceiver = errors.New("a BR Code needs the receiver's name and city, in Latin letters")
	errBRCodeText     = errors.New("a BR Code's name, city and description must be UTF-8")
	errBRCodeTxID     = errors.New("a BR Code's txid has at most 25 letters or digits")
	errBRCodeTwoPix   = errors.New("the BR Code has more than one Pix template")
)

// Encode writes the code, with its checksum. So that every bank can read it, Name, City and Description
// are folded to ASCII, and Name is cut to 25 characters and City to 15.
func (c BRCode) Encode() (string, error) {
	if !utf8.ValidString(c.Name) || !utf8.ValidString(c.City) || !utf8.ValidString(c.Description) {
		return "", errBRCodeText
	}
	c.Name, c.City = foldAndCut(c.Name, maxNameLength), foldAndCut(c.City, maxCityLength)
	c.Description = FoldToASCII(c.Description)
	if err := c.check(); err != nil {
		return "", err
	}
	if c.TxID != "" && (len(c.TxID) > maxStaticTxID || !consistsOf(c.TxID, isAlphanumeric)) {
		return "", errBRCodeTxID
	}
	var w fieldWriter
	var initiation, amount, recurrence string
	if c.SingleUse {
		initiation = singleUse
	}
	if c.Amount != 0 {
		amount = c.Amount.Decimal()
	}
	if c.RecurrenceURL != "" {
		recurrence = w.field("00", pixScheme) + w.field("25", c.RecurrenceURL)
	}
	account := w.field("00", pixScheme) + w.field("01", c.Key) + w.field("02", c.Description) + w.field("25", c.URL)
	text := w.field("00", "01") + w.field("01", initiation) + w.field("26", account) +
		w.field("52", "0000") + w.field("53", currencyBRL) + w.field("54", amount) + w.field("58", "BR") +
		w.field("59", c.Name) + w.field("60", c.City) + w.field("61", c.PostalCode) +
		w.field("62", w.field("05", cmp.Or(c.TxID, noTxID))) + w.field("80", recurrence) + crcHeader
	if w.err != nil {
		return "", w.err
	}
	if text += checksum(text); len(text) > maxBRCodeLength {
		return "", errBRCodeLength
	}
	return text, nil
}

func foldAndCut(text string, length int) string {
	folded := strings.TrimSpace(FoldToASCII(text))
	return strings.TrimSpace(folded[:min(len(folded), length)])
}

func (c BRCode) check() error {
	switch {
	case (c.Key == "") == (c.URL == ""):
		return errBRCodeTarget
	case c.Name == "" || c.City == "":
		return errBRCodeReceiver
	case c.Amount < 0:
		return errAmountSigned
	case c.Amount > MaxAmount:
		return ErrAmountTooLarge
	}
	return nil
}

// ParseBRCode verifies a code's checksum and reads its Pix fields. It skips
// those of other payment schemes, and does not fetch the URL.
func ParseBRCode(text string) (BRCode, error) {
	top, err := verifiedFields(trim(text))
	if err != nil {
		return BRCode{}, err
	}
	account, accountErr := pixTemplate(top, "26", "51")
	recurrence, recurrenceErr := pixTemplate(top, "80", "99")
	additional, additionalErr := readFields(top["62"])
	if err := cmp.Or(accountErr, recurrenceErr, additionalErr); err != nil {
		return BRCode{}, err
	}
	code := BRCode{
		Key: account["01"], Description: account["02"], URL: account["25"],
		Name: top["59"], City: top["60"], PostalCode: top["61"],
		SingleUse: top["01"] == singleUse, RecurrenceURL: recurrence["25"],
	}
	if txid := additional["05"]; txid != noTxID {
		code.TxID = txid
	}
	if amount, found := top["54"]; found {
		if code.Amount, err = ParseDecimal(amount); err != nil {
			return BRCode{}, fmt.Errorf("in the BR Code, %w", err)
		}
	}
	if err := code.check(); err != nil {
		return BRCode{}, err
	}
	return code, nil
}

func verifiedFields(text string) (map[string]string, error) {
	end := len(text) - 4
	switch {
	case len(text) > maxBRCodeLength:
		return nil, errBRCodeLength
	case end < 0 || !strings.HasSuffix(text[:end], crcHeader):
		return nil, errBRCodeNoCRC
	case !strings.EqualFold(text[end:], checksum(text[:end])):
		return nil, errBRCodeCRC
	}
	fields, err := readFields(text[:end-len(crcHeader)])
	switch {
	case err != nil:
		return nil, err
	case fields["00"] != "01":
		return nil, errBRCodeFormat
	case fields["53"] != currencyBRL:
		return nil, errBRCodeCurrency
	}
	return fields, nil
}

// pixTemplate finds, among the fields with ids from first to last, the one that belongs to Pix.
func pixTemplate(top map[string]string, first, last string) (map[string]string, error) {
	var found map[string]string
	for _, id := range slices.Sorted(maps.Keys(top)) {
		if id < first || id > last || !strings.Contains(strings.ToLower(top[id]), pixScheme) {
			continue
		}
		fields, err := readFields(top[id])
		switch {
		case err != nil:
			return nil, err
		case !strings.EqualFold(fields["00"], pixScheme):
			continue
		case found != nil:
			return nil, errBRCodeTwoPix
		}
		found = fields
	}
	return found, nil
}

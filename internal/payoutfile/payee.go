package payoutfile

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/pixonce/pixonce/pix"
)

// eitherTaxID is the key type "CPF/CNPJ", which banks' templates use.
const eitherTaxID pix.KeyType = "cpf/cnpj"

const cpfLength, cnpjLength = 11, 14

var keyTypesByName = byFoldedName(map[pix.KeyType][]string{
	pix.KeyCPF:   {"CPF"},
	pix.KeyCNPJ:  {"CNPJ"},
	eitherTaxID:  {"CPF/CNPJ", "CNPJ/CPF", "CPF ou CNPJ", "Documento"},
	pix.KeyPhone: {"phone", "mobile", "Celular", "Telefone", "Telefone celular"},
	pix.KeyEmail: {"email"},
	pix.KeyEVP:   {"EVP", "random", "random key", "Aleatória", "Aleatório", "Chave aleatória"},
})

func (r *rowReader) keyType(text string) error {
	keyType, known := keyTypesByName[fold(text)]
	if !known && text != "" {
		return errors.New("it must be CPF, CNPJ, Celular (phone), E-mail or Aleatória (evp)")
	}
	r.row.PixKeyType = keyType
	return nil
}

func (r *rowReader) key(text string) error {
	if isMasked(text) {
		return errors.New("the key is masked: write it in full")
	}
	text, declared := withoutZeroFraction(text), r.row.PixKeyType
	if text != "" && (declared == pix.KeyCPF || declared == pix.KeyCNPJ || declared == eitherTaxID) {
		id, err := r.restoreZeros(fieldKey, text, declared)
		if err != nil {
			return err
		}
		if declared == eitherTaxID {
			whose, err := pix.ParseTaxID(id)
			if err != nil {
				return err
			}
			if declared = pix.KeyCNPJ; whose.IsCPF() {
				declared = pix.KeyCPF
			}
		}
		text = id
	}
	key, err := pix.ParseKey(text, declared)
	switch {
	case errors.Is(err, pix.ErrAmbiguousKey):
		return fmt.Errorf(`%w in a column "Tipo de chave" (or "pixKeyType")`, err)
	case err != nil && declared == "" && isDigits(text) && len(text) < cnpjLength:
		return fmt.Errorf(`%w; to restore lost zeros, give its type in a column "Tipo de chave" (or "pixKeyType")`, err)
	case err != nil:
		return err
	case key.Type == pix.KeyPhone && len(text) == 13 && isDigits(text) && strings.HasSuffix(text, "000000"):
		// 5,51199E+12 saved once more is 5511990000000, and a phone has no check digit to betray it.
		return errors.New("the phone number seems to have been rounded by the spreadsheet: if it is right, write it as text, with +55")
	case key.Type == pix.KeyPhone && lacksCountryCode(key.Value):
		return errors.New("the phone number has a + but the country code 55 is missing: write +55, the area code and the number")
	case key.Type == pix.KeyEmail && text[0] == '\'':
		return errors.New("the email key starts with an apostrophe: remove it")
	}
	r.row.PixKey, r.row.PixKeyType = key.Value, key.Type
	return nil
}

func (r *rowReader) taxID(text string) error {
	if text == "" {
		return nil
	}
	if isMasked(text) {
		return errors.New("the CPF or CNPJ is masked, so the key's owner cannot be checked: write it in full, or ignore the column")
	}
	keyIsTaxID := r.row.PixKey != "" && (r.row.PixKeyType == pix.KeyCPF || r.row.PixKeyType == pix.KeyCNPJ)
	kind := eitherTaxID
	if text = withoutZeroFraction(text); keyIsTaxID && strings.HasSuffix(r.row.PixKey, text) {
		kind = r.row.PixKeyType
	}
	text, err := r.restoreZeros(fieldTaxID, text, kind)
	if err != nil {
		return err
	}
	id, err := pix.ParseTaxID(text)
	if err != nil {
		return err
	}
	if keyIsTaxID && string(id) != r.row.PixKey {
		return errors.New("it differs from the Pix key, which is itself a CPF or CNPJ")
	}
	r.row.TaxID = string(id)
	return nil
}

// restoreZeros pads bare digits that a spreadsheet took for a number, if exactly
// one padding passes its check digits. Any other text it leaves as it is.
func (r *rowReader) restoreZeros(name field, text string, kind pix.KeyType) (string, error) {
	if !isDigits(text) || len(text) >= cnpjLength || kind != pix.KeyCNPJ && isCPF(text) {
		return text, nil
	}
	cpf, asCPF := padded(text, cpfLength)
	cnpj, asCNPJ := padded(text, cnpjLength)
	asCPF, asCNPJ = asCPF && kind != pix.KeyCNPJ, asCNPJ && kind != pix.KeyCPF
	restored, label := cpf, "CPF"
	switch {
	case asCPF && asCNPJ:
		return "", errors.New("it has lost its leading zeros, and with them is valid both as a CPF and as a CNPJ: write it in full")
	// One mistyped CPF in a hundred passes as a CNPJ, but seldom with a branch number below 100.
	case asCNPJ && (kind == pix.KeyCNPJ || len(text) > cpfLength || cnpj[8:10] == "00"):
		restored, label = cnpj, "CNPJ"
	case !asCPF:
		return text, nil
	}
	r.repairs = append(r.repairs, fmt.Sprintf("%s: restored the %s's leading zeros, from %d digits to %d",
		name, label, len(text), len(restored)))
	return restored, nil
}

func padded(digits string, length int) (id string, valid bool) {
	if len(digits) >= length {
		return "", false
	}
	id = strings.Repeat("0", length-len(digits)) + digits
	_, err := pix.ParseTaxID(id)
	return id, err == nil
}

// mask is what receipts and pixonce's own exports put in place of personal data.
var mask = regexp.MustCompile(`\*\*|•|^[xX]{2,3}\.\d{3}\.|^\d{2,3}\.[xX]{3}\.`)

func isMasked(text string) bool { return strings.ContainsAny(text, "*•xX") && mask.MatchString(text) }

// lacksCountryCode spots a Brazilian mobile number after a bare +, whose area code would pass for a country.
func lacksCountryCode(phone string) bool {
	_, err := pix.ParseKey("+55"+phone[1:], pix.KeyPhone)
	return err == nil
}

func isCPF(text string) bool {
	id, err := pix.ParseTaxID(text)
	return err == nil && id.IsCPF()
}

// withoutZeroFraction undoes a script's or a number format's "12345678909.0".
func withoutZeroFraction(text string) string {
	for _, fraction := range []string{".0", ",0", ",00"} {
		if whole, found := strings.CutSuffix(text, fraction); found && isDigits(whole) {
			return whole
		}
	}
	return text
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

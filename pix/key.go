package pix

import (
	"errors"
	"regexp"
	"strings"

	"github.com/google/uuid"
)

// KeyType is one of the five kinds of Pix key.
type KeyType string

// The kinds of key. An EVP is a random key.
const (
	KeyCPF   KeyType = "cpf"
	KeyCNPJ  KeyType = "cnpj"
	KeyPhone KeyType = "phone"
	KeyEmail KeyType = "email"
	KeyEVP   KeyType = "evp"
)

// Key is a Pix key as the key directory (DICT) writes it, so equal keys compare equal.
type Key struct {
	Type  KeyType `json:"type"`
	Value string  `json:"value"`
}

const (
	maxEmailLength = 77
	mobileLength   = 11 // The area code and nine digits.
	hidden         = "***"
)

var (
	// ErrAmbiguousKey refuses eleven digits with no type. About one mobile number
	// in a hundred is also a valid CPF, which is somebody else's key.
	ErrAmbiguousKey = errors.New("a key of eleven digits may be a CPF or a phone number: state its type")
	// ErrKeyType refuses a declared type that is not one of the five.
	ErrKeyType = errors.New("the key type must be cpf, cnpj, phone, email or evp")

	errKeyEmpty    = errors.New("the Pix key is empty")
	errKeyShape    = errors.New("the Pix key is not a CPF, a CNPJ, a phone number, an email address or a random key")
	errPhoneOrCNPJ = errors.New("the key may be a phone number without its + or a CNPJ without its leading zero: state its type")
	errPhoneShape  = errors.New("a phone key is a mobile number: +55, a two-digit area code and nine digits that start with 9")
	errPhoneIsCPF  = errors.New("the key is declared a phone number but is punctuated as a CPF")
	errCPFIsPhone  = errors.New("the key is declared a CPF but is punctuated as a phone number")
	errEmailShape  = errors.New("the email key is not a valid address")
	errEmailLength = errors.New("an email key has at most 77 characters")
	errEVPShape    = errors.New("a random key has 32 hexadecimal digits, in groups of 8-4-4-4-12")

	cpfPunctuation   = regexp.MustCompile(`^(\d{3}\.\d{3}\.\d{3}[-./]?|\d{9}-)\d{2}$`)
	phonePunctuation = regexp.MustCompile(`^(\(\d{2}\)[\d\pZ.-]+|\d{2}[\pZ-]?9\pZ?\d{4}-\d{4})$`)
)

// ParseKey checks a key's form and normalises its punctuation, case and country
// code. With no declared type it takes the type from the form, and refuses a
// form that two types share. It does not ask whether the key is registered.
func ParseKey(text string, declared KeyType) (Key, error) {
	text = trim(text)
	if !strings.Contains(text, "@") {
		text = retyped(text)
	}
	if text == "" {
		return Key{}, errKeyEmpty
	}
	keyType := declared
	if keyType == "" {
		var err error
		if keyType, err = inferKeyType(text); err != nil {
			return Key{}, err
		}
	}
	value, err := normaliseKey(text, keyType)
	if err != nil {
		return Key{}, err
	}
	return Key{Type: keyType, Value: value}, nil
}

func inferKeyType(text string) (KeyType, error) {
	switch {
	case strings.Contains(text, "@"):
		return KeyEmail, nil
	case text[0] == '+' || strings.Contains(text, "("):
		return KeyPhone, nil
	case len(text) == 36 && text[8] == '-':
		return KeyEVP, nil
	}
	bare := bareTaxID(text)
	switch {
	case len(bare) == 32:
		return KeyEVP, nil
	case len(bare) == cnpjLength:
		return KeyCNPJ, nil
	case !consistsOf(bare, isDigit):
		return "", errKeyShape
	case len(bare) == 2+mobileLength && strings.HasPrefix(bare, "55"):
		if _, err := parseCNPJ("0" + bare); err == nil {
			return "", errPhoneOrCNPJ
		}
		return KeyPhone, nil
	case len(bare) != cpfLength:
		return "", errKeyShape
	case cpfPunctuation.MatchString(text):
		return KeyCPF, nil
	case phonePunctuation.MatchString(text):
		return KeyPhone, nil
	}
	return "", ErrAmbiguousKey
}

func normaliseKey(text string, keyType KeyType) (string, error) {
	switch keyType {
	case KeyCPF:
		if len(text) > cpfLength && phonePunctuation.MatchString(text) {
			return "", errCPFIsPhone
		}
		id, err := parseCPF(bareTaxID(text))
		return string(id), err
	case KeyCNPJ:
		id, err := parseCNPJ(bareTaxID(text))
		return string(id), err
	case KeyPhone:
		return normalisePhone(text)
	case KeyEmail:
		return normaliseEmail(text)
	case KeyEVP:
		return normaliseEVP(text)
	}
	return "", ErrKeyType
}

func normalisePhone(text string) (string, error) {
	if text[0] != '+' && len(text) > cpfLength && cpfPunctuation.MatchString(text) {
		return "", errPhoneIsCPF
	}
	number := without(text, "().-")
	digits, international := strings.CutPrefix(number, "+")
	if !consistsOf(digits, isDigit) {
		return "", errPhoneShape
	}
	national, brazilian := strings.CutPrefix(digits, "55")
	switch {
	case international && !brazilian && digits[0] != '0' && len(digits) >= 8 && len(digits) <= 15:
		return number, nil
	case international && brazilian && isMobile(national):
		return number, nil
	case !international && brazilian && isMobile(national):
		return "+" + digits, nil
	case !international && isMobile(digits): // 55 is an area code too.
		return "+55" + digits, nil
	}
	return "", errPhoneShape
}

func isMobile(digits string) bool {
	return len(digits) == mobileLength && digits[0] != '0' && digits[2] == '9'
}

func normaliseEmail(text string) (string, error) {
	if len(text) > maxEmailLength {
		return "", errEmailLength
	}
	local, domain, _ := strings.Cut(text, "@")
	inLocal := func(r rune) bool { return isAlphanumeric(r) || strings.ContainsRune(".!#$%&'*+/=?^_`{|}~-", r) }
	if !consistsOf(local, inLocal) || !strings.Contains(domain, ".") {
		return "", errEmailShape
	}
	inLabel := func(r rune) bool { return isAlphanumeric(r) || r == '-' }
	for label := range strings.SplitSeq(domain, ".") {
		if !consistsOf(label, inLabel) || label[0] == '-' || label[len(label)-1] == '-' {
			return "", errEmailShape
		}
	}
	return strings.ToLower(text), nil
}

func normaliseEVP(text string) (string, error) {
	id, err := uuid.Parse(text)
	if err != nil || len(text) > 36 { // Parse also takes braces and a urn: prefix.
		return "", errEVPShape
	}
	return id.String(), nil
}

// Masked shows enough of the key for its owner to recognise it, and too little to pay it.
func (k Key) Masked() string {
	v := k.Value
	switch at := strings.IndexByte(v, '@'); {
	case v == "":
		return ""
	case k.Type == KeyCPF || k.Type == KeyCNPJ:
		return TaxID(v).Masked()
	case k.Type == KeyPhone && len(v) >= 12:
		return v[:5] + "*****" + v[len(v)-4:]
	case k.Type == KeyEmail && at > 0:
		return v[:min(1, at-1)] + hidden + v[at:]
	case k.Type == KeyEVP && len(v) == 36:
		return v[:4] + "****-****-****-****-********" + v[32:]
	}
	return hidden
}

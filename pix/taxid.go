package pix

import (
	"errors"
	"strings"
)

// TaxID is a CPF (11 digits) or a CNPJ (12 digits or upper-case letters, then
// 2 digits), without punctuation.
type TaxID string

const (
	cpfLength  = 11
	cnpjLength = 14
)

var (
	errTaxIDLength = errors.New("a CPF has 11 digits and a CNPJ has 14 characters")
	errCPFShape    = errors.New("a CPF has 11 digits")
	errCNPJShape   = errors.New("a CNPJ has 14 letters or digits")
	errCPFCheck    = errors.New("the CPF's check digits are wrong")
	errCNPJCheck   = errors.New("the CNPJ's check digits are wrong")
	errRepeated    = errors.New("one digit repeated is not a CPF or a CNPJ")
)

// ParseTaxID reads a CPF or a CNPJ, with or without punctuation, and verifies its check digits.
func ParseTaxID(text string) (TaxID, error) {
	switch bare := bareTaxID(text); len(bare) {
	case cpfLength:
		return parseCPF(bare)
	case cnpjLength:
		return parseCNPJ(bare)
	}
	return "", errTaxIDLength
}

func bareTaxID(text string) string { return without(retyped(trim(text)), "./-") }

func parseCPF(bare string) (TaxID, error) {
	if len(bare) != cpfLength || !consistsOf(bare, isDigit) {
		return "", errCPFShape
	}
	return verify(bare, 11, errCPFCheck)
}

func parseCNPJ(bare string) (TaxID, error) {
	if len(bare) != cnpjLength || !consistsOf(bare, isAlphanumeric) {
		return "", errCNPJShape
	}
	return verify(strings.ToUpper(bare), 9, errCNPJCheck)
}

func verify(id string, maxWeight int, mismatch error) (TaxID, error) {
	n := len(id)
	if id[n-2] != checkDigit(id[:n-2], maxWeight) || id[n-1] != checkDigit(id[:n-1], maxWeight) {
		return "", mismatch
	}
	// These placeholders pass the check.
	if strings.Count(id, id[:1]) == n {
		return "", errRepeated
	}
	return TaxID(id), nil
}

// checkDigit is modulo 11 with weights that run from 2, on the right, up to maxWeight and then start again.
func checkDigit(body string, maxWeight int) byte {
	sum, weight := 0, 2
	for i := len(body) - 1; i >= 0; i-- {
		sum += int(body[i]-'0') * weight
		if weight++; weight > maxWeight {
			weight = 2
		}
	}
	const digitOfRemainder = "00987654321"
	return digitOfRemainder[sum%11]
}

// IsCPF reports whether the id is a person's rather than a company's.
func (id TaxID) IsCPF() bool { return len(id) == cpfLength }

// Formatted adds the usual punctuation: "123.456.789-09" or "12.ABC.345/01DE-35".
func (id TaxID) Formatted() string {
	s := string(id)
	switch len(s) {
	case cpfLength:
		return s[:3] + "." + s[3:6] + "." + s[6:9] + "-" + s[9:]
	case cnpjLength:
		return s[:2] + "." + s[2:5] + "." + s[5:8] + "/" + s[8:12] + "-" + s[12:]
	}
	return s
}

// Masked hides both ends, as receipts do: "***.456.789-**" or "**.ABC.345/****-**".
func (id TaxID) Masked() string {
	switch len(id) {
	case 0:
		return ""
	case cpfLength:
		return ("***" + id[3:9] + "**").Formatted()
	case cnpjLength:
		return ("**" + id[2:8] + "******").Formatted()
	}
	return hidden
}

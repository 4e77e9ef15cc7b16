package pix_test

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/pixonce/pixonce/pix"
)

func TestParseTaxID(t *testing.T) {
	checkParser(t, pix.ParseTaxID, map[string]pix.TaxID{
		"123.456.789-09": "12345678909", " 012 345 678 90 ": "01234567890",
		"00.000.000/0001-91": "00000000000191", "12.abc.345/01de-35": "12ABC34501DE35",
	}, map[string][]string{
		"check digits":      {"12345678901", "12345678919", "12345678901234", "12ABC34501DE3A"},
		"repeated":          {"111.111.111-11", "00000000000000"},
		"11 digits":         {"", "1234567890", "1234567890A", "123.456.789-091"},
		"letters or digits": {"12ABC34501D_35"},
	})
}

// withCheckDigits follows the published weights, and shares nothing with the code under test.
func withCheckDigits(body string) string {
	weights := []int{11, 10, 9, 8, 7, 6, 5, 4, 3, 2}
	if len(body) == 12 {
		weights = []int{6, 5, 4, 3, 2, 9, 8, 7, 6, 5, 4, 3, 2}
	}
	for _, weights := range [][]int{weights[1:], weights} {
		sum := 0
		for i, weight := range weights {
			sum += weight * int(body[i]-48)
		}
		body += fmt.Sprint(sum * 10 % 11 % 10)
	}
	return body
}

func TestOnlyTheRightCheckDigitsPass(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		body := rapid.StringMatching(`[0-9]{7}(12|90)|[0-9A-Z]{11}[1-9A-Z]`).Draw(t, "body")
		for digits := range 100 {
			text := fmt.Sprintf("%s%02d", body, digits)
			id, err := pix.ParseTaxID(pix.TaxID(text).Formatted())
			if valid := text == withCheckDigits(body); valid != (err == nil) || valid && (string(id) != text || id.IsCPF() != (len(body) == 9)) {
				t.Fatalf("%s gives %s, %v", text, id, err)
			}
		}
	})
}

func FuzzParseTaxID(f *testing.F) {
	f.Add("123.456.789-09")
	f.Add("12.abc.345/01de-35")
	f.Fuzz(func(t *testing.T, text string) {
		if id, err := pix.ParseTaxID(text); err == nil && string(id) != withCheckDigits(string(id[:len(id)-2])) {
			t.Fatalf("accepted %s", id)
		}
	})
}

package pix_test

import (
	"errors"
	"fmt"
	"time"

	"github.com/pixonce/pixonce/pix"
)

func ExampleParseReais() {
	amount, _ := pix.ParseReais("R$ 1.234,5")
	fmt.Println(int64(amount), amount.Decimal(), amount)

	_, err := pix.ParseReais("1.234")
	fmt.Println(errors.Is(err, pix.ErrAmbiguousAmount))
	// Output:
	// 123450 1234.50 R$ 1.234,50
	// true
}

func ExampleParseKey() {
	// These digits are a valid CPF and a mobile number too.
	_, err := pix.ParseKey("11987654374", "")
	fmt.Println(err)

	key, _ := pix.ParseKey("11987654374", pix.KeyPhone)
	fmt.Println(key.Value, key.Masked())
	// Output:
	// a key of eleven digits may be a CPF or a phone number: state its type
	// +5511987654374 +5511*****4374
}

func ExampleParseTaxID() {
	id, _ := pix.ParseTaxID("12abc34501de35")
	fmt.Println(id.Formatted(), id.IsCPF())
	// Output: 12.ABC.345/01DE-35 false
}

func ExampleNewEndToEndID() {
	at := time.Date(2026, time.March, 1, 22, 30, 0, 0, pix.Brasilia)
	fmt.Println(pix.NewEndToEndID('E', "12345678", at, 7))
	// Output: E1234567820260302013000000000007
}

func ExampleBRCode_Encode() {
	text, _ := pix.BRCode{Key: "loja@example.com", Amount: 1999, Name: "Loja", City: "RECIFE"}.Encode()
	code, _ := pix.ParseBRCode(text)
	fmt.Println(code.Key, code.Amount)
	// Output: loja@example.com R$ 19,99
}

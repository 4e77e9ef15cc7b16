package payoutfile_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

const (
	evp        = "123e4567-e12b-12d1-a456-426655440000"
	everyTitle = "Chave Pix;Tipo de chave;Valor;CPF/CNPJ;ID;Carteira;Descrição\n"
)

func TestEveryColumnReachesTheRequest(t *testing.T) {
	got := read(t, everyTitle+"(11) 98765-4321;Celular;0,01;12.abc.345/01de-35;p:1;loja-7; Frete  de maio").Rows[0].Request()
	if got.PixKey != "+5511987654321" || got.PixKeyType != pix.KeyPhone || got.Amount != 1 || got.TaxID != "12ABC34501DE35" ||
		got.ExternalID != "p:1" || got.Wallet != "loja-7" || got.Description != "Frete de maio" {
		t.Errorf("got %+v", got)
	}
}

// A row that previews clean must not be refused when it is paid, nor the reverse.
func TestTheGatewayAgreesOnNames(t *testing.T) {
	names := rapid.StringMatching(`(p|-|_|é|@|11-98765\.4321|ANA_example\.com|123-456-789-09|012\.345\.678-90|` + evp + `){1,4}`)
	rapid.Check(t, func(r *rapid.T) {
		request := payment.WithdrawalRequest{
			ExternalID: names.Draw(r, "id"), Amount: 100,
			PixKey: rapid.SampledFrom([]string{"+5511987654321", "ana@example.com", evp}).Draw(r, "key"),
			TaxID:  rapid.SampledFrom([]string{"", "12345678909"}).Draw(r, "taxId"),
			Wallet: rapid.SampledFrom([]string{"", "", "loja:1", "@business", "a b"}).Draw(r, "wallet"),
		}
		file := read(t, everyTitle+strings.Join([]string{request.PixKey, "", "1", request.TaxID, request.ExternalID, request.Wallet}, ";"))
		if _, err := new(core.Secret).Withdrawal(request); (err == nil) != (len(file.Errors) == 0) {
			r.Fatalf("the gateway says %v, and the reader %v", err, file.Errors)
		}
	})
}

func TestPayees(t *testing.T) {
	for _, c := range []struct {
		row, key, taxID string
		repairs         int
	}{
		{"1234567890;CPF;1", "01234567890", "", 1},
		{"1234567890.0;cpf;1", "01234567890", "", 1},
		{"\u202a+55\u00a021 99123\u20114567\u202c;;1", "+5521991234567", "", 0},
		{"529.982.247\u201325;;1;529.982.247\u201025", "52998224725", "52998224725", 0},
		{"+14155552671;;1", "+14155552671", "", 0},
		{"191;CNPJ;1", "00000000000191", "", 1},
		{"191;CPF;1;191", "00000000191", "00000000191", 2},
		{"360305000104;CPF/CNPJ;1", "00360305000104", "", 1},
		{"12345678909;CPF/CNPJ;1", "12345678909", "", 0},
		{"11987654374;Telefone;1", "+5511987654374", "", 0},
		{"'+5511990000000;;1", "+5511990000000", "", 0},
		{evp + ";Chave aleatória;1;1234567890", evp, "01234567890", 1},
	} {
		file := read(t, everyTitle+c.row)
		if len(file.Rows) != 1 || file.Rows[0].PixKey != c.key || file.Rows[0].TaxID != c.taxID || len(file.Repairs) != c.repairs {
			t.Errorf("%s gives %+v", c.row, file)
		}
	}
}

func TestCellsThatAreRefused(t *testing.T) {
	long := strings.Repeat("a", payment.MaxDescriptionLength+1)
	for row, phrase := range map[string]string{
		"12345678909;;1":                       "Tipo de chave",
		"1234567890;;1":                        "restore lost zeros",
		"1234567891;CPF;1":                     "11 digits",
		"123.456.789-00;CPF/CNPJ;1":            "CPF's check digits",
		"191;CPF/CNPJ;1":                       "both as a CPF and as a CNPJ",
		"1,23457E+13;CNPJ;1":                   "scientific",
		"5511990000000;Celular;1":              "rounded",
		"'1a@example.com;;1":                   "apostrophe",
		"a@example.com;Conta;1":                "pixKeyType",
		"a@example.com;;1.234":                 "ambiguous",
		"a@example.com;;12,3456":               "use ROUND",
		"+31991234567;;1":                      "55 is missing",
		"+ (47) 99123-4567;Celular;1":          "55 is missing",
		"a@example.com;;1;***.982.247-**":      "CPF or CNPJ is masked",
		"a@example.com;;1;XXX.982.247-XX":      "CPF or CNPJ is masked",
		"a***@example.com;;1":                  "key is masked",
		"a@example.com;;0,00":                  "zero",
		"a@example.com;;-5":                    "negative",
		"a@example.com;;1;12345678900":         "taxId",
		"12345678909;CPF;1;01234567890":        "differs from the Pix key",
		"a@example.com;;1;;1.23457E+17":        "scientific",
		"a@example.com;;1;;pedido 1":           "externalId",
		"a@example.com;;1;;p-123.456.789-09":   "holds personal data",
		"12345678909;CPF;1;;maio-12345678909":  "holds personal data",
		"a@example.com;;1;;;@suspense":         "wallet",
		"a@example.com;;1;;;;#N/D":             "spreadsheet error",
		"a@example.com;;1;;;;\x1b[31mvermelho": "control character",
		"a@example.com;;1;;;;" + long:          "longer than 140",
	} {
		t.Run(phrase, func(t *testing.T) {
			file := read(t, everyTitle+row)
			if wantNote(t, file.Errors, 2, phrase); len(file.Rows) > 0 || len(file.Errors) > 1 || file.Total != 0 {
				t.Errorf("got %+v", file)
			}
		})
	}
}

// A wallet column that went unread would debit the business, with no check of funds.
func TestAWalletColumnIsReadUnderItsUsualTitles(t *testing.T) {
	for _, title := range []string{"Carteira de origem", "ID da carteira", "walletId", "wallet_id", "Source wallet", "Carteira do vendedor"} {
		if got := read(t, "Chave Pix;Valor;"+title+"\nana@example.com;1,00;loja-7").Rows[0].Wallet; got != "loja-7" {
			t.Errorf("%s gives the wallet %q", title, got)
		}
	}
}

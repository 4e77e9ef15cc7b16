package pix_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pixonce/pixonce/pix"
)

// The examples in Banco Central's manuals.
const (
	staticCode    = "00020126580014br.gov.bcb.pix0136123e4567-e12b-12d1-a456-4266554400005204000053039865802BR5913Fulano de Tal6008BRASILIA62070503***63041D3D"
	dynamicCode   = "00020101021226700014br.gov.bcb.pix2548pix.example.com/8b3da2f39a4140d1a91abd93113bd4415204000053039865802BR5913Fulano de Tal6008BRASILIA62070503***630464E4"
	recurringCode = "00020126580014br.gov.bcb.pix0136123e4567-e12b-12d1-a456-4266554400005204000053039865406100.505802BR5913Fulano de Tal6008BRASILIA62070503***80740014br.gov.bcb.pix2552pix.example.com/rec/2353c790eefb11eaadc10242ac12000263042875"
	severalCode   = "00020104141234567890123426580014BR.GOV.BCB.PIX0136123e4567-e12b-12d1-a456-42665544000027300012BR.COM.OUTRO011001234567895204000053039865406123.455802BR5917NOME DO RECEBEDOR6008BRASILIA61087007490062190515RP12345678-201980390012BR.COM.OUTRO01190123.ABCD.3456.WXYZ6304AD38"
)

var manualCodes = map[string]pix.BRCode{
	staticCode:  {Key: evp, Name: "Fulano de Tal", City: "BRASILIA"},
	dynamicCode: {URL: "pix.example.com/8b3da2f39a4140d1a91abd93113bd441", SingleUse: true, Name: "Fulano de Tal", City: "BRASILIA"},
	recurringCode: {Key: evp, Amount: 10050, Name: "Fulano de Tal", City: "BRASILIA",
		RecurrenceURL: "pix.example.com/rec/2353c790eefb11eaadc10242ac120002"},
	severalCode: {Key: evp, Amount: 12345, Name: "NOME DO RECEBEDOR", City: "BRASILIA", PostalCode: "70074900", TxID: "RP12345678-2019"},
}

func signed(body string) string { return body + "6304" + pix.Checksum(body+"6304") }

func TestParseBRCode(t *testing.T) {
	body := staticCode[:len(staticCode)-8]
	edited := func(old, replacement string) string { return signed(strings.Replace(body, old, replacement, 1)) }
	checkParser(t, pix.ParseBRCode, manualCodes, map[string][]string{
		"checksum is wrong": {strings.Replace(staticCode, "Fulano", "Fulana", 1)},
		"cut short":         {"", staticCode[:90], signed(body + "6199abc"), signed(body + "61")},
		"at most 512":       {strings.Repeat("0", 513)},
		"repeated":          {signed(body + "54011" + "54019")},
		"more than one Pix": {signed(body + "27230014br.gov.bcb.pix0101a")},
		"not in reais":      {edited("5303986", "5303840")},
		"format indicator":  {edited("000201", "000202")},
		"key or a URL":      {edited("bcb.pix", "bcb.xyz")},
		"name and city":     {edited("6008BRASILIA", "")},
		"two decimals":      {signed(body + "54051.005")},
	})
}

func TestEncodeMatchesTheManuals(t *testing.T) {
	for _, want := range []string{staticCode, dynamicCode, recurringCode} {
		if got, err := manualCodes[want].Encode(); err != nil || got != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}

func TestEncodeRefuses(t *testing.T) {
	long := strings.Repeat("ã", 99)
	for cause, code := range map[string]pix.BRCode{
		"not both":      {Key: evp, URL: "x", Name: "A", City: "B"},
		"name and city": {Key: evp},
		"Latin letters": {Key: evp, Name: "商店", City: "B"},
		"negative":      {Key: evp, Name: "A", City: "B", Amount: -1},
		"txid":          {Key: evp, Name: "A", City: "B", TxID: "a-b"},
		"field 26":      {Key: evp, Name: "A", City: "B", Description: long},
		"UTF-8":         {Key: evp, Name: "\xff", City: "B"},
		"512":           {Key: evp, Name: "A", City: "B", PostalCode: strings.Repeat("😀", 99)},
	} {
		if _, err := code.Encode(); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error about %q", err, cause)
		}
	}
}

func TestBRCodesReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		code := pix.BRCode{
			Key: evp, Name: rapid.StringMatching(`[!-~]{1,25}`).Draw(t, "name"),
			City:        rapid.StringMatching(`[!-~]{1,15}`).Draw(t, "city"),
			Description: rapid.StringMatching(`[ -~]{0,30}`).Draw(t, "description"), SingleUse: rapid.Bool().Draw(t, "single"),
			Amount: pix.Amount(rapid.Int64Range(0, int64(pix.MaxAmount)).Draw(t, "amount")),
			TxID:   rapid.StringMatching(`[A-Za-z0-9]{0,25}`).Draw(t, "txid"),
		}
		text, err := code.Encode()
		if got, parseErr := pix.ParseBRCode(text); got != code {
			t.Fatalf("%s reads back as %+v: %v, %v", text, got, err, parseErr)
		}
	})
}

func TestEncodeFoldsAndCutsWhatBanksRefuse(t *testing.T) {
	text, _ := pix.BRCode{
		Key: evp, Name: "Padaria São João — Pães & Doces", City: "São José dos Campos", Description: "Pedido nº 7 “urgente”🎉",
	}.Encode()
	want := pix.BRCode{Key: evp, Name: "Padaria Sao Joao - Paes &", City: "Sao Jose dos Ca", Description: `Pedido no 7 "urgente"`}
	if got, err := pix.ParseBRCode(text); got != want {
		t.Errorf("got %+v, %v", got, err)
	}
	rapid.Check(t, func(t *rapid.T) {
		name, city := "A"+rapid.String().Draw(t, "name"), "B"+rapid.String().Draw(t, "city")
		text, _ := pix.BRCode{Key: evp, Name: name, City: city}.Encode()
		got, err := pix.ParseBRCode(text)
		notASCII := strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
		if err != nil || notASCII || len(got.Name) > 25 || len(got.City) > 15 {
			t.Fatalf("%q: %v", text, err)
		}
	})
}

// FuzzParseBRCode signs its input, or it would never get past the checksum.
func FuzzParseBRCode(f *testing.F) {
	for text := range manualCodes {
		f.Add(text[:len(text)-8])
	}
	f.Fuzz(func(t *testing.T, body string) {
		code, err := pix.ParseBRCode(signed(body))
		if err != nil {
			return
		}
		if text, err := code.Encode(); err == nil {
			again, err := pix.ParseBRCode(text)
			code.Name, code.City, code.Description = again.Name, again.City, pix.FoldToASCII(code.Description)
			if err != nil || again != code {
				t.Fatalf("%+v reads back as %+v, %v", code, again, err)
			}
		}
	})
}

package pix_test

import (
	"errors"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pixonce/pixonce/pix"
)

const evp = "123e4567-e12b-12d1-a456-426655440000"

func keyParser(declared pix.KeyType) func(string) (pix.Key, error) {
	return func(text string) (pix.Key, error) { return pix.ParseKey(text, declared) }
}

func TestParseKeyInfersType(t *testing.T) {
	cpf, phone := pix.Key{Type: pix.KeyCPF, Value: "12345678909"}, pix.Key{Type: pix.KeyPhone, Value: "+5511987654374"}
	checkParser(t, keyParser(""), map[string]pix.Key{
		"123.456.789-09": cpf, "123456789-09": cpf,
		"+5511987654374": phone, "+55 (11) 98765-4374": phone, "(11) 9 8765-4374": phone, "11 98765-4374": phone,
		"5511987654374": phone, "11 98765\u20114374": phone, "\u202a+55 11 98765-4374\u202c": phone,
		"+14155552671":                   {Type: pix.KeyPhone, Value: "+14155552671"},
		"12.abc.345/01de-35":             {Type: pix.KeyCNPJ, Value: "12ABC34501DE35"},
		"11222333000181":                 {Type: pix.KeyCNPJ, Value: "11222333000181"},
		" Ana+Loja@Example.COM ":         {Type: pix.KeyEmail, Value: "ana+loja@example.com"},
		strings.ToUpper(evp):             {Type: pix.KeyEVP, Value: evp},
		strings.ReplaceAll(evp, "-", ""): {Type: pix.KeyEVP, Value: evp},
	}, map[string][]string{
		"state its type": {"12345678909", "11987654374", "11987654321", "119 876 543 74", "5511987650097"},
		"check digits":   {"123.456.789-00", "11222333000180"},
		"mobile number":  {"+551133334444", "(11) 3333-4444", "+0123456789", "+55119876543210"},
		"valid address":  {"ana@", "ana@example", "a b@example.com", "joão@example.com", "a@b@c.com", "a@-b.com", "a@b..com", "\u212a@b.com"},
		"at most 77":     {strings.Repeat("a", 66) + "@example.com"},
		"hexadecimal":    {evp[:35] + "g"},
		"empty":          {"", " "},
		"not a CPF, a":   {"1234567890", "fulano", "6,93217E+12"},
	})
}

func TestParseKeyHoldsToDeclaredType(t *testing.T) {
	checkParser(t, keyParser(pix.KeyCPF), map[string]pix.Key{"11987654374": {Type: pix.KeyCPF, Value: "11987654374"}},
		map[string][]string{"as a phone": {"11 98765-4374", "(11) 98765-4374"}, "11 digits": {"a@b.com", "11222333000181", "+5511987654374"}})
	checkParser(t, keyParser(pix.KeyPhone), map[string]pix.Key{
		"11987654374": {Type: pix.KeyPhone, Value: "+5511987654374"},
		"55987654321": {Type: pix.KeyPhone, Value: "+5555987654321"},
	}, map[string][]string{"as a CPF": {"119.876.543-74"}, "mobile": {"12345678909", "987654321"}})
	if _, err := pix.ParseKey(evp, "random"); !errors.Is(err, pix.ErrKeyType) {
		t.Errorf("an unknown type gives %v", err)
	}
}

func TestElevenBareDigitsAreAlwaysAmbiguous(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		if _, err := pix.ParseKey(rapid.StringMatching(`[0-9]{11}`).Draw(t, "digits"), ""); !errors.Is(err, pix.ErrAmbiguousKey) {
			t.Fatalf("got %v", err)
		}
	})
}

func TestKeyMasked(t *testing.T) {
	for text, want := range map[string]string{
		"123.456.789-09": "***.456.789-**", "12ABC34501DE35": "**.ABC.345/****-**", "+5511987654321": "+5511*****4321",
		"ana@example.com": "a***@example.com", "a@example.com": "***@example.com", "+12345678": "***",
		evp: "123e****-****-****-****-********0000",
	} {
		if key, _ := pix.ParseKey(text, ""); key.Masked() != want {
			t.Errorf("%s is masked as %s, want %s", text, key.Masked(), want)
		}
	}
}

func FuzzParseKey(f *testing.F) {
	for _, seed := range []string{evp, "123.456.789-09", "(11) 98765-4321", "A@b.co", "12.ABC.345/01DE-35"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, declared := range []pix.KeyType{"", pix.KeyCPF, pix.KeyCNPJ, pix.KeyPhone, pix.KeyEmail, pix.KeyEVP} {
			pix.Key{Type: declared, Value: text}.Masked()
			key, err := pix.ParseKey(text, declared)
			if err != nil {
				continue
			}
			if again, err := pix.ParseKey(key.Value, key.Type); err != nil || again != key {
				t.Fatalf("%+v reads back as %+v, %v", key, again, err)
			}
		}
	})
}

func BenchmarkParseKey(b *testing.B) {
	for keyType, text := range map[pix.KeyType]string{
		pix.KeyCPF: "12345678909", pix.KeyPhone: "+5511987654321", pix.KeyEmail: "ana@example.com", pix.KeyEVP: evp,
	} {
		b.Run(string(keyType), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := pix.ParseKey(text, keyType); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

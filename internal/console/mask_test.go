package console

import (
	"testing"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

func TestAnOperationsOwnKeyIsMaskedHoweverItIsSpelt(t *testing.T) {
	for key, spellings := range map[pix.Key][]string{
		{Type: pix.KeyPhone, Value: "+5521998765432"}: {
			"(21) 99876-5432", "+55 21 9 9876 5432", "21.99876.5432", "5521998765432", "99876‑5432", "+55 (21) 99876–5432",
		},
		{Type: pix.KeyEVP, Value: "0c5f6e2a-7b1d-4c3e-9a8f-123456789abc"}: {
			"0C5F6E2A-7B1D-4C3E-9A8F-123456789ABC", "0c5f6e2a7b1d4c3e9a8f123456789abc", "0c5f6e2a 7b1d 4c3e 9a8f 123456789abc",
		},
		{Type: pix.KeyCPF, Value: "39053344705"}:          {"390 533 447-05", "390_533_447_05", "3 9 0 5 3 3 4 4 7 0 5", "390,533,447 / 05"},
		{Type: pix.KeyEmail, Value: "o'neil@example.com"}: {"O'Neil@Example.COM", "o'neil @ example.com", "o'neil%40example.com"},
	} {
		op := payment.Operation{PixKey: key.Value, PixKeyType: key.Type}
		for _, spelt := range spellings {
			got, want := maskAbout(op, "Saque à "+spelt+", "+spelt+"."), "Saque à "+key.Masked()+", "+key.Masked()+"."
			if got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}

func TestMetadataIsMaskedThroughItsEscapes(t *testing.T) {
	op := payment.Operation{TaxID: "39053344705", Metadata: []byte(`{"a":"bia\u0040example.com","b":"390533447\/05","c":"\"x\""}`)}
	if got := maskMetadata(op); got != `{"a":"b***@example.com","b":"***.533.447-**","c":"\"x\""}` {
		t.Error(got)
	}
}

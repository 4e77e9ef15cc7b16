package core_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

var secret = &core.Secret{1, 2, 3}

type withdrawal = payment.WithdrawalRequest

func valid() withdrawal {
	return withdrawal{ExternalID: "order-7", Amount: 100, PixKey: "bia@example.com"}
}

func blames(t *testing.T, name string, err error, field string) {
	t.Helper()
	refusal, _ := errors.AsType[*payment.Error](err)
	if refusal == nil || refusal.Code != payment.InvalidRequest || !slices.Equal(refusal.Fields, []string{field}) {
		t.Errorf("%s: got %+v, want a refusal of %s", name, refusal, field)
	}
}

func TestABadRequestIsRefusedByField(t *testing.T) {
	for name, c := range map[string]struct {
		field  string
		change func(*withdrawal)
	}{
		"no id":             {"externalId", func(r *withdrawal) { r.ExternalID = "" }},
		"long id":           {"externalId", func(r *withdrawal) { r.ExternalID = strings.Repeat("a", 101) }},
		"id with a space":   {"externalId", func(r *withdrawal) { r.ExternalID = "order 7" }},
		"id from a dash":    {"externalId", func(r *withdrawal) { r.ExternalID = "-7" }},
		"nil UUID":          {"externalId", func(r *withdrawal) { r.ExternalID = uuid.Nil.String() }},
		"e-mail in id":      {"externalId", func(r *withdrawal) { r.ExternalID = "eva@example.com" }},
		"CPF in id":         {"externalId", func(r *withdrawal) { r.ExternalID = "pay:529.982.247-25:1" }},
		"own taxId in id":   {"externalId", func(r *withdrawal) { r.ExternalID, r.TaxID = "p-52998224725", "529.982.247-25" }},
		"own CNPJ in id":    {"externalId", func(r *withdrawal) { r.ExternalID, r.TaxID = "12abc34501de35-1", "12.ABC.345/01DE-35" }},
		"own phone in id":   {"externalId", func(r *withdrawal) { r.ExternalID, r.PixKey = "11-98765-4321", "+5511987654321" }},
		"own e-mail in id":  {"externalId", func(r *withdrawal) { r.ExternalID = "Bia_example.com-1" }},
		"own EVP as id":     {"externalId", func(r *withdrawal) { r.ExternalID = uuid.NewString(); r.PixKey = r.ExternalID }},
		"zero":              {"amount", func(r *withdrawal) { r.Amount = 0 }},
		"negative":          {"amount", func(r *withdrawal) { r.Amount = -1 }},
		"too large":         {"amount", func(r *withdrawal) { r.Amount = pix.MaxAmount + 1 }},
		"no key":            {"pixKey", func(r *withdrawal) { r.PixKey = "" }},
		"key check digits":  {"pixKey", func(r *withdrawal) { r.PixKey = "529.982.247-24" }},
		"eleven digits":     {"pixKeyType", func(r *withdrawal) { r.PixKey = "52998224725" }},
		"unknown key type":  {"pixKeyType", func(r *withdrawal) { r.PixKeyType = "iban" }},
		"tax check digits":  {"taxId", func(r *withdrawal) { r.TaxID = "52998224724" }},
		"another's CPF key": {"taxId", func(r *withdrawal) { r.PixKey, r.TaxID = "529.982.247-25", "12345678909" }},
		"own account":       {"wallet", func(r *withdrawal) { r.Wallet = payment.Suspense }},
		"long description":  {"description", func(r *withdrawal) { r.Description = strings.Repeat("é", 141) }},
		"NUL":               {"description", func(r *withdrawal) { r.Description = "a\x00" }},
		"not UTF-8":         {"description", func(r *withdrawal) { r.Description = "\xff" }},
		"array":             {"metadata", func(r *withdrawal) { r.Metadata = json.RawMessage(`[]`) }},
		"two objects":       {"metadata", func(r *withdrawal) { r.Metadata = json.RawMessage(`{} {}`) }},
		"deep":              {"metadata", func(r *withdrawal) { r.Metadata = json.RawMessage(`{"a":[[[[[[[[]]]]]]]]}`) }},
		"large":             {"metadata", func(r *withdrawal) { r.Metadata = json.RawMessage(`{"a":"` + strings.Repeat("x", 4096) + `"}`) }},
	} {
		r := valid()
		c.change(&r)
		_, err := secret.Withdrawal(r)
		blames(t, name, err, c.field)
	}
	_, err := secret.Deposit(payment.DepositRequest{ExternalID: "d", Amount: 1, ExpiresIn: payment.MaxExpiresIn + 1})
	blames(t, "long life", err, "expiresIn")
	_, err = secret.Refund(payment.RefundRequest{ExternalID: "r", Amount: 1})
	blames(t, "no original", err, "endToEndId")
	_, err = secret.Transfer(payment.TransferRequest{ExternalID: "t", Amount: 1, From: "ana", To: "ana"})
	blames(t, "to itself", err, "to")
	_, err = secret.Transfer(payment.TransferRequest{ExternalID: "t", Amount: 1, From: payment.Suspense, To: "ana"})
	blames(t, "from suspense", err, "from")
}

func TestDigitsThatMerelyPassTheCPFCheckAreAFineID(t *testing.T) {
	r := valid()
	r.ExternalID = "52998224725"
	if _, err := secret.Withdrawal(r); err != nil {
		t.Fatal(err)
	}
}

// Stored databases depend on this mapping: a change would pay their open operations again.
func TestTheProviderKeyOfAnIDIsFixed(t *testing.T) {
	id, _ := secret.Identify("order-7")
	if got := id.Key.String(); got != "49159ccb-1636-4a62-89d4-2a287ea0bf89" {
		t.Fatalf("the key is %s", got)
	}
	if other, _ := (&core.Secret{9}).Identify("order-7"); other.Key == id.Key {
		t.Fatal("the key does not depend on the secret")
	}
}

func FuzzWithdrawal(f *testing.F) {
	f.Add("order-7", "bia@example.com", "", "x", []byte(`{"b":1.50,"a":["<"]}`))
	f.Add("0B9C6F0E-5D1A-4C55-8B55-0C4E4C1D7A11", "(11) 98765-4321", "529.982.247-25", "", []byte(nil))
	f.Fuzz(func(t *testing.T, id, key, taxID, description string, metadata []byte) {
		first, err := secret.Withdrawal(withdrawal{ExternalID: id, Amount: 1, PixKey: key, TaxID: taxID, Description: description, Metadata: metadata})
		if err != nil {
			if payment.CodeOf(err) != payment.InvalidRequest {
				t.Fatal(err)
			}
			return
		}
		// What a caller is shown, sent back, must be a replay.
		again, err := secret.Withdrawal(withdrawal{ExternalID: first.ExternalID, Amount: 1, PixKey: first.PixKey.Value, PixKeyType: first.PixKey.Type,
			TaxID: string(first.TaxID), Description: first.Description, Metadata: json.RawMessage(first.Metadata)})
		if err != nil || again.ExternalID != first.ExternalID || again.Key != first.Key || again.Content != first.Content {
			t.Fatalf("%+v became %+v, %v", first, again, err)
		}
	})
}

package wire

import (
	"errors"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
)

// Payee normalises a Pix key that a provider shows. It is empty if the key is masked or not
// understood, since neither is a mismatch.
func Payee(text string) string {
	if text == "" || strings.Contains(text, "*") {
		return ""
	}
	key, err := pix.ParseKey(text, "")
	if errors.Is(err, pix.ErrAmbiguousKey) {
		// Providers write a phone with its +55.
		key, err = pix.ParseKey(text, pix.KeyCPF)
	}
	if err != nil {
		return ""
	}
	return key.Value
}

// Payer reads a CPF or CNPJ that a provider shows. It is empty if masked or not understood.
func Payer(text string) pix.TaxID {
	id, err := pix.ParseTaxID(text)
	if err != nil {
		return ""
	}
	return id
}

// Time reads an RFC 3339 time. One that is not understood is zero: it must not hold up the money.
func Time(text string) time.Time {
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return time.Time{}
	}
	return at.UTC()
}

// Unreadable reports an authentic item that cannot be understood, with the cause and the item.
func Unreadable(key uuid.UUID, item []byte, cause error) provider.Observation {
	return provider.Observation{Outcome: provider.Unreadable, Key: key, Detail: Text(cause.Error() + ": " + string(item))}
}

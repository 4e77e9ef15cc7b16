package core

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// Withdrawal checks and normalises a request.
func (s *Secret) Withdrawal(r payment.WithdrawalRequest) (*Create, error) {
	key, keyErr := pixKey(r.PixKey, r.PixKeyType)
	owner, ownerErr := taxID(r.TaxID)
	if keyErr == nil && owner != "" && (key.Type == pix.KeyCPF || key.Type == pix.KeyCNPJ) && key.Value != string(owner) {
		ownerErr = payment.Invalid("taxId", "differs from the pixKey, which is itself a CPF or CNPJ")
	}
	return s.create(r.ExternalID, r.Metadata, Content{
		Kind: payment.Withdrawal, Amount: r.Amount, PixKey: key, TaxID: owner, Wallet: r.Wallet,
		Description: r.Description, AskedProvider: r.Provider,
	}, keyErr, ownerErr, optionalName("wallet", r.Wallet), optionalName("provider", r.Provider))
}

// Deposit checks and normalises a request.
func (s *Secret) Deposit(r payment.DepositRequest) (*Create, error) {
	payer, payerErr := taxID(r.TaxID)
	var lifeErr error
	if r.ExpiresIn < 0 || r.ExpiresIn > payment.MaxExpiresIn {
		lifeErr = payment.Invalid("expiresIn", "must be from 1 to %d seconds", payment.MaxExpiresIn)
	}
	return s.create(r.ExternalID, r.Metadata, Content{
		Kind: payment.Deposit, Amount: r.Amount, TaxID: payer, Wallet: r.Wallet, ExpiresIn: r.ExpiresIn,
		Description: r.Description, AskedProvider: r.Provider,
	}, payerErr, lifeErr, optionalName("wallet", r.Wallet), optionalName("provider", r.Provider))
}

// Refund checks and normalises a request.
func (s *Secret) Refund(r payment.RefundRequest) (*Create, error) {
	return s.create(r.ExternalID, r.Metadata, Content{
		Kind: payment.Refund, Amount: r.Amount, Original: r.EndToEndID, Description: r.Description,
	}, checkEndToEndID(r.EndToEndID))
}

// Transfer checks and normalises a request.
func (s *Secret) Transfer(r payment.TransferRequest) (*Create, error) {
	var sameErr error
	if r.From == r.To {
		sameErr = payment.Invalid("to", "is the same as from")
	}
	return s.create(r.ExternalID, r.Metadata, Content{
		Kind: payment.Transfer, Amount: r.Amount, Wallet: r.From, To: r.To, Description: r.Description,
	}, checkHolder("from", r.From), checkHolder("to", r.To), sameErr)
}

// create checks what all kinds share, and gives the first fault of those and of the kind's own.
func (s *Secret) create(externalID string, metadata json.RawMessage, content Content, faults ...error) (*Create, error) {
	id, err := s.Identify(externalID)
	if err != nil {
		return nil, err
	}
	if content.Amount < 1 || content.Amount > pix.MaxAmount {
		return nil, payment.Invalid("amount", "must be from 1 to %d centavos", int64(pix.MaxAmount))
	}
	content.Metadata, err = canonical(metadata)
	err = cmp.Or(cmp.Or(faults...), err,
		checkText("description", content.Description, payment.MaxDescriptionLength), checkImpersonal(externalID, content))
	if err != nil {
		return nil, err
	}
	return &Create{Identity: id, Content: content}, nil
}

func pixKey(text string, declared pix.KeyType) (pix.Key, error) {
	key, err := pix.ParseKey(text, declared)
	switch {
	case errors.Is(err, pix.ErrAmbiguousKey), errors.Is(err, pix.ErrKeyType):
		return key, payment.Invalid("pixKeyType", "%v", err)
	case err != nil:
		return key, payment.Invalid("pixKey", "%v", err)
	}
	return key, nil
}

func taxID(text string) (pix.TaxID, error) {
	if text == "" {
		return "", nil
	}
	id, err := pix.ParseTaxID(text)
	if err != nil {
		return "", payment.Invalid("taxId", "%v", err)
	}
	return id, nil
}

func checkEndToEndID(id pix.EndToEndID) error {
	if _, err := pix.ParseEndToEndID(string(id)); err != nil {
		return payment.Invalid("endToEndId", "%v", err)
	}
	return nil
}

func optionalName(field, name string) error {
	if name == "" {
		return nil
	}
	return CheckName(field, name)
}

// checkHolder accepts a wallet or the business's own account.
func checkHolder(field, account string) error {
	if account == payment.Business {
		return nil
	}
	return CheckName(field, account)
}

func checkText(field, text string, limit int) error {
	switch {
	case !utf8.ValidString(text):
		return payment.Invalid(field, "is not UTF-8")
	case utf8.RuneCountInString(text) > limit:
		return payment.Invalid(field, "is longer than %d characters", limit)
	case strings.ContainsFunc(text, func(c rune) bool { return unicode.IsControl(c) && !unicode.IsSpace(c) }):
		return payment.Invalid(field, "holds a control character")
	}
	return nil
}

// canonical spells a JSON object one way, so that its spacing and key order are no part of the content.
func canonical(metadata json.RawMessage) (string, error) {
	if len(metadata) == 0 {
		return "", nil
	}
	if len(metadata) > payment.MaxMetadataBytes {
		return "", payment.Invalid("metadata", "is larger than %d bytes", payment.MaxMetadataBytes)
	}
	var object map[string]any
	decoder := json.NewDecoder(bytes.NewReader(metadata))
	decoder.UseNumber()
	if !utf8.Valid(metadata) || !json.Valid(metadata) || decoder.Decode(&object) != nil || object == nil {
		return "", payment.Invalid("metadata", "must be a JSON object")
	}
	if depth(object) > payment.MaxMetadataDepth {
		return "", payment.Invalid("metadata", "nests deeper than %d levels", payment.MaxMetadataDepth)
	}
	if len(object) == 0 {
		return "", nil
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // escapes could push what we give back past the limit
	err := encoder.Encode(object)
	return strings.TrimSuffix(text.String(), "\n"), err
}

func depth(value any) int {
	deepest := 0
	switch value := value.(type) {
	case map[string]any:
		for _, member := range value {
			deepest = max(deepest, depth(member))
		}
	case []any:
		for _, element := range value {
			deepest = max(deepest, depth(element))
		}
	default:
		return 0
	}
	return deepest + 1
}

// differences names, as the request does, the fields in which two contents differ.
func (c Content) differences(other Content) []string {
	if c.Kind != other.Kind {
		return []string{"kind"}
	}
	wallet := "wallet"
	if c.Kind == payment.Transfer {
		wallet = "from"
	}
	var fields []string
	for _, field := range []struct {
		name string
		same bool
	}{
		{"amount", c.Amount == other.Amount},
		{wallet, c.Wallet == other.Wallet},
		{"to", c.To == other.To},
		{"pixKey", c.PixKey == other.PixKey},
		{"taxId", c.TaxID == other.TaxID},
		{"endToEndId", c.Original == other.Original},
		{"expiresIn", c.ExpiresIn == other.ExpiresIn},
		{"description", c.Description == other.Description},
		{"metadata", c.Metadata == other.Metadata},
		{"provider", c.AskedProvider == other.AskedProvider},
	} {
		if !field.same {
			fields = append(fields, field.name)
		}
	}
	return fields
}

package payment

import (
	"encoding/json"

	"github.com/pixonce/pixonce/pix"
)

// Limits on what a request may hold.
const (
	MaxIDLength          = 100 // an externalId or a wallet's name
	MaxDescriptionLength = 140 // characters, as Pix allows
	MaxReasonLength      = 1000
	MaxMetadataBytes     = 4096
	MaxMetadataDepth     = 8
	MaxExpiresIn         = 30 * 24 * 60 * 60 // seconds
	DefaultExpiresIn     = 60 * 60           // seconds
)

// WithdrawalRequest asks for a Pix to be sent to a key.
type WithdrawalRequest struct {
	// ExternalID identifies the payment for life. Save it before calling, and repeat it on every retry.
	ExternalID string     `json:"externalId"`
	Amount     pix.Amount `json:"amount"`
	PixKey     string     `json:"pixKey"`
	// PixKeyType is needed only for eleven bare digits, which may be a CPF or a phone.
	PixKeyType pix.KeyType `json:"pixKeyType,omitempty"`
	// TaxID, if set, is the CPF or CNPJ that must own the key.
	TaxID string `json:"taxId,omitempty"`
	// Wallet, if set, must have the funds. Without one the payment is booked against Business.
	Wallet      string          `json:"wallet,omitempty"`
	Description string          `json:"description,omitempty"`
	Metadata    json.RawMessage `json:"metadata,omitempty"`
	Provider    string          `json:"provider,omitempty"`
}

// DepositRequest asks for a charge that someone can pay.
type DepositRequest struct {
	ExternalID string     `json:"externalId"`
	Amount     pix.Amount `json:"amount"`
	// TaxID, if set, is the only CPF or CNPJ that may pay.
	TaxID  string `json:"taxId,omitempty"`
	Wallet string `json:"wallet,omitempty"`
	// ExpiresIn is the charge's life in seconds; DefaultExpiresIn if zero.
	ExpiresIn   int64           `json:"expiresIn,omitempty"`
	Description string          `json:"description,omitempty"`
	Metadata    json.RawMessage `json:"metadata,omitempty"`
	Provider    string          `json:"provider,omitempty"`
}

// RefundRequest asks for all or part of a received Pix to be sent back.
type RefundRequest struct {
	ExternalID string `json:"externalId"`
	// EndToEndID names the Pix that was received.
	EndToEndID  pix.EndToEndID  `json:"endToEndId"`
	Amount      pix.Amount      `json:"amount"`
	Description string          `json:"description,omitempty"`
	Metadata    json.RawMessage `json:"metadata,omitempty"`
}

// TransferRequest moves money between two wallets, or between a wallet and Business.
type TransferRequest struct {
	ExternalID  string          `json:"externalId"`
	From        string          `json:"from"`
	To          string          `json:"to"`
	Amount      pix.Amount      `json:"amount"`
	Description string          `json:"description,omitempty"`
	Metadata    json.RawMessage `json:"metadata,omitempty"`
}

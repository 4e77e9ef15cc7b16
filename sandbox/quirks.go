package sandbox

import (
	"fmt"
	"slices"

	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox/books"
)

// Quirk is a lasting condition of the account or of the provider. A Fault strikes one call, and a quirk every
// call that it applies to.
type Quirk string

// Quirks of every dialect.
const (
	// ZeroBalance shows a balance of zero, whatever moves.
	ZeroBalance Quirk = "zero_balance"
	// HeldPix announces each Pix received twice: with an amount of zero, and in full.
	HeldPix Quirk = "held_pix"
)

// Quirks of the efi dialect.
const (
	// WrongOwnKey answers payouts and charges with chave_invalida.
	WrongOwnKey Quirk = "wrong_own_key"
	// EmptyKeyBucket answers payouts with 429 balde_fichas_vazio, and no other call.
	EmptyKeyBucket Quirk = "empty_key_bucket"
	// NoReturnFilter refuses devolucaoPresente on the list of payouts.
	NoReturnFilter Quirk = "no_return_filter"
	// ChargeWithoutPix leaves the list of Pix out of a paid charge.
	ChargeWithoutPix Quirk = "charge_without_pix"
)

// Quirks of the woovi dialect.
const (
	// TestAccount gives charges a URL for a brCode, and marks webhooks as TESTING.
	TestAccount Quirk = "test_account"
	// KeyDirectoryDown answers new payments with "Error verifying pix key".
	KeyDirectoryDown Quirk = "key_directory_down"
	// KeyLookupLimit answers new payments with ALIAS_LIMIT_ERROR.
	KeyLookupLimit Quirk = "key_lookup_limit"
	// TransferLimit answers approvals with REACH_TRANSFER_LIMIT.
	TransferLimit Quirk = "transfer_limit"
	// Reversals lists a REVERSAL transaction for each failed payout.
	Reversals Quirk = "reversals"
)

var dialectQuirks = map[string][]Quirk{
	"efi":   {WrongOwnKey, EmptyKeyBucket, NoReturnFilter, ChargeWithoutPix},
	"woovi": {TestAccount, KeyDirectoryDown, KeyLookupLimit, TransferLimit, Reversals},
}

// SetQuirks replaces the quirks in force. It refuses one that the dialect cannot play.
func (s *Sandbox) SetQuirks(quirks ...Quirk) error {
	known := append([]Quirk{ZeroBalance, HeldPix}, dialectQuirks[s.options.Dialect]...)
	for _, quirk := range quirks {
		if !slices.Contains(known, quirk) {
			return fmt.Errorf("the %s dialect has no quirk %q: use one of %v", s.options.Dialect, quirk, known)
		}
	}
	s.quirks.Store(new(slices.Clone(quirks)))
	return nil
}

func (s *Sandbox) has(quirk Quirk) bool {
	quirks := s.quirks.Load()
	return quirks != nil && slices.Contains(*quirks, quirk)
}

// shownBalance is the figure that a balance call gives for an amount of the books.
func (s *Sandbox) shownBalance(amount pix.Amount) pix.Amount {
	if s.has(ZeroBalance) {
		return 0
	}
	return amount
}

// announce gives the dialect's webhooks for a notice.
func (s *Sandbox) announce(notice books.Notice) []message {
	if !s.has(HeldPix) || notice.Movement.Type != books.PixReceived {
		return s.dialect.announce(notice)
	}
	held := notice
	held.Movement.Amount = 0
	return append(s.dialect.announce(held), s.dialect.announce(notice)...)
}

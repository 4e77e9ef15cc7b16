package woovi

import (
	"context"
	"errors"
	"net/url"
	"strings"
)

// Woovi's test accounts live on its production host, and anyone with the AppID can "pay" their charges.
// This file keeps that money out of a live database.

var errTestAccount = errors.New("this is a Woovi test account, whose money is not real: give app_id and account_id of a real account")

// isTestCharge reports whether a live adapter was shown a test account's charge. Its brCode is the URL that
// simulates the payment, or a code that leads to one.
func (a *Adapter) isTestCharge(brCode string) bool {
	return a.live && (strings.HasPrefix(brCode, "http") || strings.Contains(brCode, "/api/testaccount/"))
}

func (a *Adapter) isTestMessage(m message) bool {
	saysSo := m.Account.Environment != "" && m.Account.Environment != "PRODUCTION"
	return a.live && saysSo || a.isTestCharge(m.Charge.BRCode) || a.isTestCharge(m.Pix.Charge.BRCode)
}

// requireRealAccount ends a listing at a row that shows a test account. A row need not have its charge's
// brCode, so until one has, the charge itself is asked for.
func (s *statement) requireRealAccount(ctx context.Context, line transaction) error {
	if !s.adapter.live || line.Charge.CorrelationID == "" {
		return nil
	}
	brCode := line.Charge.BRCode
	if brCode == "" && !s.sawRealCharge {
		var body envelope
		if err := s.adapter.get(ctx, "/charge/"+url.PathEscape(line.Charge.CorrelationID), &body); err != nil {
			return err
		}
		brCode = body.Charge.BRCode
	}
	if s.adapter.isTestCharge(brCode) {
		return errTestAccount
	}
	s.sawRealCharge = true
	return nil
}

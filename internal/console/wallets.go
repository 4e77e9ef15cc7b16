package console

import (
	"context"

	"github.com/pixonce/pixonce/internal/payoutfile"
	"github.com/pixonce/pixonce/payment"
)

func (c *console) wallets(v *visit) error {
	providers, err := c.store.Providers(v.Context())
	if err != nil {
		return err
	}
	ids := []string{payment.Business, payment.Suspense}
	for _, p := range providers {
		ids = append(ids, payment.ProviderAccount(p.Name))
	}
	var shown struct {
		Own     []payment.Wallet
		Wallets payment.Page[payment.Wallet]
	}
	for _, id := range ids {
		account, err := c.store.Account(v.Context(), id)
		if err != nil {
			return err
		}
		shown.Own = append(shown.Own, account.Public())
	}
	if shown.Wallets, err = c.walletPage(v.Context(), v.paging()); err != nil {
		return err
	}
	return c.render(v, page{name: "wallets", section: "wallets", title: v.say("nav.wallets"), data: shown})
}

func (c *console) walletPage(ctx context.Context, paging payment.Paging) (found payment.Page[payment.Wallet], err error) {
	accounts, err := c.store.Wallets(ctx, paging.After, paging.Limit+1)
	if len(accounts) > paging.Limit {
		accounts, found.Next = accounts[:paging.Limit], accounts[paging.Limit-1].ID
	}
	for _, account := range accounts {
		found.Data = append(found.Data, account.Public())
	}
	return found, err
}

func (c *console) wallet(v *visit) (err error) {
	var shown struct {
		payment.Wallet
		Entries payment.Page[payment.Entry]
	}
	if shown.Wallet, err = c.Engine.Wallet(v.Context(), v.query("id")); err != nil {
		return err
	}
	if shown.Entries, err = c.Engine.Entries(v.Context(), shown.ID, v.paging()); err != nil {
		return err
	}
	return c.render(v, page{name: "wallet", section: "wallets", title: v.say("field.wallet"), data: shown})
}

func (c *console) exportWallets(v *visit) error {
	return sheet[payment.Wallet]{
		name: "wallets", columns: []string{"field.wallet", "field.available", "field.held"}, list: c.walletPage,
		row: func(w payment.Wallet) []string {
			return []string{w.ID, payoutfile.AmountCell(w.Available), payoutfile.AmountCell(w.Held)}
		},
	}.send(c, v)
}

func (c *console) exportStatement(v *visit) error {
	return sheet[payment.Entry]{
		name:    "statement",
		columns: []string{"field.time_zone", "field.wallet", "field.amount", "field.balance", "field.counterparty", "field.external_id", "field.end_to_end_id"},
		list: func(ctx context.Context, paging payment.Paging) (payment.Page[payment.Entry], error) {
			return c.Engine.Entries(ctx, v.query("id"), paging)
		},
		row: func(e payment.Entry) []string {
			return []string{timeCell(e.CreatedAt), e.Account, payoutfile.AmountCell(e.Amount), payoutfile.AmountCell(e.Balance), e.Counterparty, e.ExternalID, string(e.EndToEndID)}
		},
	}.send(c, v)
}

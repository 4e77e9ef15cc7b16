package console

import (
	"context"
	"strconv"

	"github.com/pixonce/pixonce/internal/reconcile"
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

func (c *console) reconciliations(v *visit) error {
	reports, err := reconcile.Reports(v.Context(), c.store, payment.Paging{After: v.query("after"), Limit: pageSize / 2})
	if err != nil {
		return err
	}
	return c.render(v, page{name: "reconciliations", section: "reconciliations", title: v.say("nav.reconciliations"), data: reports})
}

func (c *console) reportAt(v *visit) (reconcile.Report, error) {
	id, err := strconv.ParseInt(v.PathValue("id"), 10, 64)
	if err != nil {
		return reconcile.Report{}, errNotFound
	}
	return reconcile.ReportByID(v.Context(), c.store, id)
}

func (c *console) reconciliation(v *visit) error {
	report, err := c.reportAt(v)
	if err != nil {
		return err
	}
	return c.render(v, page{name: "reconciliation", section: "reconciliations", title: v.say("report.title", report.ID), data: &report})
}

func (c *console) auditLog(v *visit) error {
	entries, err := c.Keys.AuditLog(v.Context(), v.paging())
	if err != nil {
		return err
	}
	return c.render(v, page{name: "audit", section: "audit", title: v.say("nav.audit"), data: entries})
}

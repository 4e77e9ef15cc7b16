package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
)

var quiet = slog.New(slog.DiscardHandler)

const webhookUser, webhookPassword = "provider", "secret"

// gateways is pixonce through its Go package: one node, or several that take requests in turn.
type gateways struct {
	config pixonce.Config
	nodes  []*pixonce.Gateway
	turn   atomic.Uint64
	// reader sees the database as `pixonce verify` does.
	reader *store.Store
}

// setup varies how pixonce is run.
type setup struct {
	postgres    bool
	nodes       int
	concurrency int
}

var sqlite, postgres = setup{}, setup{postgres: true}

func (s setup) name() string {
	if s.postgres {
		return "pixonce-postgres"
	}
	return "pixonce-sqlite"
}

func (s setup) entrant() entrant {
	return entrant{s.name(), func(ctx context.Context, l *lab, provider *stub) (contender, error) { return s.open(ctx, l, provider) }}
}

func (s setup) open(ctx context.Context, l *lab, provider *stub) (g *gateways, err error) {
	// Open charges are not polled, nor is anything reconciled: no other contender does that.
	g = &gateways{config: pixonce.Config{Logger: quiet, ReconcileEvery: 720 * time.Hour,
		Providers: []pixonce.Provider{{Name: "main", Kind: "lbpay", URL: provider.URL, ClientID: "id", ClientSecret: "secret",
			WebhookUser: webhookUser, WebhookPassword: webhookPassword, Concurrency: cmp.Or(s.concurrency, senders), PollInterval: time.Hour}}}}
	create := l.newFile
	if s.postgres {
		create = l.newDatabase
	}
	if g.config.Database, err = create(); err != nil {
		return nil, err
	}
	if err := g.start(ctx, max(s.nodes, 1)); err != nil {
		return nil, err
	}
	if g.reader, err = store.Open(ctx, g.config.Database, store.Options{ReadOnly: true}); err != nil {
		return nil, err
	}
	return g, spread(ctx, 1024, wallets, func(ctx context.Context, i int) error {
		_, err := g.nodes[0].Transfer(ctx, payment.TransferRequest{ExternalID: uuid.NewString(), From: payment.Business, To: walletName(i), Amount: opening})
		return err
	})
}

func (g *gateways) start(ctx context.Context, nodes int) error {
	for range nodes {
		node, err := pixonce.Open(ctx, g.config)
		if err != nil {
			return err
		}
		g.nodes = append(g.nodes, node)
	}
	return nil
}

func (g *gateways) stop() (err error) {
	for _, node := range g.nodes {
		err = errors.Join(err, node.Close())
	}
	g.nodes = nil
	return err
}

func (g *gateways) restart(ctx context.Context) error { return errors.Join(g.stop(), g.start(ctx, 1)) }

func (g *gateways) node() *pixonce.Gateway { return g.nodes[g.turn.Add(1)%uint64(len(g.nodes))] }

func (g *gateways) withdraw(ctx context.Context, w item) error {
	_, err := g.node().Withdraw(ctx, payment.WithdrawalRequest{ExternalID: w.ID.String(), Amount: pix.Amount(w.Amount), PixKey: w.PixKey, Wallet: w.Wallet})
	return err
}

// expect makes the deposit that the Pix will settle. The recipe is simply told the wallet.
func (g *gateways) expect(ctx context.Context, c item) error {
	_, err := g.node().Deposit(ctx, payment.DepositRequest{ExternalID: c.ID.String(), Amount: pix.Amount(c.Amount), Wallet: c.Wallet})
	return err
}

func (g *gateways) credit(ctx context.Context, c item) error {
	return g.node().Observe(ctx, "main", provider.Observation{
		Outcome: provider.Found, Key: c.ID, Record: &provider.Record{Kind: payment.Deposit, State: provider.Paid, Amount: pix.Amount(c.Amount)},
		Movements: []provider.Movement{{EndToEndID: c.EndToEndID, Direction: payment.In, Amount: pix.Amount(c.Amount)}},
	})
}

func (g *gateways) unsettled(ctx context.Context) (bool, error) {
	providers, err := g.reader.Providers(ctx)
	return err == nil && providers[0].OpenOperations > 0, err
}

// audit relies on verify: if the balances sum to zero, the wallets hold what the other accounts lack.
func (g *gateways) audit(ctx context.Context) (found books, err error) {
	verdict, err := g.reader.Verify(ctx)
	if err != nil || len(verdict.Violations) > 0 {
		return found, fmt.Errorf("verify: %v: %w", verdict.Violations, err)
	}
	for _, id := range []string{payment.Business, payment.Suspense, payment.ProviderAccount("main")} {
		account, err := g.reader.Account(ctx, id)
		if err != nil {
			return found, err
		}
		found.Balance -= int64(account.Balance)
	}
	providers, err := g.reader.Providers(ctx)
	if err != nil {
		return found, err
	}
	found.Held, found.Settled = int64(providers[0].OpenOut), int(verdict.Movements)
	return found, nil
}

func (g *gateways) close() error { return errors.Join(g.stop(), g.reader.Close()) }

package engine_test

import (
	"context"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/pgtest"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
)

const (
	callers = 64
	wallets = 10_000
)

// instant is a provider that pays at once, and whose charges stay open.
type instant struct{ serial atomic.Uint64 }

func (*instant) Traits() provider.Traits {
	return provider.Traits{Account: "instant", KeyMemory: time.Hour}
}

func (p *instant) id() pix.EndToEndID {
	return pix.NewEndToEndID('E', "12345678", time.Now(), p.serial.Add(1))
}

func (p *instant) Send(_ context.Context, order provider.Order) provider.Observation {
	if order.Kind == payment.Deposit {
		return provider.Observation{Outcome: provider.Found, Record: &provider.Record{BRCode: "000201"}}
	}
	return provider.Observation{Outcome: provider.Found, Record: &provider.Record{State: provider.Paid, EndToEndID: p.id()}}
}

func (p *instant) Lookup(ctx context.Context, order provider.Order) provider.Observation {
	return p.Send(ctx, order)
}

func wallet(i int) string { return fmt.Sprint("seller-", i*7919%wallets) }

// spread shares n pieces of work among the callers.
func spread(n int, work func(i int)) {
	var next atomic.Int64
	atOnce(callers, func(int) {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			work(i)
		}
	})
}

// eachCommitter compares group commit with the same engine held to one command per commit.
func eachCommitter(b *testing.B, measure func(b *testing.B, e *engine.Engine, p *instant)) {
	for _, variant := range []struct {
		name     string
		maxBatch int
		postgres bool
	}{{"group-commit", 0, false}, {"one-per-commit", 1, false}, {"postgres", 0, true}} {
		b.Run(variant.name, func(b *testing.B) {
			database := filepath.Join(b.TempDir(), "pixonce.db")
			if variant.postgres {
				database = pgtest.URL(b)
			}
			db := must(store.Open(b.Context(), database, store.Options{}))
			defer db.Close()
			p := &instant{}
			e := engine.Start(engine.Config{Store: db, Logger: quiet, MaxBatch: variant.maxBatch,
				Providers: []engine.Provider{{Name: "main", Adapter: p, PollInterval: time.Hour}}})
			defer e.Close()
			setUp := []core.Command{core.Bind{}}
			for i := range wallets {
				setUp = append(setUp, must(db.Secret().Transfer(
					payment.TransferRequest{ExternalID: uuid.NewString(), From: payment.Business, To: wallet(i), Amount: 1e9})))
			}
			must(e.DoAll(b.Context(), setUp))
			e.Dispatch()
			measure(b, e, p)
			b.StopTimer()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "completed/s")
		})
	}
}

func BenchmarkWithdrawals(b *testing.B) {
	eachCommitter(b, func(b *testing.B, e *engine.Engine, _ *instant) {
		b.ResetTimer()
		spread(b.N, func(i int) {
			must(e.Withdraw(b.Context(), payment.WithdrawalRequest{ExternalID: uuid.NewString(), Amount: 100, PixKey: payee, Wallet: wallet(i)}))
		})
		for must(e.Store().Gateway(b.Context())).LastMovement < int64(b.N) {
			time.Sleep(2 * time.Millisecond)
		}
	})
}

// BenchmarkCredits pays open charges. One webhook in ten comes twice.
func BenchmarkCredits(b *testing.B) {
	eachCommitter(b, func(b *testing.B, e *engine.Engine, p *instant) {
		keys := make([]uuid.UUID, b.N)
		spread(b.N, func(i int) {
			keys[i] = must(e.Deposit(b.Context(), payment.DepositRequest{ExternalID: uuid.NewString(), Amount: 100, Wallet: wallet(i)})).ProviderKey
		})
		b.ResetTimer()
		spread(b.N, func(i int) {
			paid := []provider.Observation{{Outcome: provider.Found, Key: keys[i], Record: &provider.Record{Kind: payment.Deposit, State: provider.Paid},
				Movements: []provider.Movement{{EndToEndID: p.id(), Direction: payment.In, Amount: 100}}}}
			if check(e.Observe(b.Context(), "main", paid)); i%10 == 0 {
				check(e.Observe(b.Context(), "main", paid))
			}
		})
	})
}

package e2e

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pixonce/pixonce/payment"
)

var (
	marketplaceSeed  = flag.Uint64("marketplace.seed", 1, "the seed of the marketplace's trades, faults and kills")
	marketplaceKills = flag.Int("marketplace.kills", 6, "how many times the marketplace's test kills each of gateway and marketplace")
)

func TestMarketplaceBalancesSurviveKills(t *testing.T) {
	t.Parallel()
	m := startMarketplace(t, "efi")
	sellers := []string{"ana", "bia", "caio"}
	for _, seller := range sellers {
		m.sell("first-"+seller, seller, "100000")
	}

	// One crash is certain to fall between the saving of an id and its answer.
	m.kill()
	m.gateway.kill()
	kill := m.spawn("payout", "orphan", "ana", "10", payeeKey)
	eventually(t, "the order to be saved", func() bool { return m.externalID("orphan") != "" })
	kill()
	m.gateway.start()
	m.start()
	m.await("orphan", payment.Succeeded)

	m.bank.control("faults", fmt.Sprintf(`{"seed": %d, "delay": "100ms", "rates": {"lost_reply": 0.1, "lost_request": 0.05, "503_after": 0.05,
		"failed": 0.1, "pending": 0.1, "late_failure": 0.05, "duplicate_webhook": 0.3, "reordered_webhook": 0.2}}`, *marketplaceSeed))
	trading, stop := context.WithCancel(t.Context())
	var traders sync.WaitGroup
	defer traders.Wait()
	defer stop()
	for i, seller := range sellers {
		traders.Go(func() { m.trade(trading, seller, rand.New(rand.NewPCG(*marketplaceSeed, uint64(i)))) })
	}
	random := rand.New(rand.NewPCG(*marketplaceSeed, 99))
	for range *marketplaceKills {
		// Each kill waits for new orders, so that a slow machine trades as much as a fast one.
		for _, restart := range []func(){func() { m.gateway.kill(); m.gateway.start() }, func() { m.kill(); m.start() }} {
			target := len(m.rows(`SELECT ref, status FROM orders`)) + 1 + random.IntN(6)
			eventually(t, "more orders", func() bool { return len(m.rows(`SELECT ref, status FROM orders`)) >= target })
			restart()
		}
	}
	stop()
	traders.Wait()
	m.finish()

	m.moveUnasked("orphan", "first-bia")
	m.assignStray("caio")
	m.audit()
	t.Logf("orders: %v", m.rows(`SELECT kind || ' ' || status, COUNT(*) FROM orders GROUP BY 1`))
}

// trade gives a seller's commands, and kills a third of them at a random moment. It gives some twice.
func (m *marketplace) trade(ctx context.Context, seller string, random *rand.Rand) {
	took := 50 * time.Millisecond
	for n := 0; ctx.Err() == nil; n++ {
		ref, reais := fmt.Sprint(seller, "-", n), fmt.Sprintf("%d,%02d", 1+random.IntN(20), random.IntN(100))
		commands := [][]string{
			{"sell", ref, seller, reais},
			{"payout", ref, seller, reais, payeeKey},
			{"payout", ref, seller, reais, payeeKey},
			{"refund", ref, "first-" + seller, reais},
			{"cancel", fmt.Sprint(seller, "-", n-1)},
		}
		args := commands[random.IntN(len(commands))]
		for range 1 + random.IntN(2) {
			life, began := patience, time.Now()
			if random.IntN(3) == 0 {
				life = time.Duration(random.Int64N(int64(took)))
			}
			alive, kill := context.WithTimeout(ctx, life)
			if m.command(alive, args...).Run() == nil {
				took = min(took, time.Since(began))
			}
			kill()
		}
	}
}

// moveUnasked plays a payout that comes back, a fraud return of a sale, and a stray Pix.
func (m *marketplace) moveUnasked(payout, sale string) {
	pixOf := m.rows(`SELECT ref, end_to_end_id FROM orders`)
	m.bank.control("pix/"+pixOf[payout]+"/return", `{"amount": 300}`)
	m.bank.control("pix/"+pixOf[sale]+"/return", `{"amount": 700}`)
	m.bank.control("pix", `{"amount": 1100}`)
	m.gateway.run("reconcile")
}

// assignStray gives a seller the one Pix that came for no charge.
func (m *marketplace) assignStray(seller string) {
	m.t.Helper()
	cases := listAll[payment.Case](m.gateway, "/v1/cases")
	at := slices.IndexFunc(cases, func(c payment.Case) bool { return c.Type == payment.CaseUnmatchedPix })
	if at < 0 {
		m.t.Fatalf("the stray Pix has no case among %+v", cases)
	}
	m.gateway.must("POST", "/v1/cases/"+cases[at].ID+"/resolve", payment.ResolveRequest{Action: payment.Assign, Wallet: seller, Reason: "their buyer"}, nil)
	m.assigned[cases[at].Movement.EndToEndID] = seller
}

func TestMarketplaceIgnoresOtherCallers(t *testing.T) {
	t.Parallel()
	m := startMarketplace(t, "lbpay")
	m.bank.pay(m.gateway.create("deposits", payment.DepositRequest{ExternalID: "theirs", Amount: 500, Wallet: "ana"}))
	m.gateway.await("theirs", payment.Succeeded)
	m.sell("ours", "ana", "1")
	m.expectBalances("ana: R$ 1,00 available, R$ 0,00 held")
}

func TestMarketplaceSurvivesARestore(t *testing.T) {
	t.Parallel()
	for _, dialect := range []string{"lbpay", "efi", "woovi"} {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			m := startMarketplace(t, dialect)
			gw, hasLists := m.gateway, dialect != "lbpay"
			m.sell("sold before", "ana", "1000")
			m.do("sell", "charged before", "bia", "70")
			gw.run("pause").exits(0)
			m.do("payout", "queued, then paid", "ana", "1", payeeKey)
			m.do("payout", "queued, then cancelled", "ana", "2", payeeKey)
			began := time.Now().Format(time.RFC3339)
			gw.run("backup", "backup.db").exits(0)

			m.tradeAfterBackup()
			if hasLists {
				m.moveUnasked("paid after", "sold after")
				m.assignStray("caio")
			}
			m.catchUp()
			gw.kill()
			m.pay("paid while down")

			gw.run("restore", "backup.db").exits(0)
			gw.start()
			if dialect == "woovi" {
				gw.run("reconcile") // as the schedule may: all that was lost goes to suspense before it is replayed
			}
			m.do("replay", began)
			gw.run("resume", "--yes").exits(0, "about to be sent: 1, for R$ 128,00")
			if hasLists {
				m.assignStray("caio")
			}

			m.finish()
			m.audit()
			if got := m.do("balances"); !strings.Contains(got, "ana: R$ 1.107,00 available") {
				t.Errorf("the balances are\n%s", got)
			}
			if !strings.Contains(m.logs.String(), "reading its events again from the start") {
				t.Error("the consumer never lost its cursor")
			}
		})
	}
}

// tradeAfterBackup leaves an order in each state that a restore can forget. Ana's payouts are powers of
// two, so her balance shows which were paid.
func (m *marketplace) tradeAfterBackup() {
	m.do("cancel", "queued, then cancelled")
	m.gateway.run("resume", "--yes").exits(0)
	m.await("queued, then paid", payment.Succeeded)
	m.pay("charged before")
	m.sell("sold after", "bia", "500")
	m.do("payout", "paid after", "bia", "4", payeeKey)
	m.do("refund", "refunded after", "sold after", "8")
	m.await("paid after", payment.Succeeded)
	m.await("refunded after", payment.Succeeded)
	m.bank.control("faults", `{"next": ["refused"]}`)
	m.do("payout", "failed after", "ana", "16", payeeKey)
	m.await("failed after", payment.Failed)
	m.do("payout", "refused after", "ana", "32", "not a key")
	m.do("sell", "paid while down", "ana", "300")
	m.bank.control("faults", `{"next": ["stuck"]}`)
	m.do("payout", "in flight", "ana", "64", payeeKey)
	eventually(m.t, "the bank to have it", func() bool { return m.gateway.operation(m.externalID("in flight")).Stage == payment.StageProcessing })
	m.gateway.run("pause").exits(0)
	m.do("payout", "never sent", "ana", "128", payeeKey)
}

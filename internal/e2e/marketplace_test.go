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
	"github.com/pixonce/pixonce/sandbox/books"
)

var (
	marketplaceSeed  = flag.Uint64("marketplace.seed", 1, "the seed of the marketplace's trades, faults and kills")
	marketplaceKills = flag.Int("marketplace.kills", 10, "how many times the marketplace's test kills each of gateway and marketplace")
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

	m.moveUnasked()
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

// moveUnasked plays a payout that comes back, a fraud return, and a stray Pix that an admin assigns.
func (m *marketplace) moveUnasked() {
	pixOf := m.rows(`SELECT ref, end_to_end_id FROM orders`)
	m.bank.control("pix/"+pixOf["orphan"]+"/return", `{"amount": 300}`)
	m.bank.control("pix/"+pixOf["first-bia"]+"/return", `{"amount": 700}`)
	var stray books.Movement
	m.bank.must("POST", "/_sandbox/pix", `{"amount": 1100}`, &stray)
	m.gateway.run("reconcile")
	cases := listAll[payment.Case](m.gateway, "/v1/cases")
	at := slices.IndexFunc(cases, func(c payment.Case) bool { return c.Type == payment.CaseUnmatchedPix })
	if at < 0 {
		m.t.Fatalf("the stray Pix has no case among %+v", cases)
	}
	m.gateway.must("POST", "/v1/cases/"+cases[at].ID+"/resolve", payment.ResolveRequest{Action: payment.Assign, Wallet: "caio", Reason: "his buyer"}, nil)
	m.assigned[stray.EndToEndID] = "caio"
}

func TestMarketplaceSurvivesARestore(t *testing.T) {
	t.Parallel()
	for _, dialect := range []string{"lbpay", "efi", "woovi"} {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			m := startMarketplace(t, dialect)
			gw := m.gateway
			payout := func(ref, seller, reais string) { m.do("payout", ref, seller, reais, payeeKey) }

			m.sell("sold before", "ana", "1000")
			m.do("sell", "charged before", "bia", "70")
			gw.run("pause").exits(0)
			payout("queued, then paid", "ana", "1")
			payout("queued, then cancelled", "ana", "2")
			began := time.Now().Format(time.RFC3339)
			gw.run("backup", "backup.db").exits(0)

			m.do("cancel", "queued, then cancelled")
			gw.run("resume", "--yes").exits(0)
			m.await("queued, then paid", payment.Succeeded)
			m.pay("charged before")
			m.sell("sold after", "bia", "500")
			payout("paid after", "bia", "4")
			m.do("refund", "refunded after", "sold after", "8")
			m.await("paid after", payment.Succeeded)
			m.await("refunded after", payment.Succeeded)
			m.bank.control("faults", `{"next": ["refused"]}`)
			payout("failed after", "ana", "16")
			m.await("failed after", payment.Failed)
			m.do("payout", "refused after", "ana", "32", "not a key")
			m.do("sell", "paid while down", "ana", "300")
			m.bank.control("faults", `{"next": ["stuck"]}`)
			payout("in flight", "ana", "64")
			eventually(t, "the bank to have it", func() bool { return gw.operation(m.externalID("in flight")).Stage == payment.StageProcessing })
			gw.run("pause").exits(0)
			payout("never sent", "ana", "128")
			m.catchUp()

			gw.kill()
			m.pay("paid while down")
			gw.run("restore", "backup.db").exits(0)
			gw.start()
			m.do("replay", began)
			gw.run("reconcile")
			gw.run("resume", "--yes").exits(0, "about to be sent: 1, for R$ 128,00")

			m.finish()
			m.audit()
			if got, want := m.do("balances"), "ana: R$ 1.107,00 available, R$ 0,00 held\nbia: R$ 558,00 available, R$ 0,00 held\n"; got != want {
				t.Errorf("the balances are\n%s", got)
			}
			if logs := m.logs.String(); !strings.Contains(logs, "reading its events again from the start") {
				t.Error("the consumer never lost its cursor")
			}
		})
	}
}

package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox/books"
)

const (
	stormSize    = 2000 // half withdrawals, half deposits
	stormKills   = 10
	stormCallers = 32
	stormWallets = 10
	stormFunds   = 10_000_000
)

// The first eight rates, which any call can meet, add up to a fifth. The others are for writes and
// webhooks. A 429 is rare, because each stops every call for a second.
const stormFaults = `{"seed": 2, "delay": "200ms", "rates": {
	"lost_request": 0.04, "lost_reply": 0.05, "503_before": 0.03, "503_after": 0.03, "garbage": 0.03, "slow": 0.019,
	"expired_token": 0.0007, "rate_limited": 0.0003,
	"late_request": 0.01, "lagging_lookup": 0.01, "refused": 0.005, "failed": 0.005, "no_balance": 0.005,
	"pending": 0.01, "late_failure": 0.005, "early_webhook": 0.01,
	"duplicate_webhook": 0.1, "reordered_webhook": 0.05, "missing_webhook": 0.05}}`

func TestKills(t *testing.T) {
	t.Parallel()
	for _, dialect := range []string{"lbpay", "efi", "woovi"} {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			b := startBank(t, dialect)
			b.settings = "poll_interval = \"100ms\"\ntimeout = \"1s\"\nrate_limit = 5000\n"
			g := startGateway(t, "", b)
			for i := range stormWallets {
				g.create("transfers", payment.TransferRequest{ExternalID: uuid.NewString(), From: payment.Business, To: stormWallet(i), Amount: stormFunds})
			}
			b.control("faults", stormFaults)
			acknowledged := storm(g, b)
			settle(g, b)

			operations := map[string]payment.Operation{}
			for _, op := range listAll[payment.Operation](g, "/v1/operations") {
				operations[op.ExternalID] = op
			}
			if len(operations) != stormSize+stormWallets {
				t.Errorf("the gateway holds %d operations", len(operations))
			}
			for _, was := range acknowledged {
				if now := operations[was.ExternalID]; !now.CreatedAt.Equal(was.CreatedAt) || was.Status.Final() && now.Status != was.Status {
					t.Errorf("%+v was acknowledged, and is now %+v", was, now)
				}
			}
			balances := requireSameBooks(g, b)
			for i := range stormWallets {
				if got := g.wallet(stormWallet(i)); got.Available != stormFunds+balances[got.ID] || got.Held != 0 {
					t.Errorf("%+v, but by the sandbox's books it has %d", got, stormFunds+balances[got.ID])
				}
			}
			var faults struct{ Injected map[string]int }
			b.must("GET", "/_sandbox/faults", nil, &faults)
			if t.Log(faults.Injected); faults.Injected["lost_reply"] < stormSize/50 {
				t.Error("too few faults were injected to prove anything")
			}
			g.run("sandbox", "audit", "--url", b.url).exits(0)
			g.stop()
		})
	}
}

func stormWallet(i int) string { return fmt.Sprint("seller-", i%stormWallets) }

// storm makes every operation, and pays every charge, while it kills the gateway; and then heals the
// sandbox. It gives each first answer.
func storm(g *gateway, b *bank) []payment.Operation {
	acknowledged := make([]payment.Operation, stormSize)
	var next, done atomic.Int64
	var callers, payers sync.WaitGroup
	for range stormCallers {
		callers.Go(func() {
			for i := int(next.Add(1)) - 1; i < stormSize; i = int(next.Add(1)) - 1 {
				// Amounts differ, so that the audit never takes two payments for one.
				path, request := "/v1/deposits", map[string]any{"externalId": uuid.NewString(), "amount": 100 + i, "wallet": stormWallet(i / 2)}
				if i%3 == 0 {
					request["externalId"] = fmt.Sprint("order-", i)
				}
				if i%2 == 0 {
					path, request["pixKey"] = "/v1/withdrawals", payeeKey
				}
				if acknowledged[i] = insist(g, "POST", path, request); i%2 == 1 {
					payers.Go(func() { payWhenCharged(g, b, acknowledged[i]) })
				}
				done.Add(1)
			}
		})
	}
	for kill := range int64(stormKills) {
		eventually(g.t, "the callers to get on", func() bool { return done.Load() >= (kill+1)*stormSize/(stormKills+1) })
		g.kill()
		g.start()
	}
	callers.Wait()
	// The faults go on for all but the stragglers, whose waits have grown long.
	eventually(g.t, "most of the money to move", func() bool {
		var rest struct{ Movements []books.Movement }
		b.must("GET", fmt.Sprint("/_sandbox/movements?after=", stormSize*9/10), nil, &rest)
		return len(rest.Movements) > 0
	})
	b.control("heal", "{}")
	payers.Wait()
	return acknowledged
}

// insist repeats a request until it has an answer, as a caller must.
func insist(g *gateway, method, path string, body any) (op payment.Operation) {
	for began := time.Now(); g.t.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
		status, err := g.try(method, path, body, &op)
		if err == nil {
			break
		} else if status != 0 && status != http.StatusServiceUnavailable || time.Since(began) > patience {
			g.t.Error(err)
			break
		}
	}
	return op
}

func payWhenCharged(g *gateway, b *bank, deposit payment.Operation) {
	for began := time.Now(); deposit.BRCode == "" && deposit.Status == payment.Pending && time.Since(began) < patience; {
		deposit = insist(g, "GET", "/v1/operations/"+deposit.ExternalID+"?wait=1s", nil)
	}
	if deposit.Status == payment.Pending {
		// A conflict is a charge that a fault has rejected.
		if status, err := b.try("POST", "/_sandbox/charges/"+deposit.ProviderKey.String()+"/pay", "{}", nil); err != nil && status != http.StatusConflict {
			g.t.Error(err)
		}
	}
}

// settle waits until nothing is open. It plays the admin for what needs one: a refusal or a failure
// while an earlier send is in doubt, which the sandbox's books show was not paid.
func settle(g *gateway, b *bank) {
	var open payment.Page[payment.Operation]
	defer func() {
		for _, op := range open.Data {
			g.t.Logf("still open: %+v\n%+v", op, listAll[payment.Step](g, "/v1/operations/"+op.ExternalID+"/timeline"))
		}
	}()
	eventually(g.t, "every operation to end", func() bool {
		for _, c := range listAll[payment.Case](g, "/v1/cases") {
			if (c.Type == payment.CaseRefusedInDoubt || c.Type == payment.CaseFailedInDoubt) &&
				!slices.ContainsFunc(b.movements(), func(m books.Movement) bool { return uuid.MustParse(m.Key) == c.Operation.ProviderKey }) {
				g.must("POST", "/v1/cases/"+c.ID+"/resolve", notPaidBySandbox, nil)
			}
		}
		open.Data = nil
		g.must("GET", "/v1/operations?status=PENDING&limit=3", nil, &open)
		return len(open.Data) == 0
	})
}

// requireSameBooks holds a settled gateway to its sandbox's books, and gives what those say each wallet has gained.
func requireSameBooks(g *gateway, b *bank) map[string]pix.Amount {
	t := g.t
	t.Helper()
	moved, total := map[uuid.UUID]books.Movement{}, pix.Amount(0)
	for _, m := range b.movements() {
		key := uuid.MustParse(m.Key)
		if _, twice := moved[key]; twice {
			t.Errorf("key %s was paid twice", key)
		}
		moved[key], total = m, total+m.Signed()
	}
	reported := map[string]int{}
	for _, event := range listAll[payment.Event](g, "/v1/events") {
		if event.Type == payment.WithdrawalSucceeded || event.Type == payment.DepositSucceeded {
			reported[event.Operation.ExternalID]++
		}
	}
	balances := map[string]pix.Amount{}
	for _, op := range listAll[payment.Operation](g, "/v1/operations") {
		m, paid := moved[op.ProviderKey]
		if op.Kind != payment.Transfer && (paid != (op.Status == payment.Succeeded) ||
			paid && (m.Amount != op.Amount || m.EndToEndID != op.EndToEndID || reported[op.ExternalID] != 1)) {
			t.Errorf("the gateway has %+v, with %d events of success, and the sandbox %+v", op, reported[op.ExternalID], m)
		}
		balances[op.Wallet] += m.Signed()
		delete(moved, op.ProviderKey)
	}
	if len(moved) > 0 {
		t.Errorf("the gateway knows nothing of %+v", moved)
	}
	if mirror, suspense := g.wallet(payment.ProviderAccount(b.name)), g.wallet(payment.Suspense); mirror.Available != -total || suspense.Available != 0 {
		t.Errorf("the ledger has %+v and %+v, and the sandbox gained %d", mirror, suspense, total)
	}
	g.run("verify").exits(0)
	return balances
}

package e2e

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox"
	"github.com/pixonce/pixonce/sandbox/books"
)

// These tests follow the money through a recovery. signs_test.go has what starts one.

func TestARestoredBalanceIsNotSpentAgain(t *testing.T) {
	t.Parallel()
	eachDialect(t, func(t *testing.T, dialect string) {
		b := startBriskBank(t, dialect)
		g := startGuarded(t, "", b)
		first := withdrawalFrom("ana", "first", 100_00)
		g.fund("ana", 100_00)
		g.run("backup", "backup.db").exits(0)
		g.create("withdrawals", first)
		g.await("first", payment.Succeeded)
		g.restore()

		// The second has the amount of the first, and must not pass for the money that is missing.
		g.create("withdrawals", withdrawalFrom("ana", "second", 100_00))
		if objection := g.requireRefusal(forgottenPayout(dialect)); objection.Amount != 100_00 {
			t.Errorf("the objection is %+v", objection)
		}
		g.create("withdrawals", first)
		g.await("first", payment.Succeeded)
		if backlog := g.backlog(); backlog.Count != 0 || backlog.Overdrawn != (payment.Tally{Count: 1, Total: 100_00}) {
			t.Errorf("resume shows %+v", backlog)
		}
		g.run("resume", "--yes").exits(0)
		g.awaitApproval("second", payment.Overdrawn)
		g.pay("from-another-wallet", 7)
		b.requirePaidOut(100_00, 7)

		g.fund("ana", 150_00)
		g.await("second", payment.Succeeded)
		b.requirePaidOut(100_00, 7, 100_00)
		requireSameBooks(g, b)
		if ana := g.wallet("ana"); ana.Available != 50_00 || ana.Held != 0 {
			t.Errorf("the wallet is %+v", ana)
		}
	})
}

func TestATopUpThatNobodyHasExplainedDoesNotHideAForgottenPayout(t *testing.T) {
	t.Parallel()
	b := startBriskBank(t, "lbpay")
	g := startGuarded(t, "", b)
	g.run("reconcile").exits(0)
	b.must("POST", "/_sandbox/top-ups", map[string]int{"amount": 500_00}, nil)
	g.run("reconcile").exits(1)
	g.fund("ana", 100_00)
	g.run("backup", "backup.db").exits(0)
	g.create("withdrawals", withdrawalFrom("ana", "first", 100_00))
	g.await("first", payment.Succeeded)
	g.restore()
	if objection := g.requireRefusal(payment.BalanceShort); objection.Amount != 100_00 {
		t.Errorf("the objection is %+v", objection)
	}
}

func TestAPayoutIsNotPaidAgainAtANewDefaultAccount(t *testing.T) {
	t.Parallel()
	a, b := startBriskBank(t, "lbpay"), startBriskBank(t, "efi")
	a.name, b.name = "a", "b"
	g := startGuarded(t, "", a, b)
	g.run("backup", "backup.db").exits(0)
	g.pay("repeated-in-recovery", 101)
	g.pay("repeated-late", 102)
	g.configure(guarded, b, a)
	g.restore()

	inRecovery := g.pay("repeated-in-recovery", 101)
	g.requireRefusal(payment.BalanceShort)
	g.run("resume", "--yes", "--force", "--reason", "the backend is late").exits(0)
	late, fresh := g.pay("repeated-late", 102), g.pay("new", 103)
	if inRecovery.Provider != "a" || late.Provider != "a" || fresh.Provider != "b" {
		t.Errorf("they are at %s, %s and %s", inRecovery.Provider, late.Provider, fresh.Provider)
	}
	a.requirePaidOut(101, 102)
	b.requirePaidOut(103)
	g.run("verify").exits(0)
}

func TestAPayoutThatWasOpenAtTheBackupWaitsUntilItIsConfirmed(t *testing.T) {
	t.Parallel()
	b := startBriskBank(t, "efi")
	g := startGuarded(t, "", b)
	amounts := map[string]pix.Amount{"cancelled": 101, "repeated": 102, "approved": 103}
	g.run("pause").exits(0)
	for id, amount := range amounts {
		g.withdraw(id, amount)
	}
	g.run("backup", "backup.db").exits(0)
	g.cancel("cancelled")
	g.restore()

	if backlog := g.backlog(); backlog.Count != 0 || backlog.Unconfirmed != (payment.Tally{Count: 3, Total: 306}) {
		t.Errorf("resume shows %+v", backlog)
	}
	g.run("resume", "--yes").exits(0)
	for id := range amounts {
		g.awaitApproval(id, payment.Unconfirmed)
	}
	g.pay("new", 104)
	b.requirePaidOut(104)

	g.pay("repeated", 102)
	g.run("approve", "--url", g.url, "--key", g.key, "--id", "approved", "--reason", "the seller still wants it").exits(0)
	g.await("approved", payment.Succeeded)
	g.cancel("cancelled")
	b.requirePaidOut(102, 103, 104)
	requireSameBooks(g, b)
}

func TestAnOldSnapshotPaysNothingAgainWhoseKeyTheProviderHasForgotten(t *testing.T) {
	t.Parallel()
	const age = 72 * time.Hour
	// The test cannot age a snapshot. So max_downtime is short, and --as-of gives the rewind its date.
	for name, beforeRecover := range map[string]func(g *gateway){
		"paused first": func(g *gateway) { g.run("pause").exits(0) },
		"started first": func(g *gateway) {
			g.start()
			g.awaitRecovery(payment.RecoveryDowntime)
			g.stop()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var skipped atomic.Int64
			b, _ := hostBank(t, sandbox.Options{Dialect: "lbpay", Traits: books.Traits{KeyMemory: 24 * time.Hour},
				Now: func() time.Time { return time.Now().Add(time.Duration(skipped.Load()) - age) }})
			g := startGuarded(t, "", b)
			g.run("pause").exits(0)
			g.withdraw("open", 101)
			old := g.snapshot()
			taken := time.Now()
			g.run("resume", "--yes").exits(0)
			g.await("open", payment.Succeeded)
			g.pay("later", 102)
			skipped.Store(int64(age))

			g.putBack(old)
			outlastDowntime(g, taken, b)
			beforeRecover(g)
			g.configure(guarded, b)
			g.recoverNew()
			if dated := g.backlog().RewoundTo; dated.After(taken) {
				t.Errorf("the rewind is dated %v, after the snapshot of %v", dated, taken)
			}
			g.run("recover", "--as-of", taken.Add(-age).Format(time.RFC3339)).exits(0)
			g.start()
			g.withdraw("later", 102)
			g.requireRefusal(payment.BalanceShort)
			g.run("resume", "--yes", "--force", "--reason", "finance will read the statement").exits(0)
			g.withdraw("open", 101)

			for _, id := range []string{"open", "later"} {
				eventually(t, id+" to be in review", func() bool {
					op := g.operation(id)
					return op.Stage == payment.StageReview || op.Status.Final()
				})
			}
			g.pay("new", 103)
			b.requirePaidOut(101, 102, 103)
			g.requireTooLateToCancel("open")
		})
	}
}

func TestAPayoutThatIsRepeatedOnlyAfterTheResumeIsFoundInTheLists(t *testing.T) {
	t.Parallel()
	for _, dialect := range []string{"efi", "woovi"} {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			const keyMemory = time.Hour
			var skipped atomic.Int64
			b, _ := hostBank(t, sandbox.Options{Dialect: dialect, Traits: books.Traits{KeyMemory: keyMemory},
				Now: func() time.Time { return time.Now().Add(time.Duration(skipped.Load()) - 2*keyMemory) }})
			g := startGuarded(t, "", b)
			g.run("backup", "backup.db").exits(0)
			g.pay("forgotten", 101)
			skipped.Store(int64(2 * keyMemory))
			g.restore()
			g.run("recover", "--as-of", time.Now().Add(-72*time.Hour).Format(time.RFC3339)).exits(0)

			g.requireRefusal(payment.UnexplainedPayout)
			g.run("resume", "--yes", "--force", "--reason", "the backend is late").exits(0)
			g.pay("forgotten", 101)
			b.requirePaidOut(101)
			requireSameBooks(g, b)
		})
	}
}

// effectsConsumer keeps balances as a backend does: it adds the effects of each event id once.
type effectsConsumer struct {
	applied  map[string]bool
	balances map[string]pix.Amount
}

func (c *effectsConsumer) readFromTheStart(g *gateway) {
	for _, event := range listAll[payment.Event](g, "/v1/events") {
		if c.applied[event.ID] {
			continue
		}
		c.applied[event.ID] = true
		for _, effect := range event.Effects {
			c.balances[effect.Wallet] += effect.Amount
		}
	}
}

func (g *gateway) assignUnmatchedPix(wallet string) {
	g.t.Helper()
	cases := listAll[payment.Case](g, "/v1/cases")
	at := slices.IndexFunc(cases, func(c payment.Case) bool { return c.Type == payment.CaseUnmatchedPix })
	if at < 0 {
		g.t.Fatalf("no Pix is unmatched among %+v", cases)
	}
	decision := payment.ResolveRequest{Action: payment.Assign, Wallet: wallet, Reason: "their buyer"}
	g.must("POST", "/v1/cases/"+cases[at].ID+"/resolve", decision, nil)
}

func TestAPartlyRefundedPixThatIsAssignedAgainLeavesTheConsumerRight(t *testing.T) {
	t.Parallel()
	for name, repeatsRefund := range map[string]bool{"the refund is repeated": true, "nobody repeats the refund": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := startBriskBank(t, "efi")
			g := startGuarded(t, "", b)
			consumer := effectsConsumer{map[string]bool{}, map[string]pix.Amount{}}
			b.control("pix", `{"amount": 10000}`)
			g.run("reconcile").exits(1)
			g.run("backup", "backup.db").exits(0)
			refund := payment.RefundRequest{ExternalID: "refund", Amount: 30_00, EndToEndID: b.movements()[0].EndToEndID}
			g.create("refunds", refund)
			g.await("refund", payment.Succeeded)
			g.assignUnmatchedPix("ana")
			consumer.readFromTheStart(g)

			g.restore()
			g.run("reconcile")
			if repeatsRefund {
				insist(g, "POST", "/v1/refunds", refund)
				g.await("refund", payment.Succeeded)
			}
			g.assignUnmatchedPix("ana")
			g.run("resume", "--yes").exits(0)
			consumer.readFromTheStart(g)

			if ana, suspense := g.wallet("ana"), g.wallet(payment.Suspense); ana.Available != 70_00 || suspense.Available != 0 {
				t.Errorf("the gateway has %+v and %+v", ana, suspense)
			}
			if consumer.balances["ana"] != 70_00 {
				t.Errorf("the consumer has %v", consumer.balances)
			}
			b.requirePaidOut(30_00)
			g.run("verify").exits(0)
		})
	}
}

func TestWhatAResumeShowsIsWhatLeaves(t *testing.T) {
	t.Parallel()
	b, ledger := hostBank(t, sandbox.Options{Dialect: "woovi"})
	g := startGateway(t, "", b)
	g.stop()
	b.control("faults", `{"rates": {"stuck": 1}}`)
	g.start()
	confirming := g.withdraw("being-confirmed", 101)
	eventually(t, "the bank to have it", func() bool {
		record, _ := ledger.Lookup(books.Payout, confirming.ProviderKey.String())
		return record.State == books.Pending
	})

	// Woovi takes a payout in two writes. The second, which approves the draft, is lost each time.
	b.control("faults", map[string]any{"next": append([]string{"none"}, slices.Repeat([]string{"lost_request"}, 1000)...)})
	draft := g.withdraw("draft", 102)
	eventually(t, "the draft", func() bool {
		_, exists := ledger.Lookup(books.Payout, draft.ProviderKey.String())
		return exists
	})
	g.run("pause").exits(0)
	g.stop()
	b.control("heal", "{}")
	b.requirePaidOut(101)

	if backlog := g.backlog(); backlog.Count != 1 || backlog.Total != 102 || backlog.Sample[0].ExternalID != "draft" {
		t.Fatalf("resume shows %+v", backlog)
	}
	b.requirePaidOut(101)
	g.run("resume", "--yes").exits(0, "R$ 1,02")
	g.start()
	g.await("draft", payment.Succeeded)
	b.requirePaidOut(101, 102)
	requireSameBooks(g, b)
}

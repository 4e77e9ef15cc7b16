package e2e

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox"
	"github.com/pixonce/pixonce/sandbox/books"
)

// These tests put a new database on an account that has a past.

var idSecret = `id_secret = "` + strings.Repeat("5a", 32) + "\"\n"

// oldSystem is an integration that calls the provider directly.
type oldSystem struct {
	t     *testing.T
	books *books.Books
}

func (s oldSystem) pay(key string, amount pix.Amount) {
	s.t.Helper()
	_, err := s.books.Place(books.Order{Kind: books.Payout, Key: key, Amount: amount, PixKey: payeeKey}, books.Pay)
	noError(s.t, err)
}

func (s oldSystem) sell(key string, amount pix.Amount) books.Movement {
	s.t.Helper()
	_, err := s.books.Place(books.Order{Kind: books.Charge, Key: key, Amount: amount, PixKey: ownKey}, books.Pay)
	noError(s.t, err)
	sale, err := s.books.PayCharge(key, books.Payment{})
	noError(s.t, err)
	return sale
}

// startWithPast starts a bank, on which the old system has traded three days ago.
func startWithPast(t *testing.T, dialect string, trade func(oldSystem)) (*bank, oldSystem) {
	t.Helper()
	var behind atomic.Int64
	behind.Store(int64(72 * time.Hour))
	b, ledger := hostBank(t, sandbox.Options{Dialect: dialect, Now: func() time.Time { return time.Now().Add(-time.Duration(behind.Load())) }})
	trade(oldSystem{t, ledger})
	behind.Store(0)
	return b, oldSystem{t, ledger}
}

func TestANewDatabasePaysNothingThatALostOnePaid(t *testing.T) {
	t.Parallel()
	eachDialect(t, func(t *testing.T, dialect string) {
		b := startBriskBank(t, dialect)
		secret := map[string]string{"efi": idSecret, "woovi": idSecret}[dialect] // LB Pay's run has the public one
		lost := startGuarded(t, secret, b)
		lost.fund("ana", 1000)
		requests := []payment.WithdrawalRequest{
			withdrawalFrom("", "named", 101), withdrawalFrom("", uuid.NewString(), 102),
			withdrawalFrom("ana", "named-with-a-wallet", 103), withdrawalFrom("ana", uuid.NewString(), 104),
		}
		var first []payment.Operation
		for _, request := range requests {
			lost.create("withdrawals", request)
			first = append(first, lost.await(request.ExternalID, payment.Succeeded))
		}
		lost.kill()

		g := startGuarded(t, secret, b)
		g.requireTooLateToCancel(requests[3].ExternalID)
		for i, request := range requests {
			g.create("withdrawals", request)
			if again := g.await(request.ExternalID, payment.Succeeded); again.EndToEndID != first[i].EndToEndID {
				t.Errorf("%+v is now %+v", first[i], again)
			}
			g.requireTooLateToCancel(request.ExternalID)
		}
		g.create("withdrawals", withdrawalFrom("ana", "never-paid", 105))
		g.await("never-paid", payment.Failed)
		b.requirePaidOut(101, 102, 103, 104)
		requireSameBooks(g, b)
		g.requireNoCase()
	})
}

func TestIDsThatWerePaidDirectlyAreNotPaidAgain(t *testing.T) {
	t.Parallel()
	eachDialect(t, func(t *testing.T, dialect string) {
		ids := []string{"saque1001", uuid.NewString(), strings.ToUpper(uuid.NewString())}
		keyOf := func(id string) string {
			if dialect == "efi" {
				return strings.ReplaceAll(id, "-", "")
			}
			return id
		}
		b, old := startWithPast(t, dialect, func(old oldSystem) {
			for i, id := range ids {
				old.pay(keyOf(id), pix.Amount(101+i))
			}
		})
		g := startGuarded(t, idSecret, b)
		old.pay("saque1002", 104)
		g.requireTooLateToCancel("saque1001")
		for i, id := range append(ids, "saque1002") {
			if op := g.pay(id, pix.Amount(101+i)); op.EndToEndID != b.movements()[i].EndToEndID {
				t.Errorf("%+v is not the bank's %+v", op, b.movements()[i])
			}
		}
		g.pay("saque1003", 105)
		b.requirePaidOut(101, 102, 103, 104, 105)
		g.run("reconcile").exits(0)
		g.run("verify").exits(0)
		g.requireNoCase()
		if until := g.status().WaryUntil; time.Until(until) < 6*24*time.Hour {
			t.Errorf("it is wary until %v", until)
		}
	})
}

func TestTheOldSystemOnASharedAccountOpensNoCase(t *testing.T) {
	t.Parallel()
	eachDialect(t, func(t *testing.T, dialect string) {
		b, old := startWithPast(t, dialect, func(oldSystem) {})
		b.settings += "shared = true\n"
		g := startGuarded(t, idSecret, b)
		const charge = "pedido00000000000000000000002001"
		old.pay("saque1001", 101)
		sale := old.sell(charge, 500)
		g.pay("ours", 102)
		g.run("reconcile").exits(0)
		g.requireNoCase()
		if dialect != "lbpay" {
			heard := slices.ContainsFunc(listAll[payment.Event](g, "/v1/events"), func(e payment.Event) bool {
				return e.Type == payment.PixUnmatched && e.Movement.EndToEndID == sale.EndToEndID && e.Movement.ChargeID == charge
			})
			if suspense := g.wallet(payment.Suspense); !heard || suspense.Available != 500-101 {
				t.Errorf("suspense is %+v, and the feed has %+v", suspense, listAll[payment.Event](g, "/v1/events"))
			}
		}

		// In a recovery, nothing tells the old system's payout from one that the database has forgotten.
		g.run("backup", "backup.db").exits(0)
		g.kill()
		old.pay("saque1002", 103)
		g.restore()
		g.requireRefusal(forgottenPayout(dialect))
		g.run("resume", "--yes", "--force", "--reason", "the old system paid saque1002").exits(0)
		g.run("reconcile").exits(0)

		g.stop()
		b.settings = briskSettings
		g.configure(guarded+idSecret, b)
		g.start()
		g.run("reconcile").exits(0)
		g.requireNoCase()
		old.pay("saque1003", 104)
		g.run("reconcile").exits(1)
		if cases := listAll[payment.Case](g, "/v1/cases"); len(cases) != 1 {
			t.Errorf("once the account is not shared, a foreign payout gives %+v", cases)
		}
		b.requirePaidOut(101, 102, 103, 104)
		g.run("verify").exits(0)
	})
}

func TestASaleFromBeforeTheGatewayCanBeRefunded(t *testing.T) {
	t.Parallel()
	eachDialect(t, func(t *testing.T, dialect string) {
		var sale books.Movement
		b, _ := startWithPast(t, dialect, func(old oldSystem) {
			old.sell("pedido00000000000000000000002000", 900)
			sale = old.sell("pedido00000000000000000000002001", 100_00)
			_, err := old.books.Return(sale.EndToEndID, 20_00)
			noError(t, err)
		})
		g := startGuarded(t, idSecret, b)
		refund := func(id string, amount pix.Amount) payment.RefundRequest {
			return payment.RefundRequest{ExternalID: id, Amount: amount, EndToEndID: sale.EndToEndID}
		}
		if dialect == "lbpay" {
			// LB Pay cannot be asked about a Pix.
			if status, err := g.try("POST", "/v1/refunds", refund("refund", 30_00), nil); status != http.StatusNotFound {
				t.Errorf("the refund got %d: %v", status, err)
			}
			return
		}

		g.create("refunds", refund("refund", 30_00))
		g.await("refund", payment.Succeeded)
		g.create("refunds", refund("more-than-is-left", 50_01))
		g.await("more-than-is-left", payment.Failed)
		b.requirePaidOut(20_00, 30_00)
		g.run("reconcile").exits(0)
		g.run("verify").exits(0)
		g.requireNoCase()
		if suspense := g.wallet(payment.Suspense); suspense.Available != 50_00 {
			t.Errorf("suspense is %+v", suspense)
		}
	})
}

func TestAnOpeningBalanceCoversAPayoutThatTheOldSystemBegan(t *testing.T) {
	t.Parallel()
	b, old := startWithPast(t, "efi", func(old oldSystem) {
		old.pay("saque1000", 5_00)
		_, err := old.books.Place(books.Order{Kind: books.Payout, Key: "saque1001", Amount: 30_00, PixKey: payeeKey}, books.Hold)
		noError(t, err)
	})
	b.settings += "shared = true\n"
	g := startGuarded(t, idSecret, b)
	for range 2 {
		g.run("transfer", "--url", g.url, "--key", g.key, "--id", "opening-ana", "--from", "@business", "--to", "ana", "--amount", "100,00").exits(0)
	}
	g.create("withdrawals", withdrawalFrom("ana", "saque1001", 30_00))
	eventually(t, "the payout to be found", func() bool { return g.operation("saque1001").Stage == payment.StageProcessing })
	_, err := old.books.Settle(books.Payout, "saque1001")
	noError(t, err)
	g.await("saque1001", payment.Succeeded)
	g.run("reconcile").exits(0)
	if ana := g.wallet("ana"); ana.Available != 70_00 || ana.Held != 0 {
		t.Errorf("the wallet is %+v", ana)
	}

	// An old id with another amount is for a person to judge.
	g.withdraw("saque1000", 6_00)
	eventually(t, "the review", func() bool { return g.operation("saque1000").Stage == payment.StageReview })
	b.requirePaidOut(5_00, 30_00)
	g.run("verify").exits(0)
}

package store_test

import (
	"strings"
	"testing"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/pgtest"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/sandbox/books"
)

func TestVerifyNamesEachKindOfDamage(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, database string) {
		bank := books.New(books.Options{})
		n, ctx := startNode(t, database, bank, engine.Config{}), t.Context()
		n.Dispatch()
		n.fund(1000)
		must(n.withdraw("paid"))
		n.succeeds("paid")
		charge := must(n.Deposit(ctx, payment.DepositRequest{ExternalID: "charge", Amount: 500, Wallet: "ana"}))
		for charge.BRCode == "" {
			charge.Operation = must(n.Operation(ctx, "charge", time.Second))
		}
		received := must(bank.PayCharge(charge.ProviderKey.String(), books.Payment{}))
		n.succeeds("charge")
		check(n.Do(ctx, core.Pause{}))
		must(n.withdraw("open"))
		must(n.Refund(ctx, payment.RefundRequest{ExternalID: "refund", EndToEndID: received.EndToEndID, Amount: 200}))
		n.has(1100, 300)

		for damage, words := range map[string]string{
			"UPDATE accounts SET balance = balance + 1 WHERE id = 'ana'":                   "the balances sum to 1",
			"UPDATE events SET to_account = '@suspense' WHERE type = 'transfer.succeeded'": "its entries sum to 400",
			"UPDATE accounts SET last_entry = 1 WHERE id = 'ana'":                          "its statement ends at 1000",
			"UPDATE accounts SET held = 0":                                                 "open withdrawals and refunds sum to 300",
			"UPDATE movements SET reserved = 1 WHERE direction = 'in'":                     "its open refunds sum to 200",
			"UPDATE progress SET due_at = 0":                                               "0 are open with a call due",
			"UPDATE movements SET amount = 99 WHERE direction = 'out'":                     "-100 is booked against its provider",
			"UPDATE operations SET amount = 99 WHERE external_id = 'paid'":                 "100 is booked to its account",
			"UPDATE operations SET amount = 501 WHERE kind = 'refund'":                     "our refunds of it sum to 501",
			"UPDATE progress SET status = 'FAILED' WHERE status = 'PENDING'":               "1 event for its status, and has 0",
			"UPDATE events SET id = (SELECT id FROM events WHERE seq = 1)":                 "1 are stored with an id of their own",
			"DELETE FROM operations WHERE seq = 1":                                         "4 are stored",
			"UPDATE progress SET operation_seq = 99 WHERE operation_seq = 1":               "4 have their progress",
		} {
			var found string
			for _, violation := range must(store.VerifyAfter(ctx, n.Store(), damage)).Violations {
				found += violation.Message + "\n"
			}
			if !strings.Contains(found, words) {
				t.Errorf("after %s, verify does not say %q:\n%s", damage, words, found)
			}
		}
	})
}

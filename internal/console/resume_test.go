package console_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/pgtest"
	"github.com/pixonce/pixonce/payment"
)

func TestTheBacklogHoldsOnlyWhatWouldBeSent(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, database string) {
		r, ctx := newRig(t, database), t.Context()
		if empty := must(r.Backlog(ctx)); empty.Count != 0 || empty.Sample == nil {
			t.Errorf("got %+v", empty)
		}
		must(r.Deposit(ctx, payment.DepositRequest{ExternalID: "order", Amount: 7}))
		check(r.Pause(ctx))
		for i := range 13 {
			must(r.Withdraw(ctx, payment.WithdrawalRequest{ExternalID: fmt.Sprint("w", i), Amount: 100, PixKey: biasMail}))
		}
		must(r.Cancel(ctx, "w12"))
		got := must(r.Backlog(ctx))
		if got.Count != 12 || got.Total != 1200 || len(got.Sample) != 10 || got.Sample[0].ExternalID != "w11" || got.Sample[9].ExternalID != "w2" {
			t.Errorf("got %+v", got)
		}
	})
}

func TestABatchAfterResumeMustSayWhetherItIsNew(t *testing.T) {
	for answer, logged := range map[string]string{"neverGiven": "confirmed as never given", "on": "confirmed after a restore"} {
		r := newRig(t, sqlite(t))
		check(r.Recover(t.Context()))
		check(r.Resume(t.Context(), must(r.Backlog(t.Context()))))
		admin := r.signIn(pixonce.RoleAdmin)
		preview := admin.preview("january", payouts).has("never given before")
		admin.confirm(preview, "twins", "on").is(http.StatusConflict)
		admin.confirm(preview, "twins", "on", "afterRestore", answer).has("The batch is stored")
		admin.get("/audit").has(logged)
	}
}

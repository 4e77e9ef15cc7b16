package engine_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
)

// Twilio's billing incident of 2013
func TestWhileTheDatabaseTakesNoWritesNothingIsAcknowledgedOrSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, db := running(t, engine.Provider{Concurrency: 1}, func(direct.Call) direct.Fault {
			time.Sleep(time.Second)
			return direct.None
		})
		w.payOut(3)
		db.commit.Store(new(func(func() error) error { return errors.New("the disk is full") }))
		time.Sleep(time.Minute)
		refused(t, errOf(w.Withdraw(w.ctx, withdrawal("new", 1))), payment.Unavailable)
		refused(t, w.Observe(w.ctx, "main", w.adapter.Webhooks()), payment.Unavailable)
		refused(t, w.Healthy(w.ctx), payment.Unavailable)
		w.sent(1)

		db.commit.Store(nil)
		time.Sleep(time.Minute)
		check(w.Healthy(w.ctx))
		w.events(payment.WithdrawalSucceeded, 3)
		w.sent(3)
	})
}

// jackc/pgx#2110
func TestACommitThatHappensAndReportsFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, db := running(t, engine.Provider{}, nil)
		w.fund("ana", 200)
		db.commit.Store(new(func(commit func() error) error {
			db.commit.Store(nil)
			return errors.Join(commit(), errors.New("the connection dropped"))
		}))
		refused(t, errOf(w.Withdraw(w.ctx, withdrawal("w", 100))), payment.Unavailable)
		if !w.withdraw("w", 100).Replayed {
			t.Fatal("the retry made a second operation")
		}
		w.has("ana", 100, 100)
		w.await("w")
		w.paidOut(1)
	})
}

func TestTheConstraintAloneStopsASecondCredit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, db := running(t, engine.Provider{}, nil)
		pix := []provider.Observation{moved(provider.Movement{EndToEndID: "E1", Direction: payment.In, Amount: 100})}
		w.hear(pix...)

		// The core is shown no movements, so it believes that the Pix is new. A slow commit gathers neighbours.
		db.load.Store(new(func(rows *core.Rows) { rows.Movements = nil }))
		var rejected atomic.Bool
		db.commit.Store(new(func(commit func() error) error {
			time.Sleep(time.Millisecond)
			err := commit()
			if errors.Is(err, store.ErrRejected) && strings.Contains(err.Error(), "movements.end_to_end_id") {
				rejected.Store(true)
			}
			return err
		}))
		atOnce(20, func(i int) {
			if i != 10 {
				w.fund("ana", 1)
			} else if w.Observe(w.ctx, "main", pix) == nil {
				t.Error("the second credit was acknowledged")
			}
		})
		if !rejected.Load() {
			t.Error("the constraint was not what stopped it")
		}
		w.has(payment.Suspense, 100, 0)
		w.has("ana", 19, 0)
	})
}

func TestAnOverflowSinksOnlyItsOwnCommand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, db := running(t, engine.Provider{}, nil)
		w.fund("rich", 1)
		must(engine.Commit(w.ctx, w.Store(), w.Rules(), 0, []core.Command{core.Heartbeat{}})) // so that the account is loaded again
		db.load.Store(new(func(rows *core.Rows) {
			for i := range rows.Accounts {
				if rows.Accounts[i].ID == "rich" {
					rows.Accounts[i].Balance = math.MaxInt64
				}
			}
		}))
		var commands []core.Command
		for i, to := range []string{"ana", "rich", "ana"} {
			commands = append(commands, must(w.Store().Secret().Transfer(
				payment.TransferRequest{ExternalID: fmt.Sprint("t", i), From: payment.Business, To: to, Amount: 5})))
		}
		for i, refusal := range must(w.DoAll(w.ctx, commands)) {
			refused(t, refusal, []payment.Code{"", payment.Internal, ""}[i])
		}
		w.has("ana", 10, 0)
		w.has(payment.Business, -11, 0)
		refused(t, errOf(w.Operation(w.ctx, "t1", 0)), payment.NotFound)
	})
}

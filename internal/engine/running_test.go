package engine_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"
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
	"github.com/pixonce/pixonce/provider/lbpay"
	"github.com/pixonce/pixonce/sandbox"
	"github.com/pixonce/pixonce/sandbox/books"
)

// tampered is a store whose batches a test can interfere with.
type tampered struct {
	*store.Store
	begin  atomic.Pointer[func()]
	load   atomic.Pointer[func(*core.Rows)]
	commit atomic.Pointer[func(commit func() error) error]
}

type tamperedTx struct {
	store.Tx
	*tampered
}

func (s *tampered) Begin(ctx context.Context, needs core.Needs) (store.Tx, core.Head, core.Rows, error) {
	if before := s.begin.Load(); before != nil {
		(*before)()
	}
	tx, head, rows, err := s.Store.Begin(ctx, needs)
	return tamperedTx{tx, s}, head, s.tamper(rows), err
}

func (tx tamperedTx) Load(ctx context.Context, needs core.Needs) (core.Rows, error) {
	rows, err := tx.Tx.Load(ctx, needs)
	return tx.tamper(rows), err
}

func (s *tampered) tamper(rows core.Rows) core.Rows {
	if change := s.load.Load(); change != nil {
		(*change)(&rows)
	}
	return rows
}

func (tx tamperedTx) Commit(ctx context.Context, changes *core.Changes) error {
	commit := func() error { return tx.Tx.Commit(ctx, changes) }
	if around := tx.commit.Load(); around != nil {
		defer tx.Rollback()
		return (*around)(commit)
	}
	return commit()
}

// running is a world whose dispatcher runs by itself.
func running(t *testing.T, p engine.Provider, faults func(direct.Call) direct.Fault) (*world, *tampered) {
	w := &world{t: t, ctx: t.Context(), books: books.New(books.Options{})}
	w.adapter = direct.New(w.books, direct.Options{Faults: faults})
	if p.Name = "main"; p.Adapter == nil {
		p.Adapter = w.adapter
	}
	db := &tampered{Store: must(store.Open(w.ctx, filepath.Join(t.TempDir(), "pixonce.db"), store.Options{}))}
	w.Engine = engine.Start(engine.Config{Store: db.Store, Writer: db, Logger: quiet, Providers: []engine.Provider{p}})
	t.Cleanup(w.stop)
	w.do(core.Bind{})
	w.Dispatch()
	return w, db
}

func (w *world) payOut(n int) {
	atOnce(n, func(i int) {
		must(w.Withdraw(w.ctx, payment.WithdrawalRequest{ExternalID: fmt.Sprint("w", i), Amount: 1, PixKey: payee}))
	})
}

func (w *world) await(id string) { must(w.Operation(w.ctx, id, time.Minute)) }

// Time in a bubble passes only while every goroutine is blocked, so any timer on the way would show.
func TestALoneRequestWaitsOnNoTimer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, _ := running(t, engine.Provider{}, nil)
		began, commits := time.Now(), must(w.Store().Gateway(w.ctx)).Commits
		w.payOut(1)
		w.await("w0")
		w.is("w0", "SUCCEEDED")
		if got := must(w.Store().Gateway(w.ctx)).Commits - commits; got != 2 {
			t.Errorf("a withdrawal took %d commits", got)
		}
		if must(w.Deposit(w.ctx, payment.DepositRequest{ExternalID: "d", Amount: 1})).BRCode == "" {
			t.Error("the deposit came with no BR Code")
		}
		if waited := time.Since(began); waited != 0 {
			t.Errorf("waited %s", waited)
		}
	})
}

func TestAClaimedCallDoesNotWaitForABatchThatIsStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, db := running(t, engine.Provider{}, nil)
		var neighbour sync.WaitGroup
		db.commit.Store(new(func(commit func() error) error {
			db.commit.Store(nil)
			db.begin.Store(new(func() {
				db.begin.Store(nil)
				time.Sleep(time.Minute)
			}))
			neighbour.Go(func() { w.fund("ana", 1) })
			time.Sleep(time.Millisecond)
			return commit()
		}))
		w.payOut(1)
		time.Sleep(10 * time.Millisecond)
		w.sent(1)
		neighbour.Wait()
		w.await("w0")
		w.paidOut(1)
	})
}

// Most batches of a busy node do not search for stored calls.
func TestABusyNodeStillFindsCallsThatFallDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, _ := running(t, engine.Provider{}, nil)
		w.adapter.Script(direct.Send, direct.LostReply)
		w.payOut(1)
		for range 450 {
			w.fund("ana", 1)
			time.Sleep(5 * time.Millisecond)
		}
		w.is("w0", "SUCCEEDED")
	})
}

func TestConcurrencyAloneSetsTheRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, _ := running(t, engine.Provider{Concurrency: 10}, func(direct.Call) direct.Fault {
			time.Sleep(300 * time.Millisecond)
			return direct.None
		})
		w.payOut(100)
		time.Sleep(1501 * time.Millisecond)
		w.paidOut(50)
	})
}

func TestTheRateLimitHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, _ := running(t, engine.Provider{RateLimit: 20}, nil)
		w.payOut(200)
		time.Sleep(5 * time.Second)
		if got := w.adapter.Calls(direct.Send); got < 95 || got > 106 {
			t.Fatalf("%d calls in five seconds, at 20 a second", got)
		}
	})
}

func TestAProviderThatIsDownIsOnlyProbed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var up atomic.Bool
		var calls atomic.Int64
		w, _ := running(t, engine.Provider{Concurrency: 8}, func(direct.Call) direct.Fault {
			if calls.Add(1); up.Load() {
				return direct.None
			}
			return direct.ErrorBefore
		})
		w.payOut(500)
		time.Sleep(2 * time.Minute)
		if got := calls.Load(); got > 60 {
			t.Errorf("%d calls in an outage of two minutes", got)
		}
		up.Store(true)
		time.Sleep(time.Minute)
		w.paidOut(500)
	})
}

type rateLimited struct {
	provider.Adapter
	calls atomic.Int64
}

func (a *rateLimited) Send(context.Context, provider.Order) provider.Observation {
	a.calls.Add(1)
	return provider.Observation{Outcome: provider.Unavailable, RetryAfter: 30 * time.Second}
}

func TestRetryAfterPausesItsOwnKindOfCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		adapter := &rateLimited{Adapter: direct.New(books.New(books.Options{}), direct.Options{})}
		w, _ := running(t, engine.Provider{Adapter: adapter, Concurrency: 1}, nil)
		w.payOut(10)
		time.Sleep(time.Second)
		check(w.Pace(w.ctx, "main")) // lookups go on
		time.Sleep(28 * time.Second)
		if got := adapter.calls.Load(); got != 1 {
			t.Fatalf("%d calls within the Retry-After", got)
		}
		time.Sleep(2 * time.Second)
		if got := adapter.calls.Load(); got != 2 {
			t.Fatalf("%d calls after it", got)
		}
	})
}

func TestShutdownRecordsTheCallsInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, _ := running(t, engine.Provider{Concurrency: 2}, func(direct.Call) direct.Fault {
			time.Sleep(3 * time.Second)
			return direct.None
		})
		w.payOut(5)
		w.Close()
		w.paidOut(2)
		w.events(payment.WithdrawalSucceeded, 2)
		w.has(payment.Business, -5, 3)
		refused(t, errOf(w.Withdraw(w.ctx, withdrawal("late", 1))), payment.Unavailable)
	})
}

// golang/go#19943
func TestTheProviderPaysOnAWarmConnectionAndGoesAway(t *testing.T) {
	t.Parallel()
	box := must(sandbox.New(sandbox.Options{Dialect: "lbpay"}))
	defer box.Close()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	var vanish atomic.Bool
	server := &http.Server{}
	server.Handler = http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		if vanish.CompareAndSwap(true, false) {
			reply = httptest.NewRecorder()
			defer server.Close()
		}
		box.ServeHTTP(reply, request)
	})
	go func() { _ = server.Serve(listener) }()
	adapter := must(lbpay.New(lbpay.Config{URL: "http://" + listener.Addr().String(), ClientID: "sandbox", ClientSecret: "sandbox"}))
	w, _ := running(t, engine.Provider{Adapter: adapter, PollInterval: 5 * time.Millisecond}, nil)
	w.books = box.Books()
	w.fund("ana", 101)
	w.withdraw("warm", 1)
	w.await("warm")

	vanish.Store(true)
	w.withdraw("w", 100)
	for len(must(w.Timeline(w.ctx, "w", payment.Paging{})).Data) < 5 {
		time.Sleep(time.Millisecond)
	}
	w.is("w", "unknown")

	back := &http.Server{Handler: box}
	defer back.Close()
	go func() { _ = back.Serve(must(net.Listen("tcp", listener.Addr().String()))) }()
	w.await("w")
	w.is("w", "SUCCEEDED")
	w.paidOut(2)
}

func TestWorkOutsideTheDispatcherLeavesPaymentsHalfTheRateLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, _ := running(t, engine.Provider{RateLimit: 10}, nil)
		for range 8 {
			go func() {
				for w.ctx.Err() == nil {
					w.Lookup(w.ctx, "main", provider.Order{Kind: payment.Withdrawal})
				}
			}()
		}
		w.payOut(200)
		time.Sleep(10 * time.Second)
		if sends, lookups := w.adapter.Calls(direct.Send), w.adapter.Calls(direct.Lookup); sends < 45 || lookups < 45 || sends+lookups > 105 {
			t.Fatalf("%d sends and %d lookups in ten seconds, at 10 a second", sends, lookups)
		}
	})
}

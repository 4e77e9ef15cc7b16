package store_test

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/pgtest"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox/books"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func expect[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// node is an engine with a store of its own, as each process has.
type node struct {
	*engine.Engine
	t testing.TB
}

func startNode(t testing.TB, database string, bank *books.Books, config engine.Config) node {
	config.Store, config.Logger = must(store.Open(t.Context(), database, store.Options{})), slog.New(slog.DiscardHandler)
	config.Providers = []engine.Provider{{Name: "main", Adapter: direct.New(bank, direct.Options{}), PollInterval: 20 * time.Millisecond}}
	n := node{engine.Start(config), t}
	t.Cleanup(n.stop)
	check(n.Do(t.Context(), core.Bind{}))
	return n
}

func (n node) stop() {
	n.Close()
	check(n.Store().Close())
}

func (n node) fund(amount pix.Amount) {
	must(n.Transfer(n.t.Context(), payment.TransferRequest{ExternalID: "funding", From: payment.Business, To: "ana", Amount: amount}))
}

func (n node) withdraw(id string) (payment.Receipt, error) {
	return n.Withdraw(n.t.Context(), payment.WithdrawalRequest{ExternalID: id, Amount: 100, PixKey: "bia@example.com", Wallet: "ana"})
}

func (n node) succeeds(id string) {
	n.t.Helper()
	expect(n.t, id, must(n.Operation(n.t.Context(), id, time.Minute)).Status, payment.Succeeded)
}

func (n node) has(available, held pix.Amount) {
	n.t.Helper()
	expect(n.t, "wallet", must(n.Wallet(n.t.Context(), "ana")), payment.Wallet{ID: "ana", Available: available, Held: held})
	expect(n.t, "violations", must(n.Store().Verify(n.t.Context())).Violations, []store.Violation{})
}

func TestAWaitWakesForAnotherNodesCommit(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, database string) {
		bank := books.New(books.Options{})
		waiter, payer := startNode(t, database, bank, engine.Config{}), startNode(t, database, bank, engine.Config{})
		payer.fund(100)
		must(payer.withdraw("w"))
		cursor := must(waiter.Events(t.Context(), payment.Paging{}, 0)).Next

		// The waiter does not dispatch, and each wait would give its old answer if it ran out.
		events := make(chan payment.Page[payment.Event])
		go func() { events <- must(waiter.Events(t.Context(), payment.Paging{After: cursor}, time.Minute)) }()
		time.AfterFunc(50*time.Millisecond, payer.Dispatch)
		waiter.succeeds("w")
		expect(t, "events", len((<-events).Data), 1)
	})
}

func TestAReaderOfTheFeedMissesNothingAmongManyWriters(t *testing.T) {
	const writers, each = 32, 10
	pgtest.Each(t, func(t *testing.T, database string) {
		bank := books.New(books.Options{})
		var nodes [4]node
		for i := range nodes {
			nodes[i] = startNode(t, database, bank, engine.Config{MaxBatch: 1 + 3*i})
			nodes[i].Dispatch()
		}
		nodes[0].fund(100 * writers * each)
		var group sync.WaitGroup
		defer group.Wait()
		for w := range writers {
			group.Go(func() {
				for i := range each {
					must(nodes[(w+i)%len(nodes)].withdraw(fmt.Sprint("w-", w, "-", i)))
					// A neighbour's id, which may be sent to another node at this moment.
					must(nodes[w%len(nodes)].withdraw(fmt.Sprint("w-", (w+1)%writers, "-", i)))
				}
			})
		}
		var followed []payment.Event
		for cursor, turn := "", 0; len(followed) < 1+writers*each; turn++ {
			page := must(nodes[turn%len(nodes)].Events(t.Context(), payment.Paging{After: cursor, Limit: 7}, time.Minute))
			expect(t, "the wait gave events", len(page.Data) > 0, true)
			followed, cursor = append(followed, page.Data...), page.Next
		}
		group.Wait()
		expect(t, "the feed", followed, must(nodes[0].Events(t.Context(), payment.Paging{Limit: payment.MaxPageSize}, 0)).Data)
		expect(t, "payments", len(bank.Movements(0)), writers*each)
		nodes[0].has(0, 0)
	})
}

func TestARetryAfterALostCommitFindsOneOperationAndOneHold(t *testing.T) {
	network := pgtest.NewProxy(t, pgtest.URL(t))
	n := startNode(t, network.URL, books.New(books.Options{}), engine.Config{})
	n.fund(300)
	network.DropAfterCommit()
	_, err := n.withdraw("w")
	expect(t, "the first answer", payment.CodeOf(err), payment.Unavailable)
	expect(t, "replayed", must(n.withdraw("w")).Replayed, true)
	expect(t, "withdrawals", len(must(n.Operations(t.Context(), payment.Filter{Kind: payment.Withdrawal}, payment.Paging{})).Data), 1)
	n.has(200, 100)
}

// freezer stops its node between deciding a batch and committing it.
type freezer struct {
	*store.Store
	frozen, thaw chan struct{}
}

type frozenTx struct {
	store.Tx
	*freezer
}

func (f *freezer) Begin(ctx context.Context, needs core.Needs) (store.Tx, core.Head, core.Rows, error) {
	tx, head, rows, err := f.Store.Begin(ctx, needs)
	return frozenTx{tx, f}, head, rows, err
}

func (f frozenTx) Commit(ctx context.Context, changes *core.Changes) error {
	if len(changes.Operations.Inserted) > 0 && f.frozen != nil {
		close(f.frozen)
		<-f.thaw
		f.frozen = nil
	}
	return f.Tx.Commit(ctx, changes)
}

func TestAFrozenNodeCannotSpendWhatAnotherHasSpent(t *testing.T) {
	t.Parallel()
	url, bank := pgtest.URL(t), books.New(books.Options{})
	awake := startNode(t, url, bank, engine.Config{})
	awake.fund(100)
	frozen, answer := make(chan struct{}), make(chan error)
	writer := &freezer{must(store.Open(t.Context(), url, store.Options{})), frozen, make(chan struct{})}
	t.Cleanup(func() { check(writer.Close()) })
	asleep := startNode(t, url, bank, engine.Config{Writer: writer})
	asleep.Dispatch()
	go func() {
		_, err := asleep.withdraw("first")
		answer <- err
	}()
	<-frozen
	_, err := awake.withdraw("second")
	close(writer.thaw)
	check(err)
	expect(t, "the frozen node's answer", payment.CodeOf(<-answer), payment.Unavailable)
	expect(t, "its retry", must(asleep.withdraw("first")).Status, payment.Failed)
	awake.succeeds("second")
	expect(t, "payments", len(bank.Movements(0)), 1)
	awake.has(0, 0)
}

func TestACrashLosesNothingAndAPromotionEntersRecovery(t *testing.T) {
	t.Parallel()
	server, url := pgtest.Own(t, "synchronous_commit = off", "wal_writer_delay = 10s")
	bank := books.New(books.Options{})
	plain := startNode(t, url, bank, engine.Config{})
	replicated := startNode(t, url+"&schema=replicated", books.New(books.Options{}), engine.Config{SynchronousReplication: true})
	recovering := func(n node) bool {
		check(n.Do(t.Context(), core.Heartbeat{}))
		for try := 0; ; try++ { // a read may still meet a connection to the old server
			if gateway, err := n.Store().Gateway(t.Context()); err == nil || try == 8 {
				return must(gateway, err).Recovering
			}
		}
	}
	plain.fund(200)
	must(plain.withdraw("before"))

	check(server.Crash())
	_, err := plain.withdraw("during")
	expect(t, "with no server", payment.CodeOf(err), payment.Unavailable)
	check(server.Restart())
	expect(t, "replayed", must(plain.withdraw("before")).Replayed, true)
	expect(t, "in recovery after a restart", recovering(plain), false)

	check(server.Promote())
	expect(t, "in recovery with synchronous replication", recovering(replicated), false)
	expect(t, "in recovery after a promotion", recovering(plain), true)
	claim := &core.Claim{Provider: "main", Limit: 9}
	check(plain.Do(t.Context(), claim))
	for _, call := range claim.Calls {
		expect(t, "a send in recovery", call.Send, false)
		check(plain.Do(t.Context(), call.Result(engine.Place(t.Context(), plain.Adapter("main"), false, call.Order))))
	}
	check(plain.Do(t.Context(), &core.Resume{Epoch: must(plain.Store().Gateway(t.Context())).Epoch, Checks: []payment.ProviderCheck{{Provider: "main"}}}))
	expect(t, "replayed", must(plain.withdraw("before")).Replayed, true)
	plain.Dispatch()
	plain.succeeds("before")
	expect(t, "payments", len(bank.Movements(0)), 1)
	plain.has(100, 0)
}

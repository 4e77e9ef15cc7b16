package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/pixonce/pixonce/pix"
)

const (
	callers = 64
	// senders is how many provider calls each contender may have in flight.
	senders = 200
	wallets = 10_000
	// opening is what each wallet starts with, in centavos.
	opening = 1_000_000_000
)

// item is one withdrawal or one credit.
type item struct {
	ID     uuid.UUID `json:"externalId"`
	Wallet string    `json:"wallet"`
	Amount int64     `json:"amount"`
	PixKey string    `json:"pixKey"`
	// EndToEndID is a credit's.
	EndToEndID pix.EndToEndID `json:"-"`
}

// books is what an audit compares: the wallets' sums, and how many payments have settled.
type books struct {
	Balance, Held int64
	Settled       int
}

// contender is one way of doing the work, open on a database of its own.
type contender interface {
	// withdraw returns once the withdrawal and its hold are durable. It is then sent and settled.
	withdraw(ctx context.Context, w item) error
	// expect prepares for a credit, outside the time measured.
	expect(ctx context.Context, c item) error
	// credit returns once the Pix is booked, or is found to have been.
	credit(ctx context.Context, c item) error
	// unsettled reports whether any accepted operation is still open.
	unsettled(ctx context.Context) (bool, error)
	// audit checks that the ledger agrees with itself, and sums it.
	audit(ctx context.Context) (books, error)
	close() error
}

func walletName(n int) string { return fmt.Sprintf("seller-%05d", n) }

var serial atomic.Uint64

func newItems(n int) (items []item, total int64) {
	banks := []string{"00000000", "00360305", "18236120", "60701190", "60746948", "90400888", "10573521", "00416968"}
	items = make([]item, n)
	for i := range items {
		wallet := walletName(rand.IntN(wallets))
		// A bank's ids share a prefix and a minute, and are scattered within it.
		scattered := serial.Add(1) * 2654435761 % (1 << 36)
		items[i] = item{ID: uuid.New(), Wallet: wallet, Amount: 100 + rand.Int64N(9900), PixKey: wallet + "@example.com",
			EndToEndID: pix.NewEndToEndID('E', banks[rand.IntN(len(banks))], time.Now(), scattered)}
		total += items[i].Amount
	}
	return items, total
}

// spread shares n pieces of work among some callers.
func spread(ctx context.Context, callers, n int, work func(ctx context.Context, i int) error) error {
	var next atomic.Int64
	group, failed := errgroup.WithContext(ctx)
	for range callers {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < n && failed.Err() == nil; i = int(next.Add(1)) - 1 {
				if err := work(ctx, i); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

// workload does n operations, and gives the time from the first request until all were complete.
// It adds what it did to the books that an audit must then find.
type workload func(ctx context.Context, t *trial, n int) (time.Duration, error)

// trial is an open contender, its provider, and what its books should say.
type trial struct {
	contender
	provider      *stub
	want, audited books
	// withdrawn is how many withdrawals the provider should have paid.
	withdrawn int
	profile   string
}

// time measures some work, and profiles it if that was asked for.
func (t *trial) time(work func() error) (time.Duration, error) {
	runtime.GC()
	if t.profile != "" {
		file, err := os.Create(t.profile)
		if err != nil {
			return 0, err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return 0, err
		}
		defer pprof.StopCPUProfile()
	}
	began := time.Now()
	err := work()
	return time.Since(began), err
}

func withdrawals(ctx context.Context, t *trial, n int) (time.Duration, error) {
	items := t.planWithdrawals(n)
	return t.time(func() error {
		if err := spread(ctx, callers, n, func(ctx context.Context, i int) error { return t.withdraw(ctx, items[i]) }); err != nil {
			return err
		}
		return t.drain(ctx)
	})
}

// offer makes withdrawals on a schedule that no slow answer delays, and gives the p99 to accept in milliseconds.
func (t *trial) offer(ctx context.Context, rate float64, span time.Duration) (float64, error) {
	items := t.planWithdrawals(int(rate * span.Seconds()))
	waits, errs := make([]time.Duration, len(items)), make([]error, len(items))
	var group sync.WaitGroup
	began := time.Now()
	for i := range items {
		due := began.Add(time.Duration(float64(i) / rate * float64(time.Second)))
		time.Sleep(time.Until(due))
		group.Go(func() { errs[i], waits[i] = t.withdraw(ctx, items[i]), time.Since(due) })
	}
	group.Wait()
	if err := errors.Join(errs...); err != nil {
		return 0, err
	}
	slices.Sort(waits)
	return waits[len(waits)*99/100].Seconds() * 1000, t.drain(ctx)
}

func (t *trial) planWithdrawals(n int) []item {
	items, total := newItems(n)
	t.want.Balance -= total
	t.want.Settled += n
	t.withdrawn += n
	return items
}

// drain waits for the provider first, so that asking the database takes nothing from the contender.
func (t *trial) drain(ctx context.Context) error {
	for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
		if t.provider.payments() < t.withdrawn {
			continue
		}
		if open, err := t.unsettled(ctx); err != nil || !open {
			return err
		}
	}
	return ctx.Err()
}

// credits pays charges in the order in which they were made.
func credits(ctx context.Context, t *trial, n int) (time.Duration, error) {
	return t.credits(ctx, n, func([]item) error { return nil })
}

// coldCredits pays them in any order, which touches more pages of the database, and to a pixonce that
// has restarted, and so remembers none of them.
func coldCredits(ctx context.Context, t *trial, n int) (time.Duration, error) {
	return t.credits(ctx, n, func(items []item) error {
		rand.Shuffle(n, func(i, j int) { items[i], items[j] = items[j], items[i] })
		if g, ok := t.contender.(*gateways); ok {
			return g.restart(ctx)
		}
		return nil
	})
}

func (t *trial) credits(ctx context.Context, n int, prepare func([]item) error) (time.Duration, error) {
	items, total := newItems(n)
	t.want.Balance += total
	t.want.Settled += n
	if err := spread(ctx, 8*callers, n, func(ctx context.Context, i int) error { return t.expect(ctx, items[i]) }); err != nil {
		return 0, err
	}
	if err := prepare(items); err != nil {
		return 0, err
	}
	// Every tenth Pix is reported again.
	messages := make([]item, 0, n+n/10)
	for i := range items {
		if messages = append(messages, items[i]); i%10 == 9 {
			messages = append(messages, items[max(0, i-rand.IntN(200))])
		}
	}
	return t.time(func() error {
		if err := spread(ctx, callers, len(messages), func(ctx context.Context, i int) error { return t.credit(ctx, messages[i]) }); err != nil {
			return err
		}
		return t.drain(ctx) // pixonce answers a webhook before its lookup has confirmed it
	})
}

// check audits the contender's books, and the provider's count.
func (t *trial) check(ctx context.Context) error {
	if t.audited == t.want {
		return nil
	}
	got, err := t.audit(ctx)
	switch t.audited = got; {
	case err != nil:
		return err
	case got != t.want:
		return fmt.Errorf("the audit found %+v, want %+v", got, t.want)
	case t.provider.payments() != t.withdrawn:
		return fmt.Errorf("the provider paid %d withdrawals, want %d", t.provider.payments(), t.withdrawn)
	}
	return nil
}

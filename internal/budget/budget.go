// Package budget bounds the memory that requests hold at one time. Work takes its bytes from a budget before it
// allocates them, and is refused at once if they are not there.
package budget

import (
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/pixonce/pixonce/payment"
)

// The budgets of the process. Every gateway in it shares them, as they share its memory.
var (
	// Callers is for callers who have shown credentials.
	Callers = New(224 << 20)
	// Bulk is the part of Callers that payout files and large replies may take. The rest is always there for payments.
	Bulk = Callers.Part(192 << 20)
	// Replies is the part of Bulk that slow readers can hold.
	Replies = Bulk.Part(64 << 20)
	// Strangers is for callers who have shown no credentials. It is apart from Callers, so they cannot use that up.
	Strangers = New(16 << 20)
	// Headers is for large headers, which are read before anyone knows who sent them.
	Headers = New(16 << 20)
)

// ErrSpent refuses work that would pass a budget. The same work may fit a moment later.
var ErrSpent = payment.Errorf(payment.Unavailable, "the gateway has no memory to spare just now; repeat the request")

// Budget is a number of bytes. It is safe for concurrent use.
type Budget struct {
	size  int64
	free  *semaphore.Weighted
	used  atomic.Int64
	whole *Budget // nil unless this is a Part
}

// New makes a budget of size bytes.
func New(size int64) *Budget {
	return &Budget{size: size, free: semaphore.NewWeighted(size)}
}

// Part makes a budget of at most size bytes, each of which is also taken from b.
func (b *Budget) Part(size int64) *Budget {
	part := New(min(size, b.size))
	part.whole = b
	return part
}

// Size is the most that can be held at once. Work that needs more can never fit, and should be refused as too large.
func (b *Budget) Size() int64 { return b.size }

// Used is what is held now.
func (b *Budget) Used() int64 { return b.used.Load() }

func (b *Budget) take(bytes int64) bool {
	if !b.free.TryAcquire(bytes) {
		return false
	}
	if b.whole != nil && !b.whole.take(bytes) {
		b.free.Release(bytes)
		return false
	}
	b.used.Add(bytes)
	return true
}

func (b *Budget) giveBack(bytes int64) {
	b.used.Add(-bytes)
	b.free.Release(bytes)
	if b.whole != nil {
		b.whole.giveBack(bytes)
	}
}

// Account starts an empty account for one piece of work. Its owner must call Release.
func (b *Budget) Account() Account { return Account{budget: b} }

// Account is what one piece of work has taken from a budget. It is for one goroutine.
type Account struct {
	budget *Budget
	held   int64
}

// Take adds bytes to the account, or takes nothing and gives ErrSpent. It never waits.
func (a *Account) Take(bytes int64) error {
	if bytes <= 0 {
		return nil
	}
	if !a.budget.take(bytes) {
		return ErrSpent
	}
	a.held += bytes
	return nil
}

// Held is what the account has taken and not given back.
func (a *Account) Held() int64 { return a.held }

// GiveBack returns bytes to the budget, but no more than the account holds.
func (a *Account) GiveBack(bytes int64) {
	if bytes = min(bytes, a.held); bytes > 0 {
		a.held -= bytes
		a.budget.giveBack(bytes)
	}
}

// Release returns all that the account holds. It may be called more than once.
func (a *Account) Release() { a.GiveBack(a.held) }

// Package direct is a provider adapter over the sandbox's books, for tests and the simulator. It
// has no HTTP, goroutine, sleep or randomness: its user chooses each fault, lands each late
// request and delivers each webhook.
package direct

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox/books"
)

// forever is the key memory declared for books that never forget.
const forever = 100 * 365 * 24 * time.Hour

// Options configure an adapter. The zero value works.
type Options struct {
	// Account is Traits.Account; the default is "direct".
	Account string
	// Faults chooses the fault of each call that is not scripted. It runs with no lock held, so it
	// may block or act on the books.
	Faults func(Call) Fault
	// DuplicateIsError answers a replay with provider.Duplicate, where the default is the first record.
	DuplicateIsError bool
	// PageSize is how many rows a list reads at once; the default is 100.
	PageSize int
}

// Adapter is a provider.Adapter, Lister, BalanceReader, KeySpeller and PixFinder. It is safe for
// concurrent use.
type Adapter struct {
	books   *books.Books
	options Options

	mu        sync.Mutex
	scripts   [methods][]Fault
	calls     [methods]int
	late      []provider.Order
	announced int // the last notice's ID
}

var (
	_ provider.Adapter       = (*Adapter)(nil)
	_ provider.Lister        = (*Adapter)(nil)
	_ provider.BalanceReader = (*Adapter)(nil)
	_ provider.KeySpeller    = (*Adapter)(nil)
	_ provider.PixFinder     = (*Adapter)(nil)
)

// New makes an adapter over the books. Several may share them.
func New(b *books.Books, options Options) *Adapter {
	options.Account = cmp.Or(options.Account, "direct")
	options.PageSize = cmp.Or(options.PageSize, 100)
	return &Adapter{books: b, options: options}
}

// Books are the books that the adapter was made with. An order's key in them is its Spelling,
// or else Key.String().
func (a *Adapter) Books() *books.Books { return a.books }

// Traits follow the books' traits. Every Pix key is taken to belong to its order's TaxID.
func (a *Adapter) Traits() provider.Traits {
	traits := a.books.Traits()
	return provider.Traits{
		Account:        a.options.Account,
		KeyMemory:      cmp.Or(traits.KeyMemory, forever),
		FailureUsesKey: !traits.FailureFreesKey,
		Refunds:        true,
		ChecksPayee:    true,
		ChecksPayer:    true,
		RestrictsPayer: true,
	}
}

// Send places the order, or approves its draft.
func (a *Adapter) Send(_ context.Context, order provider.Order) provider.Observation {
	fault := a.fault(Call{Method: Send, Order: order})
	var seen provider.Observation
	switch fault {
	case NotSent, LostRequest, ErrorBefore, RateLimited:
	case LateRequest:
		a.mu.Lock()
		a.late = append(a.late, order)
		a.mu.Unlock()
	default:
		seen = a.place(order, fault)
	}
	if spoiled, ok := fault.spoil(); ok {
		seen = spoiled
	}
	seen.Key = order.Key
	return seen
}

var courses = map[Fault]books.Course{
	Pending: books.Hold, Failed: books.Fail, Refused: books.Refuse, NoBalance: books.LackFunds, LeftDraft: books.KeepDraft,
}

func (a *Adapter) place(order provider.Order, fault Fault) provider.Observation {
	written := toBooks(order)
	record, err := a.books.Place(written, courses[fault])
	if errors.Is(err, books.ErrDuplicate) && record.State == books.Draft {
		record, err = a.books.Approve(written.Kind, written.Key, courses[fault])
	}
	switch {
	case errors.Is(err, books.ErrDuplicate) && a.options.DuplicateIsError:
		return provider.Observation{Outcome: provider.Duplicate}
	case err == nil, errors.Is(err, books.ErrDuplicate):
		return a.answer(order, record)
	case errors.Is(err, books.ErrNoBalance):
		return provider.Observation{Outcome: provider.NoBalance, Code: "no_balance", Detail: err.Error()}
	case errors.Is(err, books.ErrInvalid):
		return provider.Observation{Outcome: provider.Refused, Code: "refused", Detail: err.Error()}
	default:
		return provider.Observation{Outcome: provider.Unclear, Detail: err.Error()}
	}
}

// Lookup reads the order's key. A payout comes with its returns.
func (a *Adapter) Lookup(_ context.Context, order provider.Order) provider.Observation {
	fault := a.fault(Call{Method: Lookup, Order: order})
	seen, spoiled := fault.spoil()
	if !spoiled {
		seen.Outcome = provider.NoSuchKey
		if record, ok := a.books.Lookup(Kind(order.Kind), booksKey(order)); ok && fault != LaggingLookup {
			seen = a.answer(order, record)
			seen.Movements = append(seen.Movements, a.returnsOfPayout(record)...)
		}
	}
	seen.Key = order.Key
	return seen
}

// Spellings offers the id itself, since the books take any text as a key.
func (a *Adapter) Spellings(kind payment.Kind, id string, key uuid.UUID) []string {
	if id == key.String() || (kind != payment.Withdrawal && kind != payment.Refund) {
		return nil
	}
	return []string{id}
}

// FindPix gives a Pix received, then its refunds, then the returns that no refund asked for. Its faults
// and its count are those of a Lookup with no Order.
func (a *Adapter) FindPix(_ context.Context, id pix.EndToEndID) []provider.Observation {
	fault := a.fault(Call{Method: Lookup})
	if seen, spoiled := fault.spoil(); spoiled {
		return []provider.Observation{seen}
	}
	received, ok := a.books.Movement(id)
	if !ok || received.Type != books.PixReceived || fault == LaggingLookup {
		return []provider.Observation{{Outcome: provider.NoSuchKey}}
	}
	charge, _ := a.books.Record(received.RecordID)
	list := []provider.Observation{found(charge, received)}
	for _, refund := range a.books.Refunds(id) {
		list = append(list, a.observe(refund))
	}
	for _, movement := range a.books.Returns(id) {
		if movement.RecordID == 0 {
			list = append(list, found(books.Record{}, movement))
		}
	}
	return list
}

// Balance is what the account has available: pending payouts and refunds are taken off.
func (a *Adapter) Balance(context.Context) (pix.Amount, error) {
	if err := a.fault(Call{Method: Balance}).err(); err != nil {
		return 0, err
	}
	return a.books.Available(), nil
}

// Webhooks gives what the provider has to announce since the last call, one observation for each
// webhook. The caller delivers them, and may drop, repeat or reorder them.
func (a *Adapter) Webhooks() []provider.Observation {
	a.mu.Lock()
	defer a.mu.Unlock()
	var list []provider.Observation
	for _, notice := range a.books.Notices(a.announced) {
		a.announced, list = notice.ID, append(list, announce(notice))
	}
	return list
}

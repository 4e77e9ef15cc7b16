// Package books keeps the sandbox provider's own record of orders and money. Tests judge a
// gateway by it, so it shares no logic with one.
//
// Books start no goroutine and draw no randomness: the same calls at the same times give the same
// books. They are safe for concurrent use. No call walks the history.
package books

import (
	"cmp"
	"sync"
	"time"

	"github.com/pixonce/pixonce/pix"
)

// AmpleBalance is the default opening balance: one trillion reais.
const AmpleBalance pix.Amount = 1e14

// Traits are the ways in which providers differ about keys. The zero value is the kindest.
type Traits struct {
	// ValidatesFirst makes a replay face the checks on content and funds before its key is
	// recognised, so that an order that was paid can be refused the second time.
	ValidatesFirst bool
	// KeyMemory is how long after its creation the key of a paid or failed payout or refund is
	// known, to writes and lookups alike. Zero is for ever.
	KeyMemory time.Duration
	// FailureFreesKey lets the key of a failed payout or refund be used again.
	FailureFreesKey bool
}

// Options configure books. The zero value works.
type Options struct {
	// Now is the clock; the default is time.Now. The books' time never goes back.
	Now    func() time.Time
	Traits Traits
	// Opening is the balance before any movement; zero is AmpleBalance.
	Opening pix.Amount
	// FirstSerial offsets the serial numbers in endToEndIds. Books that serve the same gateway need
	// offsets that are far apart.
	FirstSerial uint64
}

// Books are one account at one provider.
type Books struct {
	options Options

	mu        sync.Mutex
	journal   *journal
	now       time.Time
	changes   uint64
	records   []Record
	movements []Movement
	notices   []notice
	balance   pix.Amount
	reserved  pix.Amount // by pending payouts and refunds

	// The indexes hold IDs, oldest first.
	byKey     map[orderKey][]int
	byKind    map[Kind][]int
	byType    map[MovementType][]int
	byPixID   map[pix.EndToEndID]int
	payments  map[int][]int // the movements that paid a charge
	returns   map[pix.EndToEndID][]int
	refunds   map[pix.EndToEndID][]int
	pending   []int // payouts and refunds; may hold some that have since closed
	deadlines deadlines
}

type orderKey struct {
	kind Kind
	key  string
}

type notice struct {
	record, movement int
	state            State
	delivered        bool
}

// New makes empty books that live in memory.
func New(options Options) *Books {
	if options.Now == nil {
		options.Now = time.Now
	}
	return &Books{
		options:  options,
		balance:  cmp.Or(options.Opening, AmpleBalance),
		byKey:    map[orderKey][]int{},
		byKind:   map[Kind][]int{},
		byType:   map[MovementType][]int{},
		byPixID:  map[pix.EndToEndID]int{},
		payments: map[int][]int{},
		returns:  map[pix.EndToEndID][]int{},
		refunds:  map[pix.EndToEndID][]int{},
	}
}

// Traits returns the traits that the books were made with.
func (b *Books) Traits() Traits { return b.options.Traits }

// enter locks the books and brings them up to the clock. The caller unlocks.
func (b *Books) enter() {
	b.mu.Lock()
	if now := b.options.Now().UTC(); now.After(b.now) {
		b.now = now
	}
	b.expireDue()
}

// change is one atomic step of the books, and one line of the journal.
type change struct {
	Record    Record   `json:"record,omitzero"`
	Movement  Movement `json:"movement,omitzero"`
	Delivered int      `json:"delivered,omitempty"`
}

// commit journals a change before it applies it, so nothing is answered that a restart would forget.
func (b *Books) commit(c change) error {
	if b.journal != nil {
		if err := b.journal.append(c); err != nil {
			return err
		}
	}
	b.apply(c)
	return nil
}

func (b *Books) apply(c change) {
	if c.Delivered != 0 {
		b.notices[c.Delivered-1].delivered = true
		return
	}
	b.changes++
	if c.Record.ID != 0 {
		b.applyRecord(c.Record)
	}
	if c.Movement.ID != 0 {
		b.applyMovement(c.Movement)
	}
	if !c.Record.ClosedAt.IsZero() || c.Movement.EndToEndID != "" {
		b.notices = append(b.notices, notice{record: c.Record.ID, movement: c.Movement.ID, state: c.Record.State})
	}
}

func (b *Books) applyRecord(r Record) {
	if r.ID > len(b.records) {
		b.records = append(b.records, Record{})
		b.byKind[r.Kind] = append(b.byKind[r.Kind], r.ID)
		if r.Key != "" {
			key := orderKey{r.Kind, r.Key}
			b.byKey[key] = append(b.byKey[key], r.ID)
		}
		if r.Kind == Refund {
			b.refunds[r.Original] = append(b.refunds[r.Original], r.ID)
		}
		if r.Kind == Charge {
			b.deadlines.add(r)
		}
	}
	if r.reserves() != 0 {
		b.pending = append(b.pending, r.ID)
	}
	b.reserved += r.reserves() - b.records[r.ID-1].reserves()
	b.records[r.ID-1] = r
}

// reserves is the money that a record keeps from being spent.
func (r Record) reserves() pix.Amount {
	if r.State == Pending && r.Kind != Charge {
		return r.Amount
	}
	return 0
}

func (b *Books) applyMovement(m Movement) {
	b.movements = append(b.movements, m)
	b.balance += m.Signed()
	b.byType[m.Type] = append(b.byType[m.Type], m.ID)
	if m.EndToEndID != "" {
		b.byType[AnyPix] = append(b.byType[AnyPix], m.ID)
		b.byPixID[m.EndToEndID] = m.ID
	}
	if m.Original != "" {
		b.returns[m.Original] = append(b.returns[m.Original], m.ID)
	}
	if m.Type == PixReceived && m.RecordID != 0 {
		b.payments[m.RecordID] = append(b.payments[m.RecordID], m.ID)
	}
}

// The made-up institutions at the two ends of every Pix.
const (
	ownISPB   = "99999001"
	otherISPB = "99999002"
)

// newPixID is the id for the change being prepared, which can need at most one.
func (b *Books) newPixID(t MovementType) pix.EndToEndID {
	serial, ispb := b.options.FirstSerial+b.changes+1, ownISPB
	if t.direction() == In {
		ispb = otherISPB
	}
	if t == ReturnSent || t == ReturnReceived {
		return pix.NewEndToEndID('D', ispb, b.now, serial)
	}
	return pix.NewEndToEndID('E', ispb, b.now, serial)
}

func (t MovementType) direction() Direction {
	if t == PixReceived || t == ReturnReceived || t == TopUp {
		return In
	}
	return Out
}

func (b *Books) newMovement(t MovementType, amount pix.Amount) Movement {
	return Movement{ID: len(b.movements) + 1, Type: t, Direction: t.direction(), Amount: amount, At: b.now}
}

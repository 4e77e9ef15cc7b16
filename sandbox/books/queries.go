package books

import (
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/pixonce/pixonce/pix"
)

// Lookup is what the provider answers about a key. A forgotten key is not found.
func (b *Books) Lookup(kind Kind, key string) (Record, bool) {
	b.enter()
	defer b.mu.Unlock()
	return b.remembered(kind, key)
}

// History is every record ever made under a key, forgotten or not. Two that are Paid are a
// duplicate payment.
func (b *Books) History(kind Kind, key string) []Record {
	b.enter()
	defer b.mu.Unlock()
	return pick(b.records, b.byKey[orderKey{kind, key}])
}

// Record finds a record by the provider's own number.
func (b *Books) Record(id int) (Record, bool) {
	b.enter()
	defer b.mu.Unlock()
	return at(b.records, id)
}

// Movement finds a settled Pix or return by its own id.
func (b *Books) Movement(id pix.EndToEndID) (Movement, bool) {
	b.enter()
	defer b.mu.Unlock()
	return at(b.movements, b.byPixID[id])
}

// Payments lists each Pix that paid the charge with this record ID.
func (b *Books) Payments(chargeID int) []Movement {
	b.enter()
	defer b.mu.Unlock()
	return pick(b.movements, b.payments[chargeID])
}

// Returns lists the settled returns of a Pix, asked for or not.
func (b *Books) Returns(original pix.EndToEndID) []Movement {
	b.enter()
	defer b.mu.Unlock()
	return pick(b.movements, b.returns[original])
}

// Refunds lists the refunds ordered for a Pix received, in any state.
func (b *Books) Refunds(original pix.EndToEndID) []Record {
	b.enter()
	defer b.mu.Unlock()
	return pick(b.records, b.refunds[original])
}

// Pending lists the payouts and refunds that wait for Settle or Fail.
func (b *Books) Pending() []Record {
	b.enter()
	defer b.mu.Unlock()
	b.pending = slices.DeleteFunc(b.pending, func(id int) bool { return b.records[id-1].State != Pending })
	return pick(b.records, b.pending)
}

// Balance is the opening balance plus every movement.
func (b *Books) Balance() pix.Amount {
	b.enter()
	defer b.mu.Unlock()
	return b.balance
}

// Available is the balance less what pending payouts and refunds reserve.
func (b *Books) Available() pix.Amount {
	b.enter()
	defer b.mu.Unlock()
	return b.balance - b.reserved
}

// Movements lists the movements after the one with the given ID; zero gives them all.
func (b *Books) Movements(after int) []Movement {
	b.enter()
	defer b.mu.Unlock()
	return slices.Clone(b.movements[clamp(after, len(b.movements)):])
}

// Notices lists the notices after the one with the given ID, except those marked as delivered.
func (b *Books) Notices(after int) []Notice {
	b.enter()
	defer b.mu.Unlock()
	var list []Notice
	for i := clamp(after, len(b.notices)); i < len(b.notices); i++ {
		stored := b.notices[i]
		if stored.delivered {
			continue
		}
		n := Notice{ID: i + 1}
		n.Record, _ = at(b.records, stored.record)
		n.Movement, _ = at(b.movements, stored.movement)
		if stored.state == Expired { // It may have been paid since.
			n.Record.State, n.Record.EndToEndID, n.Record.ClosedAt = Expired, "", n.Record.ExpiresAt
		}
		list = append(list, n)
	}
	return list
}

// MarkDelivered notes that a notice needs no further webhook, even after a restart.
func (b *Books) MarkDelivered(noticeID int) error {
	b.enter()
	defer b.mu.Unlock()
	if _, ok := at(b.notices, noticeID); !ok {
		return fmt.Errorf("notice %d: %w", noticeID, ErrNotFound)
	}
	return b.commit(change{Delivered: noticeID})
}

// Query selects one page of a time window, oldest first. Both ends belong to the window. A zero To
// or Limit sets no bound.
type Query struct {
	From, To      time.Time
	Offset, Limit int
}

// AnyPix selects, in ListMovements, every type but fees and top-ups.
const AnyPix MovementType = ""

// ListRecords gives a page of the records created in a window, and how many the window holds.
func (b *Books) ListRecords(kind Kind, query Query) (page []Record, total int) {
	b.enter()
	defer b.mu.Unlock()
	ids, total := query.page(b.byKind[kind], func(id int) time.Time { return b.records[id-1].CreatedAt })
	return pick(b.records, ids), total
}

// ListMovements gives a page of the movements made in a window, and how many the window holds.
func (b *Books) ListMovements(t MovementType, query Query) (page []Movement, total int) {
	b.enter()
	defer b.mu.Unlock()
	ids, total := query.page(b.byType[t], func(id int) time.Time { return b.movements[id-1].At })
	return pick(b.movements, ids), total
}

func (q Query) page(ids []int, timeOf func(id int) time.Time) (page []int, total int) {
	ids = ids[sort.Search(len(ids), func(i int) bool { return !timeOf(ids[i]).Before(q.From) }):]
	if !q.To.IsZero() {
		ids = ids[:sort.Search(len(ids), func(i int) bool { return timeOf(ids[i]).After(q.To) })]
	}
	page = ids[clamp(q.Offset, len(ids)):]
	if q.Limit > 0 {
		page = page[:min(q.Limit, len(page))]
	}
	return page, len(ids)
}

func clamp(n, limit int) int { return min(max(n, 0), limit) }

func at[T any](all []T, id int) (item T, ok bool) {
	if id < 1 || id > len(all) {
		return item, false
	}
	return all[id-1], true
}

func pick[T any](all []T, ids []int) []T {
	list := make([]T, len(ids))
	for i, id := range ids {
		list[i] = all[id-1]
	}
	return list
}

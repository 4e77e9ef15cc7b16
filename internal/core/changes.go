package core

import (
	"iter"
	"slices"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// Head is what every batch reads as it takes the write lock.
type Head struct {
	// Now is the database's clock, so that the nodes' clocks do not matter.
	Now Time
	// Timeline is PostgreSQL's timeline, which changes at a failover. It is zero on SQLite.
	Timeline int64
	// Place identifies the file, or the server and tables, that hold the database.
	Place string
	// Seen is the latest commit that this node, or the mark beside the file, knows of.
	Seen      Mark
	Gateway   Gateway
	Providers []Provider
}

// Needs names rows to load.
type Needs struct {
	// Operations are named by provider key.
	Operations []uuid.UUID
	Accounts   []string
	// Movements asks for those with one of these ids, in either direction, and for their returns.
	Movements []pix.EndToEndID
	// Strays asks for movements that came under one of these keys and have no operation.
	Strays   []uuid.UUID
	Cases    []uuid.UUID
	Due      []Due
	Misdated []Misdated
	// Suspects, if set, asks for the Unplaced movements since that time, the older returns that the recovery
	// has parked, and the accounts with a SunkEpoch.
	Suspects Time
}

// Due asks for the operations longest due at a provider account: up to Limit from each lane.
type Due struct {
	Account string
	Limit   int
	// Since lets the search of each lane start from a time before which, as is known, nothing is due.
	Since [Lanes]Time
}

// Misdated asks for up to Limit of a provider account's operations that fall due after a time.
type Misdated struct {
	ProviderSeq int64
	After       Time
	Limit       int
}

// Empty reports whether nothing is needed.
func (n Needs) Empty() bool {
	return len(n.Operations)+len(n.Accounts)+len(n.Movements)+len(n.Strays)+len(n.Cases)+len(n.Due)+len(n.Misdated) == 0 && n.Suspects == 0
}

// Rows answers Needs. Order does not matter, nor does a row given twice. A batch never changes them.
type Rows struct {
	Operations []*Operation
	Accounts   []*Account
	Movements  []*Movement
	Cases      []*Case
}

// Written lists one table's new and changed rows.
type Written[R any] struct {
	Inserted, Updated []*R
}

// Len counts the rows.
func (w Written[R]) Len() int { return len(w.Inserted) + len(w.Updated) }

// All gives the rows.
func (w Written[R]) All() iter.Seq[*R] {
	return func(yield func(*R) bool) {
		for _, rows := range [...][]*R{w.Updated, w.Inserted} {
			for _, row := range rows {
				if !yield(row) {
					return
				}
			}
		}
	}
}

// Changes is all that a batch writes. It commits whole or not at all.
type Changes struct {
	Gateway    Gateway
	Providers  Written[Provider]
	Operations Written[Operation]
	// Amended are the updated operations whose terms have changed: an id that was cancelled before it was
	// created has gained its content, or an operation was found at another account.
	Amended   []*Operation
	Accounts  Written[Account]
	Movements Written[Movement]
	Cases     Written[Case]
	Steps     []Step
	Events    []Event
	// Days is what to add to each day's totals.
	Days []Day
	// Noticed is the sign of a rewind that this batch acted on, if any.
	Noticed payment.RecoveryCause
}

// Changes gives what a decided batch must write, and whether there is anything.
func (b *Batch) Changes() (Changes, bool) {
	c := Changes{
		Providers: b.providers.written(), Operations: b.operations.written(), Accounts: b.accounts.written(),
		Movements: b.movements.written(), Cases: b.cases.written(),
		Steps: b.steps, Events: b.events, Noticed: b.noticed,
	}
	for _, s := range b.operations.present {
		if s.stored != nil && (s.stored.Kind != s.row.Kind || s.stored.ProviderSeq != s.row.ProviderSeq) {
			c.Amended = append(c.Amended, s.row)
		}
	}
	for _, m := range c.Movements.Inserted {
		c.Days = tally(c.Days, m)
	}
	rows := c.Providers.Len() + c.Operations.Len() + c.Accounts.Len() + c.Movements.Len() + c.Cases.Len()
	changed := rows > 0 || b.touched || b.gateway != b.head.Gateway
	c.Gateway = b.gateway
	if changed {
		c.Gateway.Commits++ // this tells other nodes that the rows which they remember may be stale
		c.Gateway.CommittedAt = b.now
	}
	if changed && b.rules.Serves {
		c.Gateway.ServedAt, c.Gateway.Excused = b.now, 0
	}
	return c, changed
}

func tally(days []Day, m *Movement) []Day {
	number := m.MovedAt.Day()
	i := slices.IndexFunc(days, func(d Day) bool { return d.Number == number && d.ProviderSeq == m.ProviderSeq })
	if i < 0 {
		i, days = len(days), append(days, Day{Number: number, ProviderSeq: m.ProviderSeq})
	}
	if m.Direction == payment.In {
		days[i].In += m.Amount
		days[i].InCount++
	} else {
		days[i].Out += m.Amount
		days[i].OutCount++
	}
	return days
}

package reconcile

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/pix"
)

// draftNumbers is where the numbers of a draft's new movements start, far above any that a server
// gives out meanwhile.
const draftNumbers = 1 << 50

// draft holds the rows that a dry run would have written so far. As an engine.Writer it lays them over
// the database's, so that each rehearsal sees those before it: a Pix that two pages show is booked once,
// and a return finds the Pix that an earlier page brought.
type draft struct {
	database *store.Store

	providers  map[int64]*core.Provider
	accounts   map[string]*core.Account
	operations map[int64]*core.Operation
	movements  map[int64]*core.Movement
	cases      map[uuid.UUID]*core.Case

	// byPix and byKey answer core.Needs' Movements and Strays, with the movements' numbers.
	byPix map[pix.EndToEndID][]int64
	byKey map[uuid.UUID][]int64
	// newMovements and newCases name the rows that the database lacked, oldest first.
	newMovements []int64
	newCases     []uuid.UUID

	// stored has each provider's row as the database last gave it before the draft had its own.
	stored map[int64]core.Provider
	// overtaken is set once a server has changed the totals of a provider whose row the draft hides.
	overtaken bool
}

func newDraft(database *store.Store) *draft {
	return &draft{
		database: database, providers: map[int64]*core.Provider{}, accounts: map[string]*core.Account{},
		operations: map[int64]*core.Operation{}, movements: map[int64]*core.Movement{}, cases: map[uuid.UUID]*core.Case{},
		byPix: map[pix.EndToEndID][]int64{}, byKey: map[uuid.UUID][]int64{}, stored: map[int64]core.Provider{},
	}
}

// add keeps what a rehearsal changed.
func (d *draft) add(changes *core.Changes) {
	for row := range changes.Providers.All() {
		d.providers[row.Seq] = row
	}
	for account := range changes.Accounts.All() {
		d.accounts[account.ID] = account
	}
	for op := range changes.Operations.All() {
		d.operations[op.Seq] = op
	}
	for m := range changes.Movements.All() {
		d.movements[m.Seq] = m
		d.byPix[m.EndToEndID] = append(d.byPix[m.EndToEndID], m.Seq)
		if m.Original != "" {
			d.byPix[m.Original] = append(d.byPix[m.Original], m.Seq)
		}
		if m.Key != uuid.Nil {
			d.byKey[m.Key] = append(d.byKey[m.Key], m.Seq)
		}
	}
	for c := range changes.Cases.All() {
		d.cases[c.ID] = c
	}
	for _, m := range changes.Movements.Inserted {
		d.newMovements = append(d.newMovements, m.Seq)
	}
	for _, c := range changes.Cases.Inserted {
		d.newCases = append(d.newCases, c.ID)
	}
}

// Begin starts a batch that must be rolled back.
func (d *draft) Begin(ctx context.Context, needs core.Needs) (store.Tx, core.Head, core.Rows, error) {
	tx, head, rows, err := d.database.Begin(ctx, needs)
	if err != nil {
		return nil, head, rows, err
	}
	head.Providers = d.overProviders(head.Providers)
	head.Gateway.LastMovement = draftNumbers + int64(len(d.newMovements))
	return draftTx{tx, d}, head, d.over(rows, needs), nil
}

type draftTx struct {
	store.Tx
	draft *draft
}

func (tx draftTx) Load(ctx context.Context, needs core.Needs) (core.Rows, error) {
	rows, err := tx.Tx.Load(ctx, needs)
	return tx.draft.over(rows, needs), err
}

// over gives the rows that would have answered needs, from those that the database gave.
func (d *draft) over(rows core.Rows, needs core.Needs) core.Rows {
	for i, op := range rows.Operations {
		if changed := d.operations[op.Seq]; changed != nil {
			rows.Operations[i] = changed
		}
	}

	rows.Accounts = slices.DeleteFunc(rows.Accounts, func(a *core.Account) bool { return d.accounts[a.ID] != nil })
	rows.Accounts = appendFound(rows.Accounts, d.accounts, needs.Accounts)

	rows.Cases = slices.DeleteFunc(rows.Cases, func(c *core.Case) bool { return d.cases[c.ID] != nil })
	rows.Cases = appendFound(rows.Cases, d.cases, needs.Cases)

	rows.Movements = slices.DeleteFunc(rows.Movements, func(m *core.Movement) bool {
		return slices.ContainsFunc(d.byPix[m.EndToEndID], func(seq int64) bool { return d.movements[seq].MovementID == m.MovementID })
	})
	for _, id := range needs.Movements {
		rows.Movements = appendFound(rows.Movements, d.movements, d.byPix[id])
	}
	for _, key := range needs.Strays {
		rows.Movements = appendFound(rows.Movements, d.movements, d.byKey[key])
	}
	return rows
}

func appendFound[K comparable, R any](rows []*R, table map[K]*R, keys []K) []*R {
	for _, key := range keys {
		if row := table[key]; row != nil {
			rows = append(rows, row)
		}
	}
	return rows
}

// overProviders gives every provider's row, from those that the database gave.
func (d *draft) overProviders(stored []core.Provider) (rows []core.Provider) {
	for _, row := range stored {
		if d.providers[row.Seq] == nil {
			d.stored[row.Seq] = row
			rows = append(rows, row)
		} else if totalsOf(row) != totalsOf(d.stored[row.Seq]) {
			d.overtaken = true
		}
	}
	for _, row := range d.providers {
		rows = append(rows, *row)
	}
	return rows
}

func totalsOf(p core.Provider) [4]pix.Amount { return [4]pix.Amount{p.In, p.Out, p.OpenIn, p.OpenOut} }

package store

import (
	"context"
	"slices"

	"github.com/pixonce/pixonce/internal/core"
)

// statement writes rows of one shape.
type statement struct {
	table string
	shape fields
	// update is set if the first field names a row and the rest replace its columns.
	update bool
	// conflict follows an insert.
	conflict string
}

// maxPrepared bounds the statements that a connection keeps prepared.
const maxPrepared = 400

// variant is a statement in which some columns are spelt out as blank. Most are in every row of a
// batch, and a database's cost is by the argument.
type variant struct {
	*statement
	// given has a bit for each column that takes an argument.
	given uint64
}

// terms gives the SQL for each column's value, from that for each argument.
func (v variant) terms(argument func(n int, column string) string) []string {
	terms, n := make([]string, len(v.shape)), 0
	for i, f := range v.shape {
		if terms[i] = f.blank(); v.given>>i&1 == 1 {
			n++
			terms[i] = argument(n, f.column)
		}
	}
	return terms
}

// gather gives a write's variant, and its arguments row after row, which reuse a buffer.
func (w write) gather(buffer fields) (variant, fields) {
	v, width, all := variant{w.statement, 1}, len(w.shape), buffer[:0]
	for n := range w.count {
		all = w.row(all, n)
		for i, f := range all[n*width:] {
			if v.given>>i&1 == 0 && !f.isBlank() {
				v.given |= 1 << i
			}
		}
	}
	given := all[:0]
	for row := range slices.Chunk(all, width) {
		for i, f := range row {
			if v.given>>i&1 == 1 {
				given = append(given, f)
			}
		}
	}
	return v, given
}

// write is a statement and its rows.
type write struct {
	*statement
	count int
	row   func(f fields, i int) fields
}

type writer[R any] struct {
	statement
	columns *table[R]
}

func inserter[R any](t *table[R], conflict string) *writer[R] {
	return &writer[R]{statement{table: t.name, shape: t.shape, conflict: conflict}, t}
}

func updater[R any](of *table[R], changing ...columns[R]) *writer[R] {
	t := newTable(of.name, slices.Concat(of.parts[:1], changing)...)
	return &writer[R]{statement{table: t.name, shape: t.shape, update: true}, t}
}

func (w *writer[R]) pointers(rows []*R) write {
	return write{&w.statement, len(rows), func(f fields, i int) fields { return w.columns.fields(f, rows[i]) }}
}

func (w *writer[R]) values(rows []R) write {
	return write{&w.statement, len(rows), func(f fields, i int) fields { return w.columns.fields(f, &rows[i]) }}
}

var (
	updateGateway                  = updater(gateways, gatewayState, gatewayHistory)
	insertProvider, updateProvider = inserter(providers, ""), updater(providers, providerState)
	insertOperation, amendTerms    = inserter(termsTable, ""), updater(termsTable, operationTerms)
	insertProgress, updateProgress = inserter(progressTable, ""), updater(progressTable, progressState)
	amendBinding                   = updater(progressTable, progressProvider)
	insertMovement, updateMovement = inserter(movements, ""), updater(movements, movementPlace)
	insertAccount, updateAccount   = inserter(accounts, ""), updater(accounts, accountState)
	insertCase, updateCase         = inserter(cases, ""), updater(cases, caseState)
	insertStep                     = inserter(steps, "")
	insertEvent                    = inserter(events, "")
	addToDay                       = inserter(days, `ON CONFLICT (number, provider_seq) DO UPDATE SET
		total_in = days.total_in + excluded.total_in, total_out = days.total_out + excluded.total_out,
		count_in = days.count_in + excluded.count_in, count_out = days.count_out + excluded.count_out`)
)

func (b batch) Commit(ctx context.Context, c *core.Changes) error {
	return b.session.commit(ctx, c.Gateway.Mark(), slices.DeleteFunc([]write{
		updateGateway.pointers([]*core.Gateway{&c.Gateway}),
		updateProvider.pointers(c.Providers.Updated), insertProvider.pointers(c.Providers.Inserted),
		amendTerms.pointers(c.Amended), amendBinding.pointers(c.Amended), insertOperation.pointers(c.Operations.Inserted),
		updateProgress.pointers(c.Operations.Updated), insertProgress.pointers(c.Operations.Inserted),
		updateMovement.pointers(c.Movements.Updated), insertMovement.pointers(c.Movements.Inserted),
		updateAccount.pointers(c.Accounts.Updated), insertAccount.pointers(c.Accounts.Inserted),
		updateCase.pointers(c.Cases.Updated), insertCase.pointers(c.Cases.Inserted),
		insertStep.values(c.Steps), insertEvent.values(c.Events), addToDay.values(c.Days),
	}, func(w write) bool { return w.count == 0 }))
}

package sim

import (
	"slices"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
)

// write applies a commit as the store's SQL does. The schema would reject a batch that breaks a
// constraint; here that ends the run, since the core should never try.
func (d *database) write(c *core.Changes) {
	d.gateway = c.Gateway
	for _, p := range c.Providers.Updated {
		*row(d.providers, p.Seq) = *p
	}
	for _, p := range c.Providers.Inserted {
		constrain(!slices.ContainsFunc(d.providers, func(q core.Provider) bool { return q.Account == p.Account }), "providers.account", p)
		insert(&d.providers, p.Seq, p)
	}
	d.writeOperations(c)
	d.writeMovements(c.Movements)
	d.writeAccounts(c.Accounts)
	d.writeCases(c.Cases)
	for i := range c.Steps {
		step := &c.Steps[i]
		last := row(d.steps, step.OperationSeq)
		constrain(last != nil && step.Number == *last+1, "the steps' primary key", step)
		*last = step.Number
	}
	for i := range c.Events {
		insert(&d.events, c.Events[i].Seq, &c.Events[i])
		constrain(c.Events[i].Entry.Amount >= 0, "events.booked >= 0", &c.Events[i])
	}
}

func constrain[R any](holds bool, constraint string, r *R) {
	if !holds {
		fail("schema: a commit breaks %s: %+v", constraint, *r)
	}
}

func insert[R any](table *[]R, seq int64, r *R) {
	constrain(seq == int64(len(*table))+1, "a dense primary key", r)
	*table = append(*table, *r)
}

// kept fails if the core changed a column that no UPDATE writes.
func kept[R comparable](stored, decided *R) {
	if *stored != *decided {
		fail("schema: the core changed a column that is never updated: stored %+v, decided %+v", *stored, *decided)
	}
}

func (d *database) writeOperations(c *core.Changes) {
	for _, op := range c.Amended {
		row(d.operations, op.Seq).Terms = op.Terms
	}
	for _, op := range c.Operations.Updated {
		stored := row(d.operations, op.Seq)
		wasDue := stored.DueAt > 0
		stored.Progress = op.Progress
		kept(stored, op)
		d.indexDue(op, wasDue)
	}
	for _, op := range c.Operations.Inserted {
		constrain(d.byKey[op.Key] == 0, "operations_by_key", op)
		constrain(!d.byID[op.ExternalID], "operations_by_id", op)
		insert(&d.operations, op.Seq, op)
		d.byKey[op.Key], d.byID[op.ExternalID], d.steps = op.Seq, true, append(d.steps, 0)
		d.indexDue(op, false)
	}
}

func (d *database) indexDue(op *core.Operation, wasDue bool) {
	if wasDue {
		last := len(d.due) - 1
		d.due[slices.IndexFunc(d.due, func(r dueRow) bool { return r.seq == op.Seq })] = d.due[last]
		d.due = d.due[:last]
	}
	if op.DueAt > 0 {
		d.due = append(d.due, dueRow{op.Seq, op.ProviderSeq, op.Lane, op.DueAt})
	}
}

func (d *database) writeMovements(written core.Written[core.Movement]) {
	indexKey := func(m *core.Movement) {
		constrain(m.Reserved >= 0, "movements.reserved >= 0", m)
		if m.Original != "" && !slices.Contains(d.byOriginal[m.Original], m.Seq) {
			d.byOriginal[m.Original] = append(d.byOriginal[m.Original], m.Seq)
		}
		if m.Key != uuid.Nil && m.OperationSeq == 0 && !slices.Contains(d.byMovementKey[m.Key], m.Seq) {
			d.byMovementKey[m.Key] = append(d.byMovementKey[m.Key], m.Seq)
		}
	}
	for _, m := range written.Updated {
		stored := row(d.movements, m.Seq)
		stored.Key, stored.OperationSeq, stored.Account, stored.Counterparty = m.Key, m.OperationSeq, m.Account, m.Counterparty
		stored.Reserved, stored.Parked, stored.Placement, stored.Original = m.Reserved, m.Parked, m.Placement, m.Original
		stored.ChargeID, stored.TookKeyID, stored.Unconfirmed = m.ChargeID, m.TookKeyID, m.Unconfirmed
		kept(stored, m)
		indexKey(m)
	}
	for _, m := range written.Inserted {
		constrain(d.byMovement[m.MovementID] == 0, "movements_once", m)
		constrain(m.Amount > 0, "movements.amount > 0", m)
		insert(&d.movements, m.Seq, m)
		d.byMovement[m.MovementID] = m.Seq
		indexKey(m)
	}
}

func (d *database) writeAccounts(written core.Written[core.Account]) {
	for _, a := range written.Inserted {
		_, exists := d.accounts[a.ID]
		constrain(!exists, "the accounts' primary key", a)
	}
	for a := range written.All() {
		constrain(a.Held >= 0, "accounts.held >= 0", a)
		d.accounts[a.ID] = *a
	}
}

func (d *database) writeCases(written core.Written[core.Case]) {
	for _, c := range written.Updated {
		stored := row(d.cases, c.Seq)
		stored.Amount, stored.Resolution, stored.ResolvedBy, stored.ResolvedAt = c.Amount, c.Resolution, c.ResolvedBy, c.ResolvedAt
		stored.Related, stored.TakenBack = c.Related, c.TakenBack
		kept(stored, c)
		if c.ResolvedAt != 0 {
			d.openCases = slices.DeleteFunc(d.openCases, func(seq int64) bool { return seq == c.Seq })
		}
	}
	for _, c := range written.Inserted {
		constrain(d.byCase[c.ID] == 0, "cases.id", c)
		insert(&d.cases, c.Seq, c)
		if d.byCase[c.ID] = c.Seq; c.ResolvedAt == 0 {
			d.openCases = append(d.openCases, c.Seq)
		}
	}
}

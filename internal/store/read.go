package store

import (
	"context"
	"database/sql"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// Gateway gives the database's row about itself.
func (s *Store) Gateway(ctx context.Context) (core.Gateway, error) { return gatewayOf(ctx, s.reads) }

func gatewayOf(ctx context.Context, from querier) (core.Gateway, error) {
	gateway, err := gateways.one(ctx, from, "")
	if err != nil {
		return core.Gateway{}, err
	} else if gateway == nil {
		return core.Gateway{}, errNoGateway
	}
	return *gateway, nil
}

// Providers gives every provider account that the database has known.
func (s *Store) Providers(ctx context.Context) ([]core.Provider, error) {
	return providers.where(ctx, s.reads, "ORDER BY seq")
}

// Operation gives the operation under a provider key, or nil.
func (s *Store) Operation(ctx context.Context, key uuid.UUID) (*core.Operation, error) {
	return s.operations.one(ctx, s.reads, "WHERE provider_key = $1", s.dialect.uuid(key))
}

// Timeline gives an operation's steps after the one with a given number.
func (s *Store) Timeline(ctx context.Context, operationSeq, after int64, limit int) ([]core.Step, error) {
	return steps.where(ctx, s.reads, "WHERE operation_seq = $1 AND number > $2 ORDER BY number LIMIT $3", operationSeq, after, limit)
}

// Movements gives the movements with an id, in either direction, and then their returns.
func (s *Store) Movements(ctx context.Context, id pix.EndToEndID) ([]core.Movement, error) {
	return movements.where(ctx, s.reads, "WHERE end_to_end_id = $1 UNION ALL "+movements.selection+"WHERE original <> '' AND original = $1", string(id))
}

// Account gives an account's balance, which is zero if it has never been used.
func (s *Store) Account(ctx context.Context, id string) (core.Account, error) {
	account, err := accounts.one(ctx, s.reads, "WHERE id = $1", id)
	if account == nil {
		return core.Account{ID: id}, err
	}
	return *account, err
}

// Statement gives an account's entries, newest first, starting at one of them; and the one that
// comes next, or zero.
func (s *Store) Statement(ctx context.Context, account string, from int64, limit int) (lines []payment.Entry, next int64, err error) {
	const query = `WITH RECURSIVE chain (seq, n) AS (
			SELECT CAST($2 AS BIGINT), 1
			UNION ALL
			SELECT (SELECT CASE WHEN from_account = $1 THEN from_previous WHEN to_account = $1 THEN to_previous END FROM events WHERE events.seq = chain.seq), n + 1
			FROM chain WHERE n < $3 AND seq > 0)
		SELECT booked, from_account, from_balance, from_previous, to_account, to_balance, to_previous, v.at,
			COALESCE((SELECT external_id FROM operations WHERE seq = v.operation_seq), ''),
			COALESCE((SELECT end_to_end_id FROM movements WHERE seq = v.movement_seq), '')
		FROM chain JOIN events v ON v.seq = chain.seq
		WHERE $1 IN (from_account, to_account) ORDER BY n`
	var e core.Entry
	var at core.Time
	var line payment.Entry
	r := read{
		targets: []any{&e.Amount, &e.From.Account, &e.From.Balance, &e.From.Previous, &e.To.Account, &e.To.Balance, &e.To.Previous,
			&at, &line.ExternalID, &line.EndToEndID},
		keep: func() {
			own, other := e.To, e.From
			if line.Amount = e.Amount; e.From.Account == account {
				own, other, line.Amount = e.From, e.To, -e.Amount
			}
			line.Account, line.Balance, line.Counterparty, line.CreatedAt = account, own.Balance, other.Account, at.UTC()
			lines, next = append(lines, line), own.Previous
		},
	}
	err = r.collect(s.reads.QueryContext(ctx, query, account, from, limit))
	return lines, next, err
}

// Events gives stored events in commit order, from a number on.
func (s *Store) Events(ctx context.Context, from int64, limit int) ([]core.Event, error) {
	return events.where(ctx, s.reads, "WHERE seq >= $1 ORDER BY seq LIMIT $2", from, limit)
}

// Publish joins events to the rows that they refer to.
func (s *Store) Publish(ctx context.Context, stored []core.Event) ([]payment.Event, error) {
	var refer referred
	for i := range stored {
		refer.to(stored[i].OperationSeq, stored[i].MovementSeq, stored[i].CaseSeq)
	}
	if err := refer.load(ctx, s, s.reads); err != nil {
		return nil, err
	}
	originals, err := s.originalOperations(ctx, refer.movements)
	if err != nil {
		return nil, err
	}
	public := make([]payment.Event, len(stored))
	for i := range stored {
		e := &stored[i]
		public[i] = e.Public(refer.operations[e.OperationSeq], refer.movements[e.MovementSeq], refer.cases[e.CaseSeq], originals[e.MovementSeq])
	}
	return public, nil
}

// originalOperations gives, by the number of each return among some movements, the operation behind the Pix
// that it sends back.
func (s *Store) originalOperations(ctx context.Context, among map[int64]*core.Movement) (map[int64]*core.Operation, error) {
	var ids []string
	for _, m := range among {
		if m.Original != "" {
			ids = append(ids, string(m.Original))
		}
	}
	if len(ids) == 0 {
		return nil, nil
	}
	originals, err := movements.where(ctx, s.reads, "WHERE "+s.dialect.among("end_to_end_id", 1, ""), s.dialect.list(ids))
	if err != nil {
		return nil, err
	}
	var refer referred
	operationOf := make(map[core.MovementID]int64, len(originals))
	for _, original := range originals {
		operationOf[original.MovementID] = original.OperationSeq
		refer.to(original.OperationSeq, 0, 0)
	}
	if err := refer.load(ctx, s, s.reads); err != nil {
		return nil, err
	}
	found := map[int64]*core.Operation{}
	for seq, m := range among {
		found[seq] = refer.operations[operationOf[m.OriginalID()]]
	}
	return found, nil
}

// Case gives a case, or nil.
func (s *Store) Case(ctx context.Context, id uuid.UUID) (*payment.Case, error) {
	found, _, err := s.casesWhere(ctx, "WHERE id = $1", s.dialect.uuid(id))
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], err
}

// OpenCases gives open cases after a number, oldest first, and the number of the last.
func (s *Store) OpenCases(ctx context.Context, after int64, limit int) ([]payment.Case, int64, error) {
	return s.casesWhere(ctx, "WHERE resolved_at = 0 AND seq > $1 ORDER BY seq LIMIT $2", after, limit)
}

// ResolvedCases gives resolved cases before a number, newest first, and the number of the last.
func (s *Store) ResolvedCases(ctx context.Context, before int64, limit int) ([]payment.Case, int64, error) {
	return s.casesWhere(ctx, "WHERE resolved_at > 0 AND seq < $1 ORDER BY seq DESC LIMIT $2", before, limit)
}

func (s *Store) casesWhere(ctx context.Context, clause string, args ...any) (public []payment.Case, last int64, err error) {
	err = s.snapshot(ctx, func(tx *sql.Tx) error {
		stored, err := cases.where(ctx, tx, clause, args...)
		if err != nil {
			return err
		}
		var refer referred
		for i := range stored {
			refer.to(stored[i].OperationSeq, stored[i].MovementSeq, 0)
		}
		if err := refer.load(ctx, s, tx); err != nil {
			return err
		}
		for i := range stored {
			c := &stored[i]
			public, last = append(public, c.Public(refer.operations[c.OperationSeq], refer.movements[c.MovementSeq])), c.Seq
		}
		return nil
	})
	return public, last, err
}

// referred gathers the rows that a page of events or cases refers to, in one query for each table.
type referred struct {
	wanted     [3][]int64
	operations map[int64]*core.Operation
	movements  map[int64]*core.Movement
	cases      map[int64]*core.Case
}

func (r *referred) to(operation, movement, c int64) {
	for i, seq := range [3]int64{operation, movement, c} {
		if seq != 0 {
			r.wanted[i] = append(r.wanted[i], seq)
		}
	}
}

func (r *referred) load(ctx context.Context, s *Store, from querier) (err error) {
	if r.operations, err = bySeq(ctx, s, from, s.operations, r.wanted[0], func(op *core.Operation) int64 { return op.Seq }); err != nil {
		return err
	}
	if r.movements, err = bySeq(ctx, s, from, movements, r.wanted[1], func(m *core.Movement) int64 { return m.Seq }); err != nil {
		return err
	}
	r.cases, err = bySeq(ctx, s, from, cases, r.wanted[2], func(c *core.Case) int64 { return c.Seq })
	return err
}

func bySeq[R any](ctx context.Context, s *Store, from querier, t *table[R], wanted []int64, seq func(*R) int64) (map[int64]*R, error) {
	found := make(map[int64]*R, len(wanted))
	if len(wanted) == 0 {
		return found, nil
	}
	rows, err := t.where(ctx, from, "WHERE "+s.dialect.among("seq", 1, int64(0)), s.dialect.list(wanted))
	for i := range rows {
		found[seq(&rows[i])] = &rows[i]
	}
	return found, err
}

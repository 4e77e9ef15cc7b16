package store

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
)

// Tx is one batch's transaction. It holds the writer lock until Commit or Rollback.
type Tx interface {
	Load(ctx context.Context, needs core.Needs) (core.Rows, error)
	// Commit ends the transaction, whatever it returns.
	Commit(ctx context.Context, changes *core.Changes) error
	Rollback()
}

// Begin takes the writer lock, and then reads the head and the first rows that a batch needs.
func (s *Store) Begin(ctx context.Context, needs core.Needs) (Tx, core.Head, core.Rows, error) {
	var head core.Head
	var rows core.Rows
	var gateway []core.Gateway
	var format int64
	vitals := read{query: "SELECT COUNT(*), " + s.dialect.place() + " FROM migrations", targets: []any{&format, &head.Place}, keep: func() {}}
	reads := append(s.loads(needs, &rows), vitals, gateways.read(&gateway, gateways.selection), providers.read(&head.Providers, providers.selection))
	session, err := s.dialect.begin(ctx, &head, reads)
	if err != nil {
		return nil, head, rows, err
	}
	switch {
	case format != int64(len(migrationFiles)):
		// The newer rules may hold back a payout that these would send.
		err = errNewerSchema
	case len(gateway) != 1:
		err = errNoGateway
	case gateway[0].Secret != s.secret || gateway[0].FeedKey != s.feedKey:
		err = errors.New("the database was replaced by another while it was open; restart")
	default:
		head.Gateway = gateway[0]
		return batch{s, session}, head, rows, nil
	}
	session.rollback()
	return nil, head, rows, err
}

var errNoGateway = errors.New("the database has lost its gateway row")

type batch struct {
	store   *Store
	session session
}

func (b batch) Load(ctx context.Context, needs core.Needs) (rows core.Rows, err error) {
	err = b.session.read(ctx, b.store.loads(needs, &rows))
	return rows, err
}

func (b batch) Rollback() { b.session.rollback() }

func (s *Store) loads(needs core.Needs, rows *core.Rows) []read {
	d := s.dialect
	reads := make([]read, 0, 8)
	if len(needs.Operations) > 0 {
		query := s.operations.selection + "WHERE " + d.among("provider_key", 1, uuid.Nil)
		reads = append(reads, s.operations.load(&rows.Operations, query, d.list(needs.Operations)))
	}
	if len(needs.Accounts) > 0 {
		reads = append(reads, accounts.load(&rows.Accounts, accounts.selection+"WHERE "+d.among("id", 1, ""), d.list(needs.Accounts)))
	}
	if len(needs.Movements) > 0 {
		ids := make([]string, len(needs.Movements))
		for i, id := range needs.Movements {
			ids[i] = string(id)
		}
		query := movements.selection + "WHERE " + d.among("end_to_end_id", 1, "") +
			" UNION ALL " + movements.selection + "WHERE original <> '' AND " + d.among("original", 1, "")
		reads = append(reads, movements.load(&rows.Movements, query, d.list(ids)))
	}
	if len(needs.Strays) > 0 {
		query := movements.selection + "WHERE operation_seq = 0 AND " + d.among("provider_key", 1, uuid.Nil)
		reads = append(reads, movements.load(&rows.Movements, query, d.list(needs.Strays)))
	}
	if len(needs.Cases) > 0 {
		reads = append(reads, cases.load(&rows.Cases, cases.selection+"WHERE "+d.among("id", 1, uuid.Nil), d.list(needs.Cases)))
	}
	for _, m := range needs.Misdated {
		const late = "WHERE provider_seq = $1 AND lane IN (1, 2, 3, 4, 5) AND due_at > 0 AND due_at > $2 LIMIT $3 + 0"
		reads = append(reads, s.byProgress.load(&rows.Operations, s.byProgress.selection+late, m.ProviderSeq, int64(m.After), int64(m.Limit)))
	}
	if needs.Suspects != 0 {
		reads = append(reads, suspectLoads(needs.Suspects, rows)...)
	}
	for _, due := range needs.Due {
		args := []any{due.Account, int64(due.Limit)}
		for _, since := range due.Since[core.LaneSend:] {
			args = append(args, int64(since))
		}
		reads = append(reads, s.byProgress.load(&rows.Operations, s.dueQuery, args...))
	}
	return reads
}

// dueClause takes an account, a limit, and where each lane starts. The limit is a sum so that SQLite
// does not plan the query again for each value.
func dueClause(d dialect) string {
	var lanes []string
	for lane := core.LaneSend; lane < core.Lanes; lane++ {
		lanes = append(lanes, fmt.Sprintf(`SELECT operation_seq FROM (SELECT operation_seq FROM progress
			WHERE provider_seq = (SELECT seq FROM providers WHERE account = $1) AND lane = %d AND due_at > 0 AND due_at BETWEEN $%d AND %s
			ORDER BY due_at LIMIT $2 + 0) lane%[1]d`, lane, lane+2, d.now()))
	}
	return "WHERE " + d.within("operation_seq", strings.Join(lanes, " UNION ALL "))
}

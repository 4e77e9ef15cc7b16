package engine

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
)

const (
	// rememberedRows is the size of one generation of a Memory's accounts, and of its open operations.
	rememberedRows = 1 << 15
	// longestText keeps operations with much metadata out, so that a Memory is bounded in bytes too.
	longestText = 512
	// searchAllEvery bounds how long a step of the database's clock can hide a call that is due.
	searchAllEvery = time.Second
)

// Memory spares a node's batches the loading of accounts and open operations that it wrote itself.
//
// Every commit changes the gateway's row, and every batch reads that row under the writer lock. If it
// is not the one that this node saw last, something else has written, or a commit that reported an
// error did happen, or the database was rewound; and all is forgotten. A row's absence is never
// remembered, so the database always says whether an id or a Pix is new.
type Memory struct {
	gateway core.Gateway
	// seen is the latest commit that this node has read or made. A database that lacks it has been rewound.
	seen core.Mark
	// shared is set if the last batch found an unknown commit. While that lasts, remembering is in vain.
	shared   bool
	accounts recent[string, core.Account]
	// A few operations are kept after they end, when a webhook often repeats what a reply said.
	open, ended recent[uuid.UUID, core.Operation]

	// since holds each provider account's core.Due.Since. It stays true whoever writes, because a
	// call is never scheduled in the past.
	since       map[string]*[core.Lanes]core.Time
	searchedAll core.Time
}

// NewMemory makes a Memory that keeps up to twice so many accounts, and as many open operations.
func NewMemory(rows int) *Memory {
	m := &Memory{since: map[string]*[core.Lanes]core.Time{}}
	m.accounts.size, m.open.size, m.ended.size = rows, rows, rows/32
	return m
}

// Over gives a writer that asks another only for what is not remembered. It runs one batch at a time.
func (m *Memory) Over(writer Writer) Writer { return &remembering{Memory: m, writer: writer} }

type remembering struct {
	*Memory
	writer Writer
	// Tx and now are those of the batch that is open.
	store.Tx
	now core.Time
}

func (r *remembering) Begin(ctx context.Context, needs core.Needs) (store.Tx, core.Head, core.Rows, error) {
	known, rest := r.split(needs)
	tx, head, rows, err := r.writer.Begin(ctx, rest)
	if err != nil {
		return nil, head, rows, err
	}
	r.Tx, r.now = tx, head.Now
	if head.Gateway.Commits > r.seen.Commits {
		r.seen = head.Gateway.Mark()
	}
	if !head.Gateway.Lacks(head.Seen) {
		head.Seen = r.seen
	}
	r.advance(rest.Due, r.now, rows.Operations)
	if r.shared = head.Gateway != r.gateway; r.shared {
		r.gateway = head.Gateway
		r.accounts.forget()
		r.open.forget()
		r.ended.forget()
		if stale := needsOf(known); !stale.Empty() {
			if known, err = tx.Load(ctx, stale); err != nil {
				tx.Rollback()
				return nil, head, rows, err
			}
		}
	}
	return r, head, together(known, rows), nil
}

func (r *remembering) Load(ctx context.Context, needs core.Needs) (core.Rows, error) {
	known, rest := r.split(needs)
	if rest.Empty() {
		return known, nil
	}
	rows, err := r.Tx.Load(ctx, rest)
	if err == nil {
		r.advance(rest.Due, r.now, rows.Operations)
	}
	return together(known, rows), err
}

func (r *remembering) Commit(ctx context.Context, c *core.Changes) error {
	if err := r.Tx.Commit(ctx, c); err != nil {
		return err
	}
	r.gateway, r.seen = c.Gateway, c.Gateway.Mark()
	if r.shared {
		return nil
	}
	for account := range c.Accounts.All() {
		r.accounts.put(account.ID, account)
	}
	for op := range c.Operations.All() {
		r.open.drop(op.Key)
		r.ended.drop(op.Key)
		switch {
		case len(op.Metadata)+len(op.BRCode) > longestText:
		case op.Status != payment.Pending:
			r.ended.put(op.Key, op)
		case op.DueAt > c.Gateway.CommittedAt: // one that is due already is loaded by the claim that takes it
			r.open.put(op.Key, op)
		}
	}
	return nil
}

// split gives the rows that are remembered, and what is left to ask for.
func (m *Memory) split(needs core.Needs) (known core.Rows, rest core.Needs) {
	rest = needs
	known.Accounts, rest.Accounts = recall(needs.Accounts, &m.accounts)
	known.Operations, rest.Operations = recall(needs.Operations, &m.open, &m.ended)
	for i, due := range rest.Due {
		if since := m.since[due.Account]; since != nil {
			rest.Due[i].Since = *since
		}
	}
	return known, rest
}

// advance moves the start of later searches up to the oldest call that these found. PostgreSQL keeps
// an index's dead entries until a vacuum, and each search would otherwise pass over them all.
func (m *Memory) advance(searches []core.Due, now core.Time, found []*core.Operation) {
	if now.Sub(m.searchedAll).Abs() >= searchAllEvery {
		m.searchedAll = now
		clear(m.since)
		return
	} else if len(searches) == 0 {
		return
	}
	var since [core.Lanes]core.Time
	for lane := range since {
		since[lane] = now
	}
	for _, op := range found {
		since[op.Lane] = min(since[op.Lane], op.DueAt)
	}
	for _, search := range searches {
		m.since[search.Account] = &since
	}
}

func needsOf(rows core.Rows) (needs core.Needs) {
	for _, account := range rows.Accounts {
		needs.Accounts = append(needs.Accounts, account.ID)
	}
	for _, op := range rows.Operations {
		needs.Operations = append(needs.Operations, op.Key)
	}
	return needs
}

func together(known, loaded core.Rows) core.Rows {
	loaded.Accounts = append(known.Accounts, loaded.Accounts...)
	loaded.Operations = append(known.Operations, loaded.Operations...)
	return loaded
}

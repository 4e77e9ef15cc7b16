package engine

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
)

var errBadCursor = payment.Invalid("after", "is not a cursor that this list gave")

// Operation gives an operation, after waiting up to wait for it to be final.
func (e *Engine) Operation(ctx context.Context, externalID string, wait time.Duration) (payment.Operation, error) {
	id, err := e.store.Secret().Identify(externalID)
	if err != nil {
		return payment.Operation{}, core.ErrNoOperation
	}
	var changes watcher
	if wait > 0 {
		var stop func()
		changes, stop = e.news.watch(id.Key)
		defer stop()
	}
	op, err := e.stored(ctx, id)
	if err != nil {
		return payment.Operation{}, err
	}
	return e.await(ctx, op, changes, wait, func(op *core.Operation) bool { return op.Status.Final() }).Public(), nil
}

func (e *Engine) stored(ctx context.Context, id core.Identity) (*core.Operation, error) {
	op, err := e.store.Operation(ctx, id.Key)
	if err == nil && (op == nil || op.ExternalID != id.ExternalID) {
		return nil, core.ErrNoOperation
	}
	return op, Unanswered(err)
}

// await follows an operation until it is ready or the wait ends, and gives the latest state seen.
func (e *Engine) await(ctx context.Context, op *core.Operation, changes watcher, wait time.Duration, ready func(*core.Operation) bool) *core.Operation {
	if wait <= 0 || ready(op) {
		return op
	}
	timeout := time.After(min(wait, MaxWait))
	for !ready(op) {
		select {
		case latest := <-changes:
			if latest == nil {
				latest, _ = e.store.Operation(ctx, op.Key) // on a failure, what we have is still true
			}
			op = cmp.Or(latest, op)
		case <-timeout:
			return op
		case <-ctx.Done():
			return op
		case <-e.closing:
			return op
		}
	}
	return op
}

// Operations lists operations, newest first.
func (e *Engine) Operations(ctx context.Context, filter payment.Filter, paging payment.Paging) (payment.Page[payment.Operation], error) {
	return Paged(paging, func(before int64, limit int) ([]payment.Operation, int64, error) {
		found, next, err := e.store.Operations(ctx, filter, before, limit)
		public := make([]payment.Operation, len(found))
		for i := range found {
			public[i] = found[i].Public()
		}
		return public, next, err
	})
}

// Timeline lists an operation's sends and observations, oldest first, with the provider's raw text.
func (e *Engine) Timeline(ctx context.Context, externalID string, paging payment.Paging) (payment.Page[payment.Step], error) {
	return Paged(paging, func(after int64, limit int) (public []payment.Step, next int64, err error) {
		id, err := e.store.Secret().Identify(externalID)
		if err != nil {
			return nil, 0, core.ErrNoOperation
		}
		op, err := e.stored(ctx, id)
		if err != nil {
			return nil, 0, err
		}
		steps, err := e.store.Timeline(ctx, op.Seq, after, limit)
		for _, step := range steps {
			public, next = append(public, step.Public()), step.Number
		}
		if next >= op.Steps {
			next = 0
		}
		return public, next, err
	})
}

// Wallet gives a wallet's balance, or that of one of the ledger's own accounts.
func (e *Engine) Wallet(ctx context.Context, id string) (payment.Wallet, error) {
	if err := core.CheckAccount("id", id); err != nil {
		return payment.Wallet{}, err
	}
	account, err := e.store.Account(ctx, id)
	return account.Public(), Unanswered(err)
}

// Entries lists an account's statement, newest first.
func (e *Engine) Entries(ctx context.Context, id string, paging payment.Paging) (payment.Page[payment.Entry], error) {
	return Paged(paging, func(from int64, limit int) ([]payment.Entry, int64, error) {
		if err := core.CheckAccount("id", id); err != nil {
			return nil, 0, err
		}
		account, err := e.store.Account(ctx, id)
		if err != nil {
			return nil, 0, err
		}
		entries, next, err := e.store.Statement(ctx, id, cmp.Or(from, account.LastEntry), limit)
		return entries, next, err
	})
}

// Cases lists open cases, oldest first, or resolved ones, newest first; with their evidence.
func (e *Engine) Cases(ctx context.Context, resolved bool, paging payment.Paging) (payment.Page[payment.Case], error) {
	return Paged(paging, func(after int64, limit int) (found []payment.Case, next int64, err error) {
		if resolved {
			found, next, err = e.store.ResolvedCases(ctx, cmp.Or(after, math.MaxInt64), limit)
		} else {
			found, next, err = e.store.OpenCases(ctx, after, limit)
		}
		if len(found) < limit {
			next = 0
		}
		return found, next, err
	})
}

// Case gives a case, with its evidence.
func (e *Engine) Case(ctx context.Context, caseID string) (payment.Case, error) {
	id, err := uuid.Parse(caseID)
	if err != nil {
		return payment.Case{}, core.ErrNoCase
	}
	found, err := e.store.Case(ctx, id)
	if found == nil {
		return payment.Case{}, cmp.Or[error](Unanswered(err), core.ErrNoCase)
	}
	return *found, nil
}

// Paged wraps a list whose cursor is a row's number, with zero for both the start and the end.
// The list's error goes through Unanswered.
func Paged[T any](paging payment.Paging, list func(cursor int64, limit int) ([]T, int64, error)) (payment.Page[T], error) {
	limit, err := pageSize(paging.Limit)
	if err != nil {
		return payment.Page[T]{}, err
	}
	cursor, err := strconv.ParseInt(cmp.Or(paging.After, "0"), 10, 64)
	if err != nil || cursor < 0 {
		return payment.Page[T]{}, errBadCursor
	}
	data, next, err := list(cursor, limit)
	if err != nil {
		return payment.Page[T]{}, Unanswered(err)
	}
	result := payment.Page[T]{Data: append([]T{}, data...)}
	if next != 0 {
		result.Next = strconv.FormatInt(next, 10)
	}
	return result, nil
}

func pageSize(limit int) (int, error) {
	if limit < 0 || limit > payment.MaxPageSize {
		return 0, payment.Invalid("limit", "must be from 1 to %d", payment.MaxPageSize)
	}
	return cmp.Or(limit, payment.DefaultPageSize), nil
}

// Unanswered turns a failure of the database into what callers see. It lets nil and refusals through.
func Unanswered(err error) error {
	if payment.CodeOf(err) != payment.Internal {
		return err
	}
	return &payment.Error{Code: payment.Unavailable, Message: "the database did not answer; repeat the same request", Cause: err}
}

package client

import (
	"context"
	"net/url"
	"strconv"
	"time"

	"github.com/pixonce/pixonce/payment"
)

// Operation gives an operation of any kind, after waiting up to wait for it to leave PENDING.
// NotFound does not prove that a write is lost: it may still be on its way.
func (c *Client) Operation(ctx context.Context, externalID string, wait time.Duration) (payment.Operation, error) {
	path, err := pathTo("operations", "externalId", externalID)
	if err != nil {
		return payment.Operation{}, err
	}
	return get(ctx, c, request{path: path}.waiting(wait), isOperation(externalID))
}

// Operations lists operations, newest first. A page may be short or empty: go on until Next is empty.
func (c *Client) Operations(ctx context.Context, filter payment.Filter, paging payment.Paging) (payment.Page[payment.Operation], error) {
	if filter.Party != "" {
		return payment.Page[payment.Operation]{}, payment.Invalid("party", "is no filter over HTTP, where it would put personal data in a URL")
	}
	r := request{path: "/v1/operations"}.
		with("kind", string(filter.Kind)).with("status", string(filter.Status)).with("stage", string(filter.Stage)).
		with("provider", filter.Provider).with("batch", filter.Batch).with("wallet", filter.Wallet).
		with("from", instant(filter.From)).with("to", instant(filter.To))
	return list[payment.Operation](ctx, c, r, paging)
}

// Timeline lists an operation's sends and what was observed of it, oldest first.
func (c *Client) Timeline(ctx context.Context, externalID string, paging payment.Paging) (payment.Page[payment.Step], error) {
	path, err := pathTo("operations", "externalId", externalID)
	if err != nil {
		return payment.Page[payment.Step]{}, err
	}
	return list[payment.Step](ctx, c, request{path: path + "/timeline"}, paging)
}

// Wallet gives the balance of a wallet, or of one of the ledger's own accounts.
func (c *Client) Wallet(ctx context.Context, id string) (payment.Wallet, error) {
	path, err := pathTo("wallets", "id", id)
	if err != nil {
		return payment.Wallet{}, err
	}
	return get(ctx, c, request{path: path}, func(found payment.Wallet) bool { return found.ID == id })
}

// Entries lists an account's statement, newest first.
func (c *Client) Entries(ctx context.Context, id string, paging payment.Paging) (payment.Page[payment.Entry], error) {
	path, err := pathTo("wallets", "id", id)
	if err != nil {
		return payment.Page[payment.Entry]{}, err
	}
	return list[payment.Entry](ctx, c, request{path: path + "/entries"}, paging)
}

// Events lists events in commit order. If there is none yet, it waits up to wait for one. To apply
// them to a database, use a Consumer.
func (c *Client) Events(ctx context.Context, paging payment.Paging, wait time.Duration) (payment.Page[payment.Event], error) {
	r := request{path: "/v1/events"}.paged(paging).waiting(wait)
	return get(ctx, c, r, func(page payment.Page[payment.Event]) bool { return page.Next != "" })
}

// Cases lists open cases, oldest first.
func (c *Client) Cases(ctx context.Context, paging payment.Paging) (payment.Page[payment.Case], error) {
	return list[payment.Case](ctx, c, request{path: "/v1/cases"}, paging)
}

// ResolvedCases lists resolved cases, newest first.
func (c *Client) ResolvedCases(ctx context.Context, paging payment.Paging) (payment.Page[payment.Case], error) {
	return list[payment.Case](ctx, c, request{path: "/v1/cases"}.with("status", "resolved"), paging)
}

// Case gives one case, open or resolved.
func (c *Client) Case(ctx context.Context, caseID string) (payment.Case, error) {
	path, err := pathTo("cases", "id", caseID)
	if err != nil {
		return payment.Case{}, err
	}
	return get(ctx, c, request{path: path}, func(found payment.Case) bool { return found.Type != "" })
}

func list[T any](ctx context.Context, c *Client, r request, paging payment.Paging) (payment.Page[T], error) {
	return get(ctx, c, r.paged(paging), func(page payment.Page[T]) bool { return page.Data != nil })
}

// with adds a query parameter, unless it is empty.
func (r request) with(name, value string) request {
	if r.query == nil {
		r.query = url.Values{}
	}
	if value != "" {
		r.query.Set(name, value)
	}
	return r
}

func (r request) paged(paging payment.Paging) request {
	if paging.Limit != 0 {
		r = r.with("limit", strconv.Itoa(paging.Limit))
	}
	return r.with("after", paging.After)
}

func (r request) waiting(wait time.Duration) request {
	if r.wait = max(wait.Round(time.Millisecond), 0); r.wait == 0 {
		return r
	}
	return r.with("wait", r.wait.String())
}

func instant(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}

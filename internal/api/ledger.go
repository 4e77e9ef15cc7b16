package api

import (
	"context"
	"net/http"
	"reflect"
	"time"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/payment"
)

func (s *server) walletRoutes() []route {
	return []route{{
		method: http.MethodGet, path: "/v1/wallets/{id}", role: access.Read,
		id: "getWallet", tag: "Wallets", summary: "Get a balance",
		description: "A wallet that was never used has zeros. The id may also be `@business`, `@suspense` or `@provider:NAME`.",
		reply:       reflect.TypeFor[payment.Wallet](),
		handle:      func(c *call) (any, error) { return s.Engine.Wallet(c.Context(), c.PathValue("id")) },
	}, {
		method: http.MethodGet, path: "/v1/wallets/{id}/entries", role: access.Read,
		id: "listEntries", tag: "Wallets", summary: "List a wallet's statement",
		description: "Newest first. A hold is no entry: a withdrawal shows once it has succeeded.",
		query:       pagingParameters, reply: reflect.TypeFor[payment.Page[payment.Entry]](),
		handle: paged(func(c *call, paging payment.Paging) (payment.Page[payment.Entry], error) {
			return s.Engine.Entries(c.Context(), c.PathValue("id"), paging)
		}),
	}}
}

func (s *server) eventRoutes() []route {
	return []route{{
		method: http.MethodGet, path: "/v1/events", role: access.Read,
		id: "listEvents", tag: "Events", summary: "Read the event feed",
		description: "In commit order. The feed has no last page, so `next` is never empty. Apply each event's `id` once.",
		query:       []parameter{afterParameter, limitParameter, waitParameter("there is an event")},
		reply:       reflect.TypeFor[payment.Page[payment.Event]](), refusals: []payment.Code{payment.CursorLost},
		handle: s.listEvents,
	}}
}

// listEvents waits between two tries at a page, so that a caller who waits holds no page's memory.
func (s *server) listEvents(c *call) (any, error) {
	list := func(c *call, paging payment.Paging) (payment.Page[payment.Event], error) {
		return s.Engine.Events(c.Context(), paging, 0)
	}
	return waiting(c, func(ctx context.Context, wait time.Duration) (encoded, error) {
		page, rows, err := makePage(c, list)
		if err != nil || rows > 0 || wait == 0 {
			return page, err
		}
		news, err := s.Engine.Events(ctx, payment.Paging{After: c.query.Get("after"), Limit: 1}, wait)
		if err != nil || len(news.Data) == 0 {
			return page, err
		}
		page, _, err = makePage(c, list)
		return page, err
	})
}

package api

import (
	"net/http"
	"reflect"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
)

func (s *server) caseRoutes() []route {
	one := reflect.TypeFor[payment.Case]()
	return []route{{
		method: http.MethodGet, path: "/v1/cases", role: access.Read, handle: paged(s.listCases),
		id: "listCases", tag: "Cases", summary: "List what a person should look at",
		description: "Open cases come oldest first, and resolved ones newest first. Only admins get `evidence`.",
		query:       append([]parameter{choiceParameter("status", "Which cases; `open` if left out.", []any{"open", "resolved"})}, pagingParameters...),
		reply:       reflect.TypeFor[payment.Page[payment.Case]](),
	}, {
		method: http.MethodGet, path: "/v1/cases/{id}", role: access.Read, handle: s.getCase,
		id: "getCase", tag: "Cases", summary: "Get a case",
		description: "Open or resolved. Only admins get `evidence`.",
		reply:       one, refusals: []payment.Code{payment.NotFound},
	}, {
		method: http.MethodPost, path: "/v1/cases/{id}/resolve", role: access.Admin, handle: s.resolveCase, creates: true,
		id: "resolveCase", tag: "Cases", summary: "Resolve a case",
		description: "A case is resolved once, and the same request again is a replay. The action must be among the case's `actions`. " +
			"`paid` and `not_paid` are checked with the provider. While a payout may still be made, `not_paid` is refused with a " +
			"`conflict` whose `fields` has `mayStillPay`. A dismissed case can still be assigned, and the reply is then a new case.",
		body: reflect.TypeFor[payment.ResolveRequest](), reply: one,
		refusals: []payment.Code{payment.NotFound, payment.AlreadyResolved, payment.Conflict},
	}, {
		method: http.MethodPost, path: "/v1/suspense/assign", role: access.Admin, handle: s.assign, creates: true,
		id: "assignSuspense", tag: "Cases", summary: "Assign money in suspense",
		description: "Books a Pix in `@suspense` to a wallet, whether its case is open, was dismissed or never existed. " +
			"The reply is the case that records this, and the same request again is a replay.",
		body: reflect.TypeFor[payment.AssignRequest](), reply: one,
		refusals: []payment.Code{payment.NotFound, payment.AlreadyResolved, payment.Conflict},
	}}
}

func (s *server) listCases(c *call, paging payment.Paging) (payment.Page[payment.Case], error) {
	page, err := s.Engine.Cases(c.Context(), c.query.Get("status") == "resolved", paging)
	for i, found := range page.Data {
		page.Data[i] = c.redacted(found)
	}
	return page, err
}

func (s *server) getCase(c *call) (any, error) {
	found, err := s.Engine.Case(c.Context(), c.PathValue("id"))
	return c.redacted(found), err
}

func (c *call) redacted(found payment.Case) payment.Case {
	if !c.isAdmin() {
		found.Evidence = ""
	}
	return found
}

func (s *server) resolveCase(c *call) (any, error) {
	var request payment.ResolveRequest
	if err := c.decode(&request); err != nil {
		return nil, err
	}
	resolved, replayed, err := s.Engine.Resolve(c.Context(), c.PathValue("id"), request, c.principal.String())
	if err != nil {
		return nil, err
	}
	return s.decided(c, resolved, replayed)
}

func (s *server) assign(c *call) (any, error) {
	var request payment.AssignRequest
	if err := c.decode(&request); err != nil {
		return nil, err
	}
	id := core.MovementID{EndToEndID: request.EndToEndID, Direction: request.Direction}
	resolved, replayed, err := s.Engine.Assign(c.Context(), id, request.Wallet, request.Reason, c.principal.String())
	if err != nil {
		return nil, err
	}
	return s.decided(c, resolved, replayed)
}

// decided records a decision in the audit log, and answers with its case.
func (s *server) decided(c *call, resolved payment.Case, replayed bool) (any, error) {
	// On a replay too, since the first try may have died between its commit and this line.
	if err := s.Keys.AuditResolution(c.Context(), resolved); err != nil {
		return nil, err
	}
	c.stored(replayed)
	return resolved, nil
}

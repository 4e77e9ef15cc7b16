package api

import (
	"cmp"
	"context"
	"net/http"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
)

func (s *server) operationRoutes() []route {
	operation := reflect.TypeFor[payment.Operation]()
	instant := &huma.Schema{Type: huma.TypeString, Format: "date-time"}
	return []route{{
		method: http.MethodGet, path: "/v1/operations", role: access.Read, handle: paged(s.listOperations),
		id: "listOperations", tag: "Operations", summary: "List operations",
		description: "Newest first. A page may be short, or empty, where matches are sparse: go on until `next` is empty.",
		query: append([]parameter{
			choiceParameter("kind", "Only this kind.", choicesOf[payment.Kind]()),
			choiceParameter("status", "Only this status.", choicesOf[payment.Status]()),
			choiceParameter("stage", "Only pending operations at this stage.", choicesOf[payment.Stage]()),
			{name: "wallet", description: "Only those with this wallet on either side."},
			{name: "provider", description: "Only those bound to this provider."},
			{name: "batch", description: "Only those of this bulk payout."},
			{"from", "Only those created at or after this time.", instant},
			{"to", "Only those created before this time.", instant},
		}, pagingParameters...),
		reply: reflect.TypeFor[payment.Page[payment.Operation]](),
	}, {
		method: http.MethodGet, path: "/v1/operations/{externalId}", role: access.Read, handle: s.getOperation,
		id: "getOperation", tag: "Operations", summary: "Get an operation of any kind",
		description: "A wait that runs out is no error: the reply is the operation as it stands.",
		query:       []parameter{waitParameter("the operation is final")},
		reply:       operation, refusals: []payment.Code{payment.NotFound},
	}, {
		method: http.MethodPost, path: "/v1/operations/{externalId}/cancel", role: access.Write, handle: actOnOperation(s.Engine.Cancel),
		id: "cancelOperation", tag: "Operations", summary: "Cancel an operation that cannot have paid",
		description: "Gives the operation if it is now `CANCELLED` or had `FAILED`. An id not seen yet is reserved, with no `kind`: " +
			"any later create gets it back as `CANCELLED`.",
		reply: operation, refusals: []payment.Code{payment.TooLate, payment.Conflict},
	}, {
		method: http.MethodPost, path: "/v1/operations/{externalId}/approve", role: access.Admin, handle: s.approve,
		id: "approveOperation", tag: "Operations", summary: "Let a payout that waits for approval go on",
		description: "Ends one reason to wait, and gives the operation; so does a repeat. The code is `conflict` if it awaits no " +
			"approval, or waits for another reason than `shown`. To reject a payout, cancel it.",
		body:  reflect.TypeFor[payment.ApproveRequest](),
		reply: operation, refusals: []payment.Code{payment.NotFound, payment.Conflict},
	}, {
		method: http.MethodPost, path: "/v1/operations/{externalId}/ask", role: access.Write, handle: actOnOperation(s.Engine.Ask),
		id: "askAboutOperation", tag: "Operations", summary: "Have the provider asked about an operation now",
		description: "Brings the next lookup forward, and gives the operation as it stands before the answer.",
		reply:       operation, refusals: []payment.Code{payment.NotFound, payment.Conflict},
	}, {
		method: http.MethodGet, path: "/v1/operations/{externalId}/timeline", role: access.Read, handle: paged(s.timeline),
		id: "getTimeline", tag: "Operations", summary: "List an operation's sends and observations",
		description: "Oldest first. Only admins get `detail`.",
		query:       pagingParameters, reply: reflect.TypeFor[payment.Page[payment.Step]](), refusals: []payment.Code{payment.NotFound},
	}}
}

func (s *server) getOperation(c *call) (any, error) {
	return waiting(c, func(ctx context.Context, wait time.Duration) (payment.Operation, error) {
		return s.Engine.Operation(ctx, c.PathValue("externalId"), wait)
	})
}

func actOnOperation(act func(ctx context.Context, externalID string) (payment.Operation, error)) func(*call) (any, error) {
	return func(c *call) (any, error) {
		id := c.PathValue("externalId")
		if err := cmp.Or(c.decodeNothing(), c.checkIdempotencyKey(id)); err != nil {
			return nil, err
		}
		return act(c.Context(), id)
	}
}

func (s *server) approve(c *call) (any, error) {
	id := c.PathValue("externalId")
	var request payment.ApproveRequest
	if err := cmp.Or(c.decode(&request), c.checkIdempotencyKey(id)); err != nil {
		return nil, err
	}
	approved, ended, err := s.Engine.Approve(c.Context(), id, request, c.principal.Name)
	if err != nil {
		return nil, err
	}
	return approved, s.Keys.AuditApproval(c.Context(), c.principal.String(), approved, ended, request.Reason)
}

func (s *server) listOperations(c *call, paging payment.Paging) (none payment.Page[payment.Operation], err error) {
	from, fromErr := c.time("from")
	to, toErr := c.time("to")
	if toErr == nil && c.query.Has("to") && (to.IsZero() || to.Before(from)) {
		toErr = payment.Invalid("to", "is before from, or is a time that was never set")
	}
	wallet, walletErr := c.name("wallet", core.CheckAccount)
	provider, providerErr := c.name("provider", core.CheckName)
	batch, batchErr := c.name("batch", core.CheckName)
	if err := cmp.Or(fromErr, toErr, walletErr, providerErr, batchErr); err != nil {
		return none, err
	}
	return s.Engine.Operations(c.Context(), payment.Filter{
		Kind: payment.Kind(c.query.Get("kind")), Status: payment.Status(c.query.Get("status")), Stage: payment.Stage(c.query.Get("stage")),
		Wallet: wallet, Provider: provider, Batch: batch, From: from, To: to,
	}, paging)
}

func (s *server) timeline(c *call, paging payment.Paging) (payment.Page[payment.Step], error) {
	page, err := s.Engine.Timeline(c.Context(), c.PathValue("externalId"), paging)
	if !c.isAdmin() {
		for i := range page.Data {
			page.Data[i].Detail = ""
		}
	}
	return page, err
}

package api

import (
	"cmp"
	"net/http"
	"reflect"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/push"
	"github.com/pixonce/pixonce/payment"
)

// Resent answers a request to send failed events again.
type Resent struct {
	Count int64 `json:"count" doc:"How many events will be sent again."`
}

func (s *server) subscriberRoutes() []route {
	resent, unknown := reflect.TypeFor[Resent](), []payment.Code{payment.NotFound}
	return []route{{
		method: http.MethodGet, path: "/v1/subscribers", role: access.Read,
		id: "listSubscribers", tag: "Events", summary: "See how far behind each subscriber is",
		description: "In the order of the configuration, on one page.",
		reply:       reflect.TypeFor[payment.Page[push.SubscriberStatus]](),
		handle: func(c *call) (any, error) {
			all, err := s.Pusher.Status(c.Context())
			return payment.Page[push.SubscriberStatus]{Data: all}, err
		},
	}, {
		method: http.MethodGet, path: "/v1/subscribers/{name}/failures", role: access.Admin,
		id: "listFailedPushes", tag: "Events", summary: "List the events that a subscriber has not accepted",
		description: "Oldest first.",
		query:       pagingParameters, reply: reflect.TypeFor[payment.Page[push.FailedPush]](), refusals: unknown,
		handle: paged(func(c *call, paging payment.Paging) (payment.Page[push.FailedPush], error) {
			return s.Pusher.Failures(c.Context(), c.PathValue("name"), paging)
		}),
	}, {
		method: http.MethodPost, path: "/v1/subscribers/{name}/failures/resend", role: access.Admin, handle: s.resend,
		id: "resendFailedPushes", tag: "Events", summary: "Send all of a subscriber's failed events again",
		description: "They are sent now, and their retries start afresh.",
		reply:       resent, refusals: unknown,
	}, {
		method: http.MethodPost, path: "/v1/subscribers/{name}/failures/{eventId}/resend", role: access.Admin, handle: s.resend,
		id: "resendFailedPush", tag: "Events", summary: "Send one failed event again",
		description: "It is sent now, and its retries start afresh.",
		reply:       resent, refusals: unknown,
	}}
}

func (s *server) resend(c *call) (any, error) {
	if err := c.decodeNothing(); err != nil {
		return nil, err
	}
	name, eventID := c.PathValue("name"), c.PathValue("eventId")
	count, err := s.Pusher.Resend(c.Context(), name, eventID)
	if err != nil {
		return nil, err
	}
	return Resent{count}, s.Keys.Audit(c.Context(), c.principal.String(), "subscriber.resend", name, cmp.Or(eventID, "all"))
}

package api

import (
	"io"
	"net/http"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/payment"
)

func (s *server) metricsRoutes() []route {
	return []route{{
		method: http.MethodGet, path: "/metrics", role: access.Read,
		id: "getMetrics", tag: "Gateway", summary: "Get this node's metrics", description: "In Prometheus's text format.",
		download: "text/plain; version=0.0.4; charset=utf-8", refusals: []payment.Code{payment.NotFound},
		handle: func(c *call) (any, error) {
			if s.Metrics == nil {
				return nil, payment.Errorf(payment.NotFound, "this node keeps no metrics")
			}
			return stream(func(out io.Writer) error { return s.Metrics(c.Context(), out) }), nil
		},
	}}
}

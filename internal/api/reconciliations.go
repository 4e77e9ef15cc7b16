package api

import (
	"net/http"
	"reflect"
	"strconv"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/reconcile"
	"github.com/pixonce/pixonce/payment"
)

func (s *server) reconciliationRoutes() []route {
	return []route{{
		method: http.MethodGet, path: "/v1/reconciliations", role: access.Read, handle: paged(s.listReconciliations),
		id: "listReconciliations", tag: "Reconciliation", summary: "List the stored reports",
		description: "Newest first, at most 100 to a page. Only admins get a problem's `detail`.",
		query:       pagingParameters, reply: reflect.TypeFor[payment.Page[reconcile.Report]](),
	}, {
		method: http.MethodGet, path: "/v1/reconciliations/{id}", role: access.Read, handle: s.getReconciliation,
		id: "getReconciliation", tag: "Reconciliation", summary: "Get a stored report",
		description: "Only admins get a problem's `detail`.",
		reply:       reflect.TypeFor[reconcile.Report](), refusals: []payment.Code{payment.NotFound},
	}}
}

func (s *server) listReconciliations(c *call, paging payment.Paging) (payment.Page[reconcile.Report], error) {
	page, err := reconcile.Reports(c.Context(), s.Engine.Store(), paging)
	for i := range page.Data {
		if !c.isAdmin() {
			page.Data[i].HideDetails()
		}
	}
	return page, err
}

func (s *server) getReconciliation(c *call) (any, error) {
	id, _ := strconv.ParseInt(c.PathValue("id"), 10, 64) // what is no number names no report
	report, err := reconcile.ReportByID(c.Context(), s.Engine.Store(), id)
	if !c.isAdmin() {
		report.HideDetails()
	}
	return report, err
}

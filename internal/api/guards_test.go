package api

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/logtest"
	"github.com/pixonce/pixonce/payment"
)

func TestEveryRouteNeedsItsRole(t *testing.T) {
	r := newRig(t)
	for _, rt := range new(server).routes() {
		equal(t, rt.path+" is open", rt.open, !strings.HasPrefix(rt.path, "/v1/") && rt.path != "/metrics")
		if rt.open {
			continue
		}
		equal(t, rt.path+" lets a reader write", rt.method != http.MethodGet && rt.role == access.Read, false)
		// The bad query stops a request that gets past the guard.
		request := rt.method + " " + pathParameter.ReplaceAllString(rt.path, "x") + "?stop=1"
		admin := r.secrets[access.Admin]
		for _, credentials := range []string{"", "Bearer", "Bearer x", "Bearer " + admin + "x", "Basic " + admin, admin} {
			got := r.send(request, "", "Authorization", credentials)
			got.refused(401, payment.Unauthorized)
			equal(t, "challenge", got.header.Get("WWW-Authenticate"), "Bearer")
		}
		for role, secret := range r.secrets {
			if got := r.send(request, "", "Authorization", "bearer "+secret); role.Allows(rt.role) {
				got.refused(400, payment.InvalidRequest, "stop")
			} else {
				got.refused(403, payment.Forbidden)
			}
		}
	}
	r.post("/v1/cases/x/resolve", "").refused(403, payment.Forbidden)
	r.post("/v1/operations/x/ask", "").refused(404, payment.NotFound)
	r.as(access.Write, "GET /v1/audit", "").refused(403, payment.Forbidden)
	r.storedNothing()
}

func TestAnIDOutlivesItsKey(t *testing.T) {
	r := newRig(t)
	r.post("/v1/withdrawals", withdrawal("w")).is(201)
	if err := access.New(r.store).Revoke(t.Context(), "writer"); err != nil {
		t.Fatal(err)
	}
	r.post("/v1/withdrawals", withdrawal("w")).refused(401, payment.Unauthorized)
	r.secrets[access.Write] = must(access.New(r.store).Create(t.Context(), "writer", access.Write))
	r.post("/v1/withdrawals", withdrawal("w")).is(200)
}

func TestUnknownRoutesAndMethodsAreProblems(t *testing.T) {
	r := newRig(t)
	for _, path := range []string{"/", "/docs", "/v1", "/v1/payouts", "/v1/withdrawals/", "/v1//withdrawals", "/v1/x/../withdrawals", "/v1/operations//cancel"} {
		r.post(path, withdrawal("w")).refused(404, payment.NotFound)
	}
	for request, allowed := range map[string]string{
		"GET /v1/withdrawals": "POST", "DELETE /v1/operations/x": "GET, HEAD", "GET /webhooks/main": "POST", "POST /healthz": "GET, HEAD",
	} {
		got := r.as(access.Admin, request, "")
		got.refused(405, methodNotAllowed)
		equal(t, request, got.header.Get("Allow"), allowed)
	}
	r.send("GET /v1/payouts", "").refused(401, payment.Unauthorized)
	r.storedNothing()
}

func TestDatabaseThatRefusesWrites(t *testing.T) {
	r := newRig(t)
	open := r.unmatched()
	r.send("GET /healthz", "").is(200)
	r.writer.broken.Store(true)
	for path, body := range validBodies {
		r.post(path, body).refused(503, payment.Unavailable)
	}
	r.post("/v1/operations/w/cancel", "").refused(503, payment.Unavailable)
	r.as(access.Admin, "POST /v1/cases/"+open.ID+"/resolve", `{"action":"dismiss","reason":"x"}`).refused(503, payment.Unavailable)
	r.webhook("/webhooks/main", chargePaid("", "E1")).refused(503, payment.Unavailable)
	r.webhook("/webhooks/main/pix", "nonsense").refused(503, payment.Unavailable)
	r.send("GET /healthz", "").refused(503, payment.Unavailable)
	r.get("/v1/operations/w").refused(404, payment.NotFound)
	equal(t, "lines about 503s", strings.Count(r.logs.String(), "requests are getting 503"), 1)

	r.writer.broken.Store(false)
	r.post("/v1/withdrawals", withdrawal("w")).is(201)
	r.send("GET /healthz", "").is(200)
}

func TestDatabaseThatCannotBeReadIsNever401Or404(t *testing.T) {
	r := newRig(t)
	r.get("/v1/status").is(200)
	r.store.Close()
	for _, rt := range new(server).routes() {
		if rt.method == http.MethodGet && !rt.open {
			r.as(access.Admin, "GET "+pathParameter.ReplaceAllString(rt.path, "7d3c1f0a-2b4e-4c6d-8e9f-0a1b2c3d4e5f"), "").refused(503, payment.Unavailable)
			r.get("/v1/operations/x").refused(503, payment.Unavailable)
		}
	}
}

func TestFullQueueIsRefusedAtOnce(t *testing.T) {
	r := newRig(t)
	r.writer.stall.Lock()
	r.until(func() bool { return r.writer.stalled.Load() > 0 })
	gone, leave := context.WithCancel(t.Context())
	leave()
	for err := error(nil); err == nil || !strings.Contains(err.Error(), "too many"); {
		err = r.engine.Do(gone, core.Heartbeat{})
	}
	r.post("/v1/withdrawals", withdrawal("w")).refused(503, payment.Unavailable)
	r.webhook("/webhooks/main", chargePaid("", "E1")).refused(503, payment.Unavailable)
	r.writer.stall.Unlock()
	r.until(func() bool { return r.send("GET /healthz", "").status == 200 })
	r.storedNothing()
	r.post("/v1/withdrawals", withdrawal("w")).is(201)
}

func TestLogsAndMetricsHoldOnlyPatterns(t *testing.T) {
	r := newRig(t)
	quiet := r.logs.String()
	r.post("/v1/withdrawals", withdrawal("order-77")).is(201)
	r.get("/v1/operations/order-77?wait=1m").is(200)
	equal(t, "logs of requests that succeed", r.logs.String(), quiet)

	r.get("/v1/operations/" + payee).is(404)
	r.get("/" + cpf + "?" + cpf).is(404)
	r.post("/v1/withdrawals", withdrawal("order-77", `"`+cpf+`":1`)).is(400)
	r.send("POST /webhooks/main?hmac=sesame", "").is(401)
	r.writer.broken.Store(true)
	r.post("/v1/withdrawals", withdrawal("order-77", `"taxId":"`+cpf+`"`)).is(503)
	r.until(func() bool { return strings.Count(r.observed.String(), "\n") == 7 })
	for _, private := range []string{payee, cpf, "order-77", "sesame", r.secrets[access.Write]} {
		if told := r.logs.String() + r.observed.String(); strings.Contains(told, private) {
			t.Errorf("%s is in:\n%s", private, told)
		}
	}
	for _, line := range []string{"POST /v1/withdrawals 201", "GET /v1/operations/{externalId} 404", "unmatched 404", "POST /webhooks/{name} 401"} {
		equal(t, line, strings.Contains(r.observed.String(), line), true)
	}
}

func TestPanicIsA500ThatTellsNothing(t *testing.T) {
	var logs logtest.Buffer
	s := New(Config{Logger: slog.New(slog.NewTextHandler(&logs, nil))}).(*server)
	recorder := httptest.NewRecorder()
	s.serve("GET /x", &route{open: true, handle: func(*call) (any, error) { panic(payee) }}, recorder, httptest.NewRequest("GET", "/x", nil))
	reply{t, "GET /x", recorder.Code, recorder.Header(), recorder.Body.Bytes()}.refused(500, payment.Internal)
	if told := logs.String() + recorder.Body.String(); strings.Contains(told, payee) || !strings.Contains(told, "guards_test.go") {
		t.Errorf("got %s", told)
	}
}

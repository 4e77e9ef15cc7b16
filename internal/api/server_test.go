package api

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/payment"
)

// dial writes the start of a request, and no more.
func (r *rig) dial(start string) net.Conn {
	conn := must(net.Dial("tcp", r.server.Listener.Addr().String()))
	r.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	must(io.WriteString(conn, start))
	return conn
}

func (r *rig) raw(path, credentials, rest string) reply {
	conn := r.dial("POST " + path + " HTTP/1.1\r\nHost: x\r\nAuthorization: " + credentials + "\r\n" + rest)
	defer conn.Close()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		r.Fatalf("%s: %v", path, err)
	}
	defer response.Body.Close()
	return reply{r.TB, path, response.StatusCode, response.Header, must(io.ReadAll(response.Body))}
}

func announcing(length int) string { return fmt.Sprintf("Content-Length: %d\r\n\r\n", length) }

func TestRefusalsDoNotWaitForTheBody(t *testing.T) {
	r := newRig(t, func(s *http.Server) { s.ReadTimeout = 0 })
	writer := "Bearer " + r.secrets[access.Write]
	r.raw("/v1/withdrawals", "Bearer x", announcing(100)).refused(401, payment.Unauthorized)
	r.raw("/v1/withdrawals", "Bearer x", announcing(MaxBody+1)).refused(401, payment.Unauthorized)
	r.raw("/v1/withdrawals", "Bearer "+r.secrets[access.Read], announcing(100)).refused(403, payment.Forbidden)
	r.raw("/v1/withdrawals", writer, announcing(MaxBody+1)).refused(413, payment.TooLarge)
	r.raw("/v1/withdrawals", writer, "Expect: 100-continue\r\n"+announcing(1<<30)).refused(413, payment.TooLarge)
	r.raw("/webhooks/main", hookCredentials, announcing(MaxWebhookBody+1)).refused(413, payment.TooLarge)

	chunked := func(body string) string {
		return fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n", len(body), body)
	}
	padded := func(body string, size int) string { return body + strings.Repeat(" ", size-len(body)) }
	r.raw("/v1/withdrawals", writer, chunked(padded(withdrawal("w"), MaxBody+1))).refused(413, payment.TooLarge)
	r.storedNothing()
	r.raw("/v1/withdrawals", writer, chunked(padded(withdrawal("w"), MaxBody))+"0\r\n\r\n").is(201)
	r.post("/v1/withdrawals", padded(withdrawal("w"), MaxBody)).is(200)
	r.webhook("/webhooks/main", padded(chargePaid("", "E1"), MaxWebhookBody)).is(200)
}

func TestSlowClientsAreThrownOut(t *testing.T) {
	r := newRig(t, func(s *http.Server) {
		if min(s.ReadHeaderTimeout, s.ReadTimeout, s.IdleTimeout) <= 0 || s.WriteTimeout <= engine.MaxWait {
			t.Errorf("the timeouts are %+v", s)
		}
		s.ReadHeaderTimeout, s.ReadTimeout = time.Second, time.Second
	})
	r.do(core.Pause{})
	r.post("/v1/withdrawals", withdrawal("waits")).is(201)
	waited := make(chan reply)
	go func() { waited <- r.get("/v1/operations/waits?wait=1m") }()

	stalledInHeader := r.dial("POST /v1/withdrawals HTTP/1.1\r\nHost: x\r\n")
	body := withdrawal("slow")
	r.raw("/v1/withdrawals", "Bearer "+r.secrets[access.Write], announcing(len(body)+1)+body).refused(408, requestTimeout)
	if _, err := io.ReadAll(stalledInHeader); err != nil {
		t.Errorf("the connection stayed open: %v", err)
	}
	r.get("/v1/operations/slow").is(404)

	r.do(&core.Resume{})
	equal(t, "a wait that outlasts the read timeout", (<-waited).operation().Status, payment.Succeeded)
}

func TestShutdownEndsWaits(t *testing.T) {
	entered := make(chan struct{})
	r := newRig(t, func(s *http.Server) {
		api := s.Handler
		s.Handler = http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			close(entered)
			api.ServeHTTP(w, request)
		})
	})
	waited := make(chan reply)
	go func() { waited <- r.get("/v1/events?wait=1m") }()
	<-entered
	ctx, cancel := context.WithTimeout(t.Context(), engine.MaxWait/2)
	defer cancel()
	if err := r.server.Config.Shutdown(ctx); err != nil {
		t.Error(err)
	}
	// 503 if the shutdown cut the first read short.
	if got := <-waited; got.status != 200 && got.status != 503 {
		t.Errorf("got %d %s", got.status, got.body)
	}
}

func BenchmarkDecode(b *testing.B) {
	body := []byte(withdrawal("7d3c1f0a-2b4e-4c6d-8e9f-0a1b2c3d4e5f", `"wallet":"ana"`))
	b.ReportAllocs()
	for b.Loop() {
		if err := decodeStrictly(body, new(payment.WithdrawalRequest)); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkWithdrawalOverhead is all that the API adds to a withdrawal: the engine's part is left out.
func BenchmarkWithdrawalOverhead(b *testing.B) {
	r := newRig(b)
	receipt := payment.Receipt{Operation: r.post("/v1/withdrawals", withdrawal("w")).operation()}
	rt := create(route{}, func(context.Context, payment.WithdrawalRequest) (payment.Receipt, error) { return receipt, nil },
		func(r payment.WithdrawalRequest) string { return r.ExternalID })
	s, body := New(Config{Keys: r.keys}).(*server), withdrawal("7d3c1f0a-2b4e-4c6d-8e9f-0a1b2c3d4e5f", `"wallet":"ana"`)
	request := &http.Request{URL: &url.URL{}, ContentLength: int64(len(body)), Header: http.Header{"Authorization": {"Bearer " + r.secrets[access.Write]}}}
	b.ReportAllocs()
	for b.Loop() {
		recorder := httptest.NewRecorder()
		request.Body = io.NopCloser(strings.NewReader(body))
		if s.serve("", &rt, recorder, request); recorder.Code != http.StatusCreated {
			b.Fatal(recorder.Body)
		}
	}
}

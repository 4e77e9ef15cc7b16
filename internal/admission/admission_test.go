package admission

import (
	"bufio"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pixonce/pixonce/internal/budget"
	"github.com/pixonce/pixonce/internal/logtest"
)

// serve trusts a request for /caller. It answers once the body has come.
func serve(t *testing.T, limits Limits) (address string) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/caller" && Trust(r) != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = io.Copy(io.Discard, r.Body)
	}))
	Watch(server.Config)
	server.Listener = Listen(server.Listener, limits)
	server.Start()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

type peer struct {
	net.Conn
	replies *bufio.Reader
}

func dial(t *testing.T, address, start string) peer {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	_, _ = io.WriteString(conn, start)
	return peer{conn, bufio.NewReader(conn)}
}

// status sends the rest of a request, and gives the reply's status, or 0 if the connection was closed.
func (p peer) status(rest string) int {
	_, _ = io.WriteString(p, rest)
	reply, err := http.ReadResponse(p.replies, nil)
	if err != nil {
		return 0
	}
	reply.Body.Close()
	return reply.StatusCode
}

func get(path string) string { return "GET " + path + " HTTP/1.1\r\nHost: x\r\n\r\n" }

func expect(t *testing.T, what string, got, want int) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %d, want %d", what, got, want)
	}
}

func TestStrangersDisplaceOnlyOneAnother(t *testing.T) {
	for name, start := range map[string]string{
		"silent":          "",
		"half a header":   "GET / HTTP/1.1\r\n",
		"unfinished body": "POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			address := serve(t, Limits{Strangers: 4, Callers: 2, Grace: time.Millisecond, Headers: budget.New(0)})
			caller := dial(t, address, "")
			expect(t, "a caller", caller.status(get("/caller")), 200)
			var strangers []peer
			for range 20 {
				strangers = append(strangers, dial(t, address, start))
			}
			expect(t, "a new caller", dial(t, address, "").status(get("/caller")), 200)
			expect(t, "the first caller again", caller.status(get("/caller")), 200)
			for _, stranger := range strangers[:17] {
				expect(t, "an old stranger", stranger.status(get("/")), 0)
			}
		})
	}
}

func TestCallersAreBoundedToo(t *testing.T) {
	address := serve(t, Limits{Strangers: 4, Callers: 1, Grace: time.Hour, Headers: budget.New(0)})
	idle := dial(t, address, "")
	expect(t, "a caller", idle.status(get("/caller")), 200)
	// The server asks for the body once it has trusted the caller. Until the first is idle, it refuses.
	var busy peer
	for status := 0; status != http.StatusContinue; {
		busy = dial(t, address, "")
		status = busy.status("POST /caller HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\n")
		if status != http.StatusContinue {
			busy.Close()
		}
	}
	expect(t, "the idle caller", idle.status(get("/caller")), 0)
	expect(t, "a caller past the limit", dial(t, address, "").status(get("/caller")), 503)
	expect(t, "the busy caller", busy.status("x"), 200)
}

func TestLargeHeadersDisplaceOlderOnes(t *testing.T) {
	large := "GET / HTTP/1.1\r\nHost: x\r\nCookie: " + strings.Repeat("a", 20<<10) + "\r\n"
	headers := budget.New(20 << 10 * headerWeight)
	address := serve(t, Limits{Strangers: 10, Callers: 10, Headers: headers})
	old := dial(t, address, large)
	for headers.Used() < 18<<10*headerWeight {
		time.Sleep(time.Millisecond)
	}
	expect(t, "a newer one", dial(t, address, large).status("\r\n"), 200)
	expect(t, "the old one", old.status("\r\n"), 0)
	expect(t, "one that can never fit", dial(t, address, large+large[16:]).status("\r\n"), 0)
	for headers.Used() != 0 {
		time.Sleep(time.Millisecond)
	}
}

func TestAFloodIsSlowedAndLoggedAtABoundedRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var logs logtest.Buffer
		throttle := NewThrottle("webhooks", 100, slog.New(slog.NewTextHandler(&logs, nil)))
		began, throttled := time.Now(), 0
		for range 6000 {
			if throttle.Refused(httptest.NewRequest("POST", "/", nil)) {
				throttled++
			}
		}
		if took := time.Since(began); throttled < 5700 || throttled > 5900 || took < 11*time.Second {
			t.Errorf("%d were throttled, in %v of virtual time", throttled, took)
		}
		expect(t, "log lines", strings.Count(logs.String(), "wrong credentials"), 2)
		time.Sleep(time.Minute)
		if throttle.Refused(httptest.NewRequest("POST", "/", nil)) {
			t.Error("a later mistake was throttled")
		}
	})
}

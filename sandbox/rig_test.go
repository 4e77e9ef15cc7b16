package sandbox_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pixonce/pixonce/sandbox"
)

// rig is a sandbox in the lbpay dialect, a bare client of it and a receiver of its webhooks.
type rig struct {
	*sandbox.Sandbox
	t          *testing.T
	url, token string
	receiver   string

	mu       sync.Mutex
	received []string
	// answer gives the status for the nth webhook to arrive, from 1.
	answer func(n int, r *http.Request) int
}

// answer is a reply. Its status is zero if the connection was lost.
type answer struct {
	status int
	header http.Header
	text   string
}

// field reads a dotted path from the JSON body.
func (a answer) field(path string) string {
	var value any
	_ = json.Unmarshal([]byte(a.text), &value)
	for name := range strings.SplitSeq(path, ".") {
		object, _ := value.(map[string]any)
		value = object[name]
	}
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

func newRig(t *testing.T, options sandbox.Options) *rig {
	t.Helper()
	s, err := sandbox.New(options)
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{Sandbox: s, t: t}
	server, receiver := httptest.NewServer(s), httptest.NewServer(http.HandlerFunc(r.receive))
	t.Cleanup(func() { _ = s.Close(); server.Close(); receiver.Close() })
	r.url, r.receiver = server.URL, receiver.URL
	r.login()
	return r
}

func (r *rig) listen(answer func(n int, r *http.Request) int) {
	r.mu.Lock()
	r.answer = answer
	r.mu.Unlock()
	r.check(r.SetWebhook(r.receiver))
}

func (r *rig) receive(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	r.mu.Lock()
	r.received = append(r.received, string(body))
	n, answer := len(r.received), r.answer
	r.mu.Unlock()
	if answer != nil {
		w.WriteHeader(answer(n, request))
	}
}

func (r *rig) seen() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return append([]string(nil), r.received...)
}

// webhooks waits for every delivery that is due.
func (r *rig) webhooks() []string {
	ctx, cancel := context.WithTimeout(r.t.Context(), time.Minute)
	defer cancel()
	r.check(r.Flush(ctx))
	return r.seen()
}

func (r *rig) until(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatal("still waiting for " + what)
		}
	}
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) login() {
	form := url.Values{"grant_type": {"client_credentials"}, "client_id": {"sandbox"}, "client_secret": {"sandbox"}}
	r.token = r.send(r.t.Context(), "POST /v1/oauth2/token", "application/x-www-form-urlencoded", form.Encode()).field("access_token")
}

func (r *rig) do(call, body string) answer {
	return r.send(r.t.Context(), call, "application/json", body)
}

func (r *rig) send(ctx context.Context, call, contentType, body string) answer {
	method, path, _ := strings.Cut(call, " ")
	request, _ := http.NewRequestWithContext(ctx, method, r.url+path, strings.NewReader(body))
	request.Header.Set("Content-Type", contentType)
	request.Header.Set("Authorization", "Bearer "+r.token)
	request.Close = true // On a kept connection, Go would repeat a lost GET by itself.
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer{}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(text)}
}

// script sets faults whose delay never runs out by itself.
func (r *rig) script(faults ...sandbox.Fault) {
	r.check(r.SetFaults(sandbox.Plan{Next: faults, Delay: time.Hour}))
}

func withdrawalOf(key string, amount int) string {
	return fmt.Sprintf(`{"externalId":%q,"amount":%d,"pixKey":"ana@example.com"}`, key, amount)
}

func (r *rig) withdraw(key string, amount int) answer {
	return r.do("POST /v1/pix/withdraw", withdrawalOf(key, amount))
}

func (r *rig) charge(key string) answer {
	return r.do("POST /v1/pix/deposit/immediate-charge", fmt.Sprintf(`{"externalId":%q,"amount":100,"expiresIn":600}`, key))
}

func (r *rig) lookUp(key string) answer { return r.do("GET /v1/pix/withdraw/"+key, "") }

func (r *rig) moved() int { return len(r.Books().Movements(0)) }

func nthKey(n int) string { return fmt.Sprintf("00000000-0000-4000-8000-%012d", n) }

func expect[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

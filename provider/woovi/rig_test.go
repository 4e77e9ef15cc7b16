package woovi_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/woovi"
	"github.com/pixonce/pixonce/sandbox"
)

const (
	keyText = "7d1f3c52-8a4e-4b6f-9c21-0e5a7b3d9f10"
	secret  = "a-secret-of-our-own"
)

var (
	key   = uuid.MustParse(keyText)
	payee = pix.Key{Type: pix.KeyEmail, Value: "seller@example.com"}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func orderOf(kind payment.Kind) provider.Order {
	order := provider.Order{Kind: kind, Key: key, Amount: 100, Since: time.Now()}
	switch kind {
	case payment.Withdrawal:
		order.PixKey = payee
	case payment.Refund:
		order.Original = "E1"
	default:
	}
	return order
}

func configFor(url string) woovi.Config {
	return woovi.Config{URL: url, AppID: "sandbox", AccountID: "sandbox", WebhookSecret: secret}
}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func newSandbox(t *testing.T, options sandbox.Options) *sandbox.Sandbox {
	options.Dialect = "woovi"
	s := must(sandbox.New(options))
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// script maps "METHOD /path", after /api/v1, to a body, which may start with a status and a space.
// KEY in either stands for the test's key. Any other call gets a 500.
type script map[string]string

// mock is a provider that follows a script.
type mock struct {
	*woovi.Adapter
	mu    sync.Mutex
	calls []string
}

func newMock(t *testing.T, replies script) *mock {
	m := &mock{}
	url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call := r.Method + " " + strings.ReplaceAll(strings.TrimPrefix(r.URL.Path, "/api/v1"), keyText, "KEY")
		if r.URL.Query().Has("charge") {
			call += "?charge"
		}
		m.mu.Lock()
		m.calls = append(m.calls, call)
		m.mu.Unlock()
		body, scripted := replies[call]
		if !scripted {
			w.WriteHeader(http.StatusInternalServerError)
		} else if status, rest, _ := strings.Cut(body, " "); len(status) == 3 && status[0] == '4' {
			w.WriteHeader(400 + int(status[1]-'0')*10 + int(status[2]-'0'))
			body = rest
		}
		_, _ = io.WriteString(w, strings.ReplaceAll(body, "KEY\"", keyText+"\""))
	}))
	m.Adapter = must(woovi.New(configFor(url)))
	return m
}

func (m *mock) called() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return strings.Join(m.calls, ", ")
}

func lastPage(name string, rows ...string) string {
	return `{"pageInfo":{"hasNextPage":false},"` + name + `":[` + strings.Join(rows, ",") + `]}`
}

func listAll(t *testing.T, adapter provider.Lister, window provider.Window) (all []provider.Observation, err error) {
	for page, err := range adapter.List(t.Context(), window) {
		if err != nil {
			return all, err
		}
		all = append(all, page...)
	}
	return all, nil
}

func today() provider.Window {
	return provider.Window{From: time.Now().Add(-24 * time.Hour), To: time.Now().Add(time.Minute)}
}

func webhookRequest(header ...string) *http.Request {
	request := httptest.NewRequest(http.MethodPost, "/webhooks/main", nil)
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	return request
}

var (
	outcomes = []string{"unclear", "found", "no_such_key", "duplicate", "refused", "no_balance", "unavailable", "not_sent", "unreadable", "mentioned"}
	states   = []string{"in_progress", "paid", "failed", "expired", "draft"}
)

// tell writes observations in few words, for tables.
func tell(all ...provider.Observation) string {
	var lines []string
	for _, seen := range all {
		words := []string{outcomes[seen.Outcome], seen.Code}
		if seen.Key == key {
			words = append(words, "KEY")
		}
		if r := seen.Record; r != nil {
			words = append(words, string(r.Kind), states[r.State], r.Amount.Decimal(), string(r.EndToEndID), string(r.Original))
		}
		for _, m := range seen.Movements {
			words = append(words, string(m.Direction), m.Amount.Decimal(), string(m.EndToEndID), string(m.Original), string(m.Payer))
		}
		lines = append(lines, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
	}
	return strings.Join(lines, "; ")
}

package sandbox

import (
	"crypto/rand"
	"crypto/subtle"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	tokenLife = time.Hour
	// maxTokens bounds memory against a client that asks for a token on every call.
	maxTokens = 10_000
)

// tokens are the OAuth2 bearer tokens in force. A restart forgets them.
type tokens struct {
	mu      sync.Mutex
	expires map[string]time.Time
	issued  []string // oldest first
}

// isClient checks a client id and secret against the options.
func (s *Sandbox) isClient(id, secret string) bool {
	return id == s.options.ClientID && subtle.ConstantTimeCompare([]byte(secret), []byte(s.options.ClientSecret)) == 1
}

// issue makes a token that lasts for tokenLife.
func (t *tokens) issue() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.expires == nil {
		t.expires = map[string]time.Time{}
	}
	if len(t.issued) == maxTokens {
		delete(t.expires, t.issued[0])
		t.issued = t.issued[1:]
	}
	token := rand.Text()
	t.expires[token], t.issued = time.Now().Add(tokenLife), append(t.issued, token)
	return token
}

func (t *tokens) valid(r *http.Request) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return time.Now().Before(t.expires[bearer(r)])
}

func (t *tokens) revoke(r *http.Request) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.expires, bearer(r))
}

func bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return token
}

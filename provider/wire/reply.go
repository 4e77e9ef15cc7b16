package wire

import (
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/pixonce/pixonce/provider"
)

// maxRetryAfter keeps one wild header from stalling a provider for days.
const maxRetryAfter = time.Hour

// Reply is a complete answer, of any status.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte

	client *Client
	token  string
}

// OK reports whether the status is 2xx.
func (r Reply) OK() bool { return r.Status/100 == 2 }

// Detail is the status and the body, bounded and with our secrets blanked out.
func (r Reply) Detail() string {
	return "HTTP " + strconv.Itoa(r.Status) + " " + Text(r.client.redact(string(r.Body), r.token))
}

// RetryAfter is the wait that the Retry-After header asks for: zero without one, an hour at most.
func (r Reply) RetryAfter() time.Duration {
	text := r.Header.Get("Retry-After")
	if text == "" {
		return 0
	}
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	if at, err := http.ParseTime(text); err == nil {
		return min(max(time.Until(at), 0), maxRetryAfter)
	}
	return 0
}

// Observe reports the reply as the given outcome, with the provider's code for it, if any.
func (r Reply) Observe(outcome provider.Outcome, code string) provider.Observation {
	return provider.Observation{Outcome: outcome, Code: Code(code), Detail: r.Detail(), RetryAfter: r.RetryAfter()}
}

// Err reports a reply that is of no use as an error. Its text has the body, which may hold personal data.
func (r Reply) Err() error {
	return &ReplyError{Status: r.Status, Detail: r.Detail(), RetryAfter: r.RetryAfter()}
}

// ReplyError is an answer that was not the one wanted.
type ReplyError struct {
	Status     int
	Detail     string
	RetryAfter time.Duration
}

func (e *ReplyError) Error() string { return "the provider answered " + e.Detail }

// Failure reports an error from Do: NotSent if that is certain, and otherwise Unclear.
func Failure(err error) provider.Observation {
	observation := provider.Observation{Outcome: provider.Unclear, Detail: Text(err.Error())}
	if errors.Is(err, ErrNotSent) {
		observation.Outcome = provider.NotSent
	}
	if refusal, ok := errors.AsType[*ReplyError](err); ok {
		observation.RetryAfter = refusal.RetryAfter
	}
	return observation
}

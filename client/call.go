package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"time"

	"github.com/pixonce/pixonce/payment"
)

const (
	// maxReplyBytes is above the largest page or result file that a gateway gives.
	maxReplyBytes = 256 << 20
	firstBackoff  = 100 * time.Millisecond
	maxBackoff    = 5 * time.Second
)

// request is one call, the same on every try.
type request struct {
	method string
	path   string
	query  url.Values
	body   []byte
	// contentType is JSON's if empty.
	contentType string
	// storesNothing marks a POST that only reads.
	storesNothing bool
	// wait is how long the gateway may hold its reply.
	wait time.Duration
}

func (r request) writes() bool { return r.method == http.MethodPost && !r.storesNothing }

// file is an answer that is not JSON.
type file []byte

func decodeAnswer(body []byte, into any) bool {
	if raw, ok := into.(*file); ok {
		*raw = body
		return true
	}
	return json.Unmarshal(body, into) == nil
}

// get reads a T. The function genuine tells the gateway's answer from other JSON, such as a proxy's.
func get[T any](ctx context.Context, c *Client, r request, genuine func(T) bool) (T, error) {
	r.method = http.MethodGet
	answer, _, err := call(ctx, c, r, genuine)
	return answer, err
}

// post writes body, which may be nil, and reports whether the gateway had taken it before.
func post[T any](ctx context.Context, c *Client, path string, body any, genuine func(T) bool) (answer T, replayed bool, err error) {
	var encoded bytes.Buffer
	if body != nil {
		encoder := json.NewEncoder(&encoded)
		encoder.SetEscapeHTML(false) // escapes would count against the limit on metadata
		if err := encoder.Encode(body); err != nil {
			return answer, false, payment.Errorf(payment.InvalidRequest, "the request cannot be written as JSON: %v", err)
		}
	}
	answer, header, err := call(ctx, c, request{method: http.MethodPost, path: path, body: encoded.Bytes()}, genuine)
	return answer, header.Get("Idempotent-Replayed") == "true", err
}

// call tries a request until the gateway answers it or the time is up.
func call[T any](ctx context.Context, c *Client, r request, genuine func(T) bool) (T, http.Header, error) {
	var none T
	giveUp := time.Now().Add(c.retryFor)
	inDoubt := false // an earlier try may have been stored
	for tries := 0; ; tries++ {
		var answer T
		header, miss := c.try(ctx, r, func(body []byte) bool { return decodeAnswer(body, &answer) && genuine(answer) })
		if miss == nil {
			return answer, header, nil
		}
		if miss.refusal != nil && (!inDoubt || restsOnStoredState(miss.refusal.Code)) {
			return none, nil, miss.refusal
		}
		inDoubt = inDoubt || r.writes() && !miss.neverLeft
		pause := max(backoff(tries), miss.retryAfter)
		if !miss.passing || pause > time.Until(giveUp) {
			return none, nil, r.unanswered(miss.cause)
		}
		if err := sleep(ctx, pause); err != nil {
			if !errors.Is(miss.cause, err) {
				miss.cause = fmt.Errorf("%w, after: %w", err, miss.cause)
			}
			return none, nil, r.unanswered(miss.cause)
		}
	}
}

// restsOnStoredState reports whether a refusal proves that no earlier try was stored either: had one
// been, this one would have been its replay.
func restsOnStoredState(code payment.Code) bool {
	return code == payment.ExternalIDReused || code == payment.TooLate || code == payment.AlreadyResolved
}

func (r request) unanswered(cause error) error {
	if r.writes() {
		cause = fmt.Errorf("%w (%w)", ErrUnknown, cause)
	}
	return &payment.Error{Code: payment.Unavailable, Message: cause.Error(), Cause: cause}
}

// try makes one exchange. It sends no Idempotency-Key header, which would license net/http to repeat
// the request unseen.
func (c *Client) try(ctx context.Context, r request, decode func([]byte) bool) (http.Header, *miss) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout+r.wait)
	defer cancel()
	target := c.baseURL + r.path
	if len(r.query) > 0 {
		target += "?" + r.query.Encode()
	}
	outgoing, err := http.NewRequestWithContext(ctx, r.method, target, bytes.NewReader(r.body))
	if err != nil {
		return nil, &miss{cause: err, neverLeft: true}
	}
	outgoing.Header.Set("Authorization", "Bearer "+c.apiKey)
	outgoing.Header.Set("User-Agent", "pixonce-client")
	if len(r.body) > 0 {
		outgoing.Header.Set("Content-Type", cmp.Or(r.contentType, "application/json"))
	}
	response, err := c.http.Do(outgoing)
	if err != nil {
		return nil, noReply(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	if err != nil {
		return nil, noReply(err)
	}
	if response.StatusCode/100 == 2 && decode(body) {
		return response.Header, nil
	}
	return nil, judge(response, body)
}

// backoff doubles with each failure. Its jitter keeps a fleet from coming back all at once.
func backoff(failures int) time.Duration {
	ceiling := min(firstBackoff<<min(failures, 10), maxBackoff)
	return ceiling/2 + rand.N(ceiling/2)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

package sandbox

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"time"
)

// maxBody is the size in bytes past which a request is refused.
const maxBody = 1 << 20

// serve wraps a dialect's handler in credentials, faults and the audit.
func (s *Sandbox) serve(r route, w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, request.Body, maxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		s.dialect.refusal(http.StatusRequestEntityTooLarge).send(w)
		return
	} else if err != nil {
		panic(http.ErrAbortHandler)
	}
	request.Body = io.NopCloser(bytes.NewReader(body))
	c := &call{Request: request, body: body, sandbox: s, at: time.Now().UTC(), fault: None, header: w.Header()}
	down := s.faults.isDown()
	authorized := r.role == public || s.dialect.authorized(request)
	switch {
	case down && (!authorized || r.role == public || r.role == setup):
		unavailable(w)
		return
	case down:
		c.fault = ErrorBefore
	case !authorized:
		s.dialect.refusal(http.StatusUnauthorized).send(w)
		return
	case r.role == read:
		c.fault = s.faults.draw(reads, callFaults)
		c.dawdle()
	}
	c.respond(w, r.handle(c))
}

// respond sends the handler's reply, or what the fault puts in its place. The audit hears first,
// so that it is up to date by the time the client can ask for it.
func (c *call) respond(w http.ResponseWriter, r reply) {
	s := c.sandbox
	s.webhooks.wake()
	switch c.fault {
	case LostRequest, LostReply, LateRequest, LaggingLookup:
		c.report(0)
		panic(http.ErrAbortHandler)
	case ErrorBefore, ErrorAfter:
		c.report(http.StatusServiceUnavailable)
		unavailable(w)
		return
	case Garbage:
		c.report(http.StatusOK)
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, "<html><body>Please wait while we check your browser")
		return
	case RateLimited:
		w.Header().Set("Retry-After", "1")
		r = s.dialect.refusal(http.StatusTooManyRequests)
	case ExpiredToken:
		s.tokens.revoke(c.Request)
		r = s.dialect.refusal(http.StatusUnauthorized)
	default:
	}
	c.report(r.status)
	r.send(w)
}

// unavailable answers as a load balancer would, in no dialect.
func unavailable(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/html")
	w.WriteHeader(http.StatusServiceUnavailable)
	_, _ = io.WriteString(w, "<html><body><h1>503 Service Unavailable</h1></body></html>\n")
}

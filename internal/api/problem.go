package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/pixonce/pixonce/payment"
)

// Codes that only HTTP has.
const (
	methodNotAllowed payment.Code = "method_not_allowed"
	requestTimeout   payment.Code = "request_timeout"
	throttled        payment.Code = "throttled"
)

const retryAfterSeconds = "1"

// codes gives each code its status.
var codes = map[payment.Code]struct {
	status  int
	meaning string
}{
	payment.InvalidRequest:   {http.StatusBadRequest, "A value is bad, or a field or parameter is unknown, repeated or empty."},
	payment.Unauthorized:     {http.StatusUnauthorized, "The credentials are missing, unknown or revoked."},
	payment.Forbidden:        {http.StatusForbidden, "The key's role does not reach this route."},
	payment.NotFound:         {http.StatusNotFound, "Nothing is stored under this id, or no route has this path."},
	methodNotAllowed:         {http.StatusMethodNotAllowed, "The path takes other methods, which Allow lists."},
	requestTimeout:           {http.StatusRequestTimeout, "The body did not arrive in time. Repeat the request."},
	payment.TooLate:          {http.StatusConflict, "The operation may have reached the provider, or has succeeded."},
	payment.AlreadyResolved:  {http.StatusConflict, "The case was resolved in another way."},
	payment.Conflict:         {http.StatusConflict, "The present state does not allow this."},
	payment.CursorLost:       {http.StatusGone, "A restore has rewound the history that the cursor is from."},
	payment.TooLarge:         {http.StatusRequestEntityTooLarge, "The body is past its limit."},
	payment.ExternalIDReused: {http.StatusUnprocessableEntity, "The externalId belongs to an operation with other content."},
	throttled:                {http.StatusTooManyRequests, "The credentials are wrong, as those of many requests have been. Valid ones are never throttled."},
	payment.Internal:         {http.StatusInternalServerError, "A fault in pixonce. The outcome is unknown: repeat the request, with the same id."},
	payment.Unavailable:      {http.StatusServiceUnavailable, "The outcome is unknown: repeat the request, with the same id."},
}

// Problem is an error, as RFC 9457 has it.
type Problem struct {
	Type   string       `json:"type" doc:"Always about:blank; the code tells problems apart."`
	Title  string       `json:"title" doc:"The name of the HTTP status."`
	Status int          `json:"status" doc:"The HTTP status."`
	Code   payment.Code `json:"code" doc:"The stable cause."`
	Detail string       `json:"detail" doc:"The cause in a sentence, for people. Its wording may change."`
	Fields []string     `json:"fields,omitempty" doc:"The fields, parameters or headers at fault."`
}

// problemOf gives what a caller may see of an error.
func problemOf(err error) Problem {
	coded, ok := errors.AsType[*payment.Error](err)
	if !ok || coded.Code == payment.Internal || codes[coded.Code].status == 0 {
		coded = payment.Errorf(payment.Internal, "the gateway hit a fault of its own, and has logged it; repeat the request, with the same id")
	}
	status := codes[coded.Code].status
	return Problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Code: coded.Code, Detail: coded.Message, Fields: coded.Fields}
}

func (c *call) refuse(err error) {
	problem := problemOf(err)
	c.status = problem.Status
	c.writer.Header().Del(replayedHeader)
	if problem.Code == payment.Unavailable || problem.Code == throttled {
		c.writer.Header().Set("Retry-After", retryAfterSeconds)
	}
	body, _ := json.Marshal(problem) // a Problem always marshals
	_ = c.send(problemType, encoded(append(body, '\n')))
}

// report logs a failure of ours. A refusal's message may quote the request, so only its code is logged.
func (s *server) report(pattern string, err error) {
	switch code := problemOf(err).Code; {
	case code == payment.Internal:
		s.Logger.Error("a request failed", "route", pattern, "error", cmp.Or(errors.Unwrap(err), err))
	case code == payment.Unavailable && !errors.Is(err, context.Canceled):
		s.outages.Do(func() {
			s.Logger.Warn("requests are getting 503", "route", pattern, "reason", err, "cause", errors.Unwrap(err))
		})
	default:
		s.Logger.Debug("a request was refused", "route", pattern, "code", code)
	}
}

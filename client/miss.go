package client

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/pixonce/pixonce/payment"
)

// miss is a try that did not bring the answer asked for.
type miss struct {
	cause error
	// refusal is set when the gateway itself said that this try stored nothing.
	refusal *payment.Error
	// neverLeft is set when no connection was made.
	neverLeft bool
	// passing is set when another try may do better, after retryAfter.
	passing    bool
	retryAfter time.Duration
}

func noReply(err error) *miss {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err // the URL holds the caller's id, which should stay out of logs
	}
	network, ok := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return &miss{
		cause:     fmt.Errorf("no reply from the gateway: %w", err),
		neverLeft: ok && network.Op == "dial",
		passing:   !untrusted && !errors.Is(err, http.ErrSchemeMismatch),
	}
}

// problem is what the gateway adds to RFC 9457's problem details.
type problem struct {
	Status int          `json:"status"`
	Code   payment.Code `json:"code"`
	Detail string       `json:"detail"`
	Fields []string     `json:"fields"`
}

// refusals are the codes that say "this request stored nothing". One that is not listed proves nothing.
var refusals = map[payment.Code]bool{
	payment.InvalidRequest: true, payment.Unauthorized: true, payment.Forbidden: true, payment.NotFound: true,
	payment.ExternalIDReused: true, payment.TooLate: true, payment.AlreadyResolved: true, payment.Conflict: true,
	payment.CursorLost: true, payment.TooLarge: true,
}

// judge reads a reply that is not the answer asked for. Only the gateway's own problem details can
// be a refusal: a proxy may give a 4xx for a request that it has already passed on.
func judge(response *http.Response, body []byte) *miss {
	status := response.StatusCode
	m := &miss{
		passing:    status/100 == 2 || status >= 500 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests,
		retryAfter: retryAfter(response.Header.Get("Retry-After")),
	}
	var p problem
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	switch {
	case status/100 == 3:
		m.cause = fmt.Errorf("HTTP %d is a redirect, which is never followed; give the gateway's own URL", status)
	case mediaType != "application/problem+json", json.Unmarshal(body, &p) != nil, p.Code == "", p.Status != status:
		m.cause = fmt.Errorf("HTTP %d with a body that is not pixonce's; check the URL and any proxy", status)
	default:
		m.cause = fmt.Errorf("HTTP %d %s: %s", status, p.Code, p.Detail)
		if !m.passing && refusals[p.Code] {
			m.refusal = &payment.Error{Code: p.Code, Message: p.Detail, Fields: p.Fields}
		}
	}
	return m
}

// retryAfter reads the header of that name: seconds, or a date.
func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	return 0
}

package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pixonce/pixonce/client"
	"github.com/pixonce/pixonce/payment"
)

var payout = payment.WithdrawalRequest{ExternalID: "order-1", Amount: 100, PixKey: "ana@example.com"}

// A turn is what one try meets.
type turn func(*http.Request) (*http.Response, error)

func reply(status int, contentType, body string, header ...string) turn {
	return func(*http.Request) (*http.Response, error) {
		w := httptest.NewRecorder()
		w.Header().Set("Content-Type", contentType)
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
		return w.Result(), nil
	}
}

func problem(status int, code payment.Code, header ...string) turn {
	return reply(status, "application/problem+json",
		fmt.Sprintf(`{"status": %d, "code": %q, "detail": "the reason", "fields": ["amount"]}`, status, code), header...)
}

var (
	stored  = reply(201, "application/json", `{"externalId": "order-1", "status": "PENDING"}`)
	reset   = turn(func(*http.Request) (*http.Response, error) { return nil, io.ErrUnexpectedEOF })
	noDial  = turn(func(*http.Request) (*http.Response, error) { return nil, &net.OpError{Op: "dial", Err: io.EOF} })
	silence = turn(func(r *http.Request) (*http.Response, error) {
		<-r.Context().Done()
		return nil, r.Context().Err()
	})
)

// script plays its turns in order, and then the last one for ever.
type script struct {
	turns  []turn
	bodies []string
	times  []time.Time
}

func (s *script) RoundTrip(r *http.Request) (*http.Response, error) {
	var body []byte
	if r.Body != nil {
		body, _ = io.ReadAll(r.Body)
	}
	s.bodies, s.times = append(s.bodies, string(body)), append(s.times, time.Now())
	return s.turns[min(len(s.bodies), len(s.turns))-1](r)
}

func scripted(t *testing.T, turns ...turn) (*client.Client, *script) {
	s := &script{turns: turns}
	return connect(t, "http://gateway.test", client.Options{Transport: s}), s
}

func connect(t *testing.T, url string, options client.Options) *client.Client {
	t.Helper()
	c, err := client.New(url, "key", options)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestAWriteIsRefusedOnlyWhenNothingWasStored(t *testing.T) {
	const unknown, many = payment.Unavailable, 0
	invalid := problem(400, payment.InvalidRequest)
	for name, test := range map[string]struct {
		turns []turn
		want  payment.Code
		tries int
	}{
		"stored":                     {[]turn{stored}, "", 1},
		"stored after every trouble": {[]turn{noDial, reset, silence, problem(503, payment.Unavailable), reply(429, "text/plain", ""), stored}, "", 6},
		"refused":                    {[]turn{invalid}, payment.InvalidRequest, 1},
		"refused after no dial":      {[]turn{noDial, invalid}, payment.InvalidRequest, 2},
		"refused after a reset":      {[]turn{reset, invalid}, unknown, 2},
		"refused after a timeout":    {[]turn{silence, problem(401, payment.Unauthorized)}, unknown, 2},
		"refused after a 503":        {[]turn{problem(503, payment.Unavailable), noDial, problem(404, payment.NotFound)}, unknown, 3},
		"refused after garbage":      {[]turn{reply(200, "text/html", "<p>"), invalid}, unknown, 2},
		"reused after a reset":       {[]turn{reset, problem(422, payment.ExternalIDReused)}, payment.ExternalIDReused, 2},
		"a proxy's page":             {[]turn{reply(403, "text/html", "<h1>Forbidden</h1>")}, unknown, 1},
		"a proxy's JSON":             {[]turn{reply(401, "application/json", `{"status": 401, "code": "unauthorized"}`)}, unknown, 1},
		"a proxy's problem":          {[]turn{reply(400, "application/problem+json", `{"status": 400, "title": "Bad"}`)}, unknown, 1},
		"a proxy's own code":         {[]turn{problem(400, "upstream_reset")}, unknown, 1},
		"a rewritten status":         {[]turn{reply(400, "application/problem+json", `{"status": 503, "code": "conflict"}`)}, unknown, 1},
		"a refusal's code in a 500":  {[]turn{problem(500, payment.Conflict)}, unknown, many},
		"a proxy's timeout":          {[]turn{reply(408, "text/plain", "")}, unknown, many},
		"an empty success":           {[]turn{reply(200, "application/json", `{}`)}, unknown, many},
		"another id's success":       {[]turn{reply(200, "application/json", `{"externalId": "x", "status": "FAILED"}`)}, unknown, many},
		"never reached":              {[]turn{noDial}, unknown, many},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, s := scripted(t, test.turns...)
				receipt, err := c.Withdraw(t.Context(), payout)
				if payment.CodeOf(err) != test.want || errors.Is(err, client.ErrUnknown) != (test.want == unknown) || (err == nil) != (receipt.Status != "") {
					t.Fatalf("got %+v and %v (%s), want %q", receipt, err, payment.CodeOf(err), test.want)
				}
				if tries := len(s.bodies); tries != test.tries && (test.tries != many || tries < 5) {
					t.Errorf("made %d tries", tries)
				}
				if distinct := slices.Compact(s.bodies); len(distinct) != 1 || !strings.Contains(distinct[0], `"externalId":"order-1"`) {
					t.Errorf("sent %q", distinct)
				}
			})
		})
	}
}

func TestPauses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		date := time.Now().Add(20 * time.Second).UTC().Format(http.TimeFormat)
		c, s := scripted(t, problem(503, payment.Unavailable, "Retry-After", "7"), reply(429, "", "", "Retry-After", date), stored)
		if _, err := c.Withdraw(t.Context(), payout); err != nil || s.times[1].Sub(s.times[0]) != 7*time.Second || s.times[2].Sub(s.times[0]) != 20*time.Second {
			t.Errorf("with Retry-After: %v, at %v", err, s.times)
		}

		c, s = scripted(t, problem(503, payment.Unavailable, "Retry-After", "3600"))
		if _, err := c.Withdraw(t.Context(), payout); !errors.Is(err, client.ErrUnknown) || time.Since(s.times[0]) != 0 {
			t.Errorf("with a Retry-After past the budget: %v, after %v", err, time.Since(s.times[0]))
		}

		c, s = scripted(t, reset)
		c.Withdraw(t.Context(), payout) //nolint:errcheck // only the times matter
		last := len(s.times) - 1
		if s.times[1].Sub(s.times[0]) > 100*time.Millisecond || s.times[last].Sub(s.times[last-1]) < 2*time.Second || time.Since(s.times[0]) > client.DefaultRetryFor {
			t.Errorf("with backoff: at %v", s.times)
		}
	})
}

func TestAnEndedContextLeavesTheOutcomeUnknown(t *testing.T) {
	for _, meets := range []turn{silence, reset} {
		synctest.Test(t, func(t *testing.T) {
			c, _ := scripted(t, meets)
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			_, err := c.Cancel(ctx, "order-1")
			if !errors.Is(err, client.ErrUnknown) || !errors.Is(err, context.DeadlineExceeded) || strings.Contains(err.Error(), "order-1") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAReadTrustsOnlyTheGateway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := scripted(t, reset, problem(404, payment.NotFound))
		_, err := c.Operation(t.Context(), "order-1", 0)
		if refusal, _ := errors.AsType[*payment.Error](err); refusal.Code != payment.NotFound || refusal.Message != "the reason" || refusal.Fields[0] != "amount" {
			t.Errorf("the gateway's 404: %+v", refusal)
		}
		c, _ = scripted(t, reply(404, "text/plain", "404 page not found"))
		if _, err := c.Operation(t.Context(), "order-1", 0); payment.CodeOf(err) != payment.Unavailable || errors.Is(err, client.ErrUnknown) {
			t.Errorf("a proxy's 404: %v", err)
		}
		c, _ = scripted(t, reply(200, "application/json", `{"ok": true}`))
		_, walletErr := c.Wallet(t.Context(), "ana")
		_, casesErr := c.Cases(t.Context(), payment.Paging{})
		_, eventsErr := c.Events(t.Context(), payment.Paging{}, 0)
		if walletErr == nil || casesErr == nil || eventsErr == nil {
			t.Errorf("other JSON was taken for an empty answer: %v, %v, %v", walletErr, casesErr, eventsErr)
		}
	})
}

func TestNothingIsSentWithoutAnID(t *testing.T) {
	c, s := scripted(t, stored)
	ctx := t.Context()
	second := func(_ any, err error) error { return err }
	_, _, resolveErr := c.Resolve(ctx, "", payment.ResolveRequest{})
	for i, err := range []error{
		second(c.Withdraw(ctx, payment.WithdrawalRequest{})), second(c.Deposit(ctx, payment.DepositRequest{})),
		second(c.Refund(ctx, payment.RefundRequest{})), second(c.Transfer(ctx, payment.TransferRequest{})),
		second(c.Cancel(ctx, "")), second(c.Cancel(ctx, "..")), second(c.Operation(ctx, "", 0)), resolveErr,
		second(c.Withdraw(ctx, payment.WithdrawalRequest{ExternalID: "a", Metadata: json.RawMessage("{")})),
	} {
		if payment.CodeOf(err) != payment.InvalidRequest || len(s.bodies) > 0 {
			t.Errorf("call %d: %v, after %d requests", i, err, len(s.bodies))
		}
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	for _, status := range []int{301, 302, 303, 307, 308} {
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			http.Redirect(w, r, "/elsewhere", status)
		}))
		_, err := connect(t, server.URL, client.Options{}).Withdraw(t.Context(), payout)
		if server.Close(); !errors.Is(err, client.ErrUnknown) || requests.Load() != 1 {
			t.Errorf("%d: %v, after %d requests", status, err, requests.Load())
		}
	}
}

// net/http repeats some requests by itself when a warm connection dies. The client would then see
// only the refusal, and not the try before it that was stored.
func TestAReplyLostOnAWarmConnectionIsNoticed(t *testing.T) {
	var mu sync.Mutex
	var paths []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		switch paths = append(paths, r.RequestURI); len(paths) {
		case 1:
			fmt.Fprint(w, `{"externalId": "a/b?c", "status": "PENDING"}`)
		case 2:
			panic(http.ErrAbortHandler)
		default:
			w.Header().Set("Content-Type", "application/problem+json")
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprint(w, `{"status": 401, "code": "unauthorized"}`)
		}
	}))
	c := connect(t, server.URL+"/pix/", client.Options{})
	_, readErr := c.Operation(t.Context(), "a/b?c", time.Second)
	_, err := c.Withdraw(t.Context(), payout)
	server.Close()
	want := []string{"/pix/v1/operations/a%2Fb%3Fc?wait=1s", "/pix/v1/withdrawals", "/pix/v1/withdrawals"}
	if readErr != nil || !errors.Is(err, client.ErrUnknown) || !slices.Equal(paths, want) {
		t.Errorf("got %v and %v, after %q", readErr, err, paths)
	}
}

func TestNewRefusesBadSettings(t *testing.T) {
	for _, bad := range [][2]string{
		{"", "key"}, {"localhost:8080", "key"}, {"ftp://host", "key"}, {"http://", "key"}, {"http://user:hunter2@host", "key"},
		{"http://host/?a=1", "key"}, {"http://host", ""}, {"http://host", "hunter2\n"},
	} {
		if _, err := client.New(bad[0], bad[1], client.Options{}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", bad, err)
		}
	}
}

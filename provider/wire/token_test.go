package wire_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/wire"
)

var withToken = wire.Config{
	Token: &wire.Request{
		Method: http.MethodPost, Path: "/token", Body: []byte("hunter2"),
		Header: http.Header{"Authorization": {"Basic aHVudGVyMg=="}},
	},
	Secrets: []string{"hunter2"},
}

func TestCallersShareOneTokenAndOneRenewal(t *testing.T) {
	var issued, oldestValid atomic.Int32
	client, _ := serve(t, withToken, func(w http.ResponseWriter, r *http.Request) {
		var number int32
		if r.URL.Path == "/token" {
			fmt.Fprintf(w, `{"access_token":"token-%d","expires_in":"3600"}`, issued.Add(1))
		} else if _, err := fmt.Sscanf(r.Header.Get("Authorization"), "Bearer token-%d", &number); err != nil || number < oldestValid.Load() {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	burst := func() (refused int32) {
		var count atomic.Int32
		var calls sync.WaitGroup
		for range 50 {
			calls.Go(func() {
				if reply, err := client.Do(t.Context(), pay); err != nil || !reply.OK() {
					count.Add(1)
				}
			})
		}
		calls.Wait()
		return count.Load()
	}
	if refused := burst(); refused != 0 || issued.Load() != 1 {
		t.Fatalf("%d refused, %d tokens", refused, issued.Load())
	}
	oldestValid.Store(2)
	if burst() == 0 {
		t.Fatal("a refused call was repeated")
	}
	if refused := burst(); refused != 0 || issued.Load() != 2 {
		t.Fatalf("%d refused, %d tokens", refused, issued.Load())
	}
}

func TestExpiredTokenIsRenewedUnasked(t *testing.T) {
	var issued atomic.Int32
	client, _ := serve(t, withToken, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/token" {
			fmt.Fprintf(w, `{"access_token":"token-%d","expires_in":0.000000001}`, issued.Add(1))
		}
	})
	mustDo(t, client, pay)
	mustDo(t, client, pay)
	if issued.Load() != 2 {
		t.Errorf("%d tokens", issued.Load())
	}
}

func TestWithoutATokenNothingIsSent(t *testing.T) {
	for name, test := range map[string]struct {
		status int
		body   string
		wait   time.Duration
	}{
		"refused":      {401, "hunter2 and aHVudGVyMg== are wrong", 3 * time.Second},
		"rate limited": {429, "", 3 * time.Second},
		"other shape":  {200, `{"token":"hunter3"}`, 0},
		"reply lost":   {},
	} {
		t.Run(name, func(t *testing.T) {
			client, _ := serve(t, withToken, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path != "/token" {
					t.Error("the request left")
				}
				if test.status == 0 {
					panic(http.ErrAbortHandler)
				}
				w.Header().Set("Retry-After", "3")
				w.WriteHeader(test.status)
				_, _ = io.WriteString(w, test.body)
			})
			_, err := client.Do(t.Context(), pay)
			wantFailure(t, err, provider.NotSent)
			got := wire.Failure(err)
			if got.RetryAfter != test.wait || strings.Contains(got.Detail, "hunter") || strings.Contains(got.Detail, "aHVu") {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestOneCallerGivingUpDoesNotLoseTheToken(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	gaveUp := make(chan struct{})
	var issued atomic.Int32
	client, _ := serve(t, withToken, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/token" {
			cancel()
			<-gaveUp
			fmt.Fprintf(w, `{"access_token":"token-%d"}`, issued.Add(1))
		}
	})
	_, err := client.Do(ctx, pay)
	close(gaveUp)
	wantFailure(t, err, provider.NotSent)
	if mustDo(t, client, pay); issued.Load() != 1 {
		t.Errorf("%d tokens", issued.Load())
	}
}

func TestEchoedSecretsAreBlanked(t *testing.T) {
	client, _ := serve(t, withToken, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/token":
			fmt.Fprint(w, `{"access_token":"sesame"}`)
		case "/malformed":
			conn, _, _ := http.NewResponseController(w).Hijack()
			fmt.Fprint(conn, "sesame\r\n\r\n")
			_ = conn.Close()
		default:
			fmt.Fprint(w, r.Header.Get("Authorization"), " hunter2")
		}
	})
	if got := mustDo(t, client, pay).Detail(); got != "HTTP 200 Bearer [secret] [secret]" {
		t.Errorf("got %q", got)
	}
	_, err := client.Do(t.Context(), wire.Request{Method: http.MethodPost, Path: "/malformed", JSON: 1})
	if err == nil || !strings.Contains(err.Error(), "[secret]") {
		t.Errorf("got %v", err)
	}
}

package wire_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/wire"
)

var pay = wire.Request{Method: http.MethodPost, Path: "/pay", JSON: map[string]int{"amount": 1}}

func serve(t testing.TB, config wire.Config, handler http.HandlerFunc) (*wire.Client, *httptest.Server) {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	config.URL = server.URL
	return mustNew(t, config), server
}

func mustNew(t testing.TB, config wire.Config) *wire.Client {
	t.Helper()
	client, err := wire.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func mustDo(t testing.TB, client *wire.Client, request wire.Request) wire.Reply {
	t.Helper()
	reply, err := client.Do(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func wantFailure(t *testing.T, err error, want provider.Outcome) {
	t.Helper()
	if err == nil {
		t.Fatal("the call succeeded")
	}
	if got := wire.Failure(err); got.Outcome != want {
		t.Fatalf("outcome %d, want %d: %s", got.Outcome, want, got.Detail)
	}
}

func TestMoneyRequestIsNotResentOnADeadConnection(t *testing.T) {
	for _, method := range []string{http.MethodPost, http.MethodPut} {
		for _, stopsListening := range []bool{false, true} {
			t.Run(fmt.Sprint(method, " stops listening ", stopsListening), func(t *testing.T) {
				var payments atomic.Int32
				var listener atomic.Value
				client, server := serve(t, wire.Config{}, func(_ http.ResponseWriter, r *http.Request) {
					if r.URL.Path != "/pay" {
						return
					}
					_, _ = io.Copy(io.Discard, r.Body)
					payments.Add(1)
					if stopsListening {
						_ = listener.Load().(net.Listener).Close()
					}
					panic(http.ErrAbortHandler)
				})
				listener.Store(server.Listener)
				mustDo(t, client, wire.Request{Method: http.MethodGet, Path: "/warm"})

				// This header is what makes Go's transport think that a resend is harmless.
				request := pay
				request.Method, request.Header = method, http.Header{"Idempotency-Key": {"k"}}
				_, err := client.Do(t.Context(), request)
				wantFailure(t, err, provider.Unclear)
				if payments.Load() != 1 {
					t.Fatalf("the server got the request %d times", payments.Load())
				}
			})
		}
	}
}

func TestRedirectIsNotFollowed(t *testing.T) {
	for _, status := range []int{301, 302, 303, 307, 308} {
		var calls atomic.Int32
		client, _ := serve(t, wire.Config{}, func(w http.ResponseWriter, r *http.Request) {
			calls.Add(1)
			http.Redirect(w, r, "/elsewhere", status)
		})
		if reply := mustDo(t, client, pay); reply.Status != status || calls.Load() != 1 {
			t.Errorf("%d: got status %d after %d calls", status, reply.Status, calls.Load())
		}
	}
}

func TestNotSent(t *testing.T) {
	never := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the request arrived") })
	t.Run("nothing listens", func(t *testing.T) {
		client, server := serve(t, wire.Config{}, never)
		server.Close()
		_, err := client.Do(t.Context(), pay)
		wantFailure(t, err, provider.NotSent)
	})
	t.Run("cancelled beforehand", func(t *testing.T) {
		client, _ := serve(t, wire.Config{}, never)
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := client.Do(ctx, pay)
		wantFailure(t, err, provider.NotSent)
	})
	t.Run("untrusted server", func(t *testing.T) {
		server := httptest.NewUnstartedServer(never)
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		server.StartTLS()
		defer server.Close()
		_, err := mustNew(t, wire.Config{URL: server.URL}).Do(t.Context(), pay)
		wantFailure(t, err, provider.NotSent)
	})
}

func TestGivingUpAfterSendingIsUnclear(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	client, _ := serve(t, wire.Config{}, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		cancel()
		<-r.Context().Done()
	})
	_, err := client.Do(ctx, pay)
	wantFailure(t, err, provider.Unclear)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("the cause is lost: %v", err)
	}
}

func TestIncompleteOrEndlessBodyIsUnclear(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"cut short": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100")
			_, _ = io.WriteString(w, "{}")
		},
		"endless": func(w http.ResponseWriter, _ *http.Request) {
			for chunk := make([]byte, 1<<16); ; {
				if _, err := w.Write(chunk); err != nil {
					return
				}
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			client, _ := serve(t, wire.Config{}, handler)
			_, err := client.Do(t.Context(), pay)
			wantFailure(t, err, provider.Unclear)
		})
	}
}

func TestClientCertificateAndHTTP1(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Proto, " ", len(r.TLS.PeerCertificates))
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert, NextProtos: []string{"h2", "http/1.1"}}
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())

	client := mustNew(t, wire.Config{URL: server.URL, RootCAs: roots, Certificate: &server.TLS.Certificates[0]})
	if got := string(mustDo(t, client, pay).Body); got != "HTTP/1.1 1" {
		t.Errorf("the server saw %q", got)
	}
}

func TestAThousandCallsRunAtOnce(t *testing.T) {
	const calls = 1000
	var arrived, done sync.WaitGroup
	arrived.Add(calls)
	client, _ := serve(t, wire.Config{}, func(http.ResponseWriter, *http.Request) {
		arrived.Done()
		arrived.Wait()
	})
	for range calls {
		done.Go(func() {
			if _, err := client.Do(t.Context(), pay); err != nil {
				t.Error(err)
				arrived.Done()
			}
		})
	}
	done.Wait()
}

func TestBaseURL(t *testing.T) {
	for url, valid := range map[string]bool{
		"https://api.example.com": true, "https://api.example.com/pix/": true,
		"http://127.0.0.1:8080": true, "http://[::1]:8080": true, "http://LOCALHOST": true,
		"": false, "api.example.com": false, "ftp://localhost": false, "https://": false,
		"http://api.example.com": false, "http://192.0.2.1": false, "http://localhost.example.com": false,
		"http://127.0.0.1.example.com": false, "https://user:hunter2@api.example.com": false,
		"https://api.example.com?key=hunter2": false, "https://hunter2 /": false,
	} {
		_, err := wire.New(wire.Config{URL: url})
		if (err == nil) != valid || (err != nil && strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%q: %v", url, err)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	for header, want := range map[string]time.Duration{
		"": 0, "7": 7 * time.Second, "-1": 0, "soon": 0, "99999999999999999999": time.Hour,
		"Mon, 02 Jan 2006 15:04:05 GMT": 0, "Fri, 02 Jan 2206 15:04:05 GMT": time.Hour,
	} {
		if got := (wire.Reply{Header: http.Header{"Retry-After": {header}}}).RetryAfter(); got != want {
			t.Errorf("%q: got %v, want %v", header, got, want)
		}
	}
}

func TestTextIsFitToStore(t *testing.T) {
	if got := wire.Text("a\x00b\xffc"); got != "a?b?c" {
		t.Errorf("got %q", got)
	}
	if got := wire.Text("x" + strings.Repeat("ç", 1<<20)); len(got) != 16<<10 || !strings.HasSuffix(got, "ç?") {
		t.Errorf("got %d bytes", len(got))
	}
}

func TestSecretMatches(t *testing.T) {
	if !wire.SecretMatches("a", "a") || wire.SecretMatches("a", "ab") || wire.SecretMatches("", "") {
		t.Error("only an equal, non-empty secret may match")
	}
}

func BenchmarkDo(b *testing.B) {
	client, _ := serve(b, wire.Config{}, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "{}") })
	b.ReportAllocs()
	for b.Loop() {
		mustDo(b, client, pay)
	}
}

func TestASiteIsItsHostAndAnyUnusualPort(t *testing.T) {
	for url, want := range map[string]string{
		"https://API.example.com": "api.example.com", "https://api.example.com:443/": "api.example.com",
		"http://127.0.0.1:9001": "127.0.0.1:9001", "http://127.0.0.1:9002": "127.0.0.1:9002",
	} {
		if client, err := wire.New(wire.Config{URL: url}); err != nil || client.Site() != want {
			t.Errorf("%s: got %v, %v", url, client, err)
		}
	}
}

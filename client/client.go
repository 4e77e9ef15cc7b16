// Package client calls a pixonce gateway over HTTP, and applies its events to your own database
// exactly once.
//
// No error means that a payment failed: only an operation's Status does. A write ends in one of
// three ways.
//
//   - No error: the operation is stored. Act on its Status.
//   - An error that is [ErrUnknown]: it may be stored. Keep the hold, and repeat the same request
//     under the same id.
//   - Any other error: the gateway refused, and this call stored nothing. [payment.CodeOf] says why.
//     An earlier call with that id may still have been stored; [Client.Cancel] settles that.
package client

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Defaults for Options.
const (
	DefaultTimeout  = 15 * time.Second
	DefaultRetryFor = 30 * time.Second
)

// ErrUnknown marks a write that may or may not be stored. Test for it with errors.Is. The error's
// payment.Code is Unavailable.
var ErrUnknown = errors.New("the outcome is unknown: repeat the request with the same id")

// Options tune a Client. The zero value works.
type Options struct {
	// Transport carries the requests. It must not repeat a POST by itself: the client could then
	// mistake the refusal of a second try for proof that nothing was stored.
	Transport http.RoundTripper
	// Timeout bounds one try, on top of any wait that the call asks for.
	Timeout time.Duration
	// RetryFor is how long after a call's start a new try may begin. If negative, there is one try.
	RetryFor time.Duration
}

// Client calls one gateway. It is safe for concurrent use.
type Client struct {
	baseURL  string
	apiKey   string
	http     *http.Client
	timeout  time.Duration
	retryFor time.Duration
}

// New makes a client for the gateway at baseURL, such as "http://127.0.0.1:8080".
func New(baseURL, apiKey string, options Options) (*Client, error) {
	base, err := url.Parse(baseURL)
	switch {
	case err != nil, base.Scheme != "http" && base.Scheme != "https", base.Host == "", base.User != nil, strings.ContainsAny(baseURL, "?#"):
		return nil, errors.New("the gateway's URL must look like http://127.0.0.1:8080 or https://pix.example, with no credentials or query")
	case apiKey == "":
		return nil, errors.New("the API key is empty")
	case strings.ContainsFunc(apiKey, func(c rune) bool { return c <= ' ' || c > '~' }):
		return nil, errors.New("the API key holds a space, a line break or another character that no key has")
	case options.Timeout < 0:
		return nil, errors.New("the timeout is negative")
	}
	if options.Transport == nil {
		// The standard transport keeps two idle connections a host, too few for a backend's only gateway.
		options.Transport = &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 100, IdleConnTimeout: 50 * time.Second}
	}
	return &Client{
		baseURL: strings.TrimRight(baseURL, "/"),
		apiKey:  apiKey,
		http: &http.Client{
			Transport:     options.Transport,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		timeout:  cmp.Or(options.Timeout, DefaultTimeout),
		retryFor: cmp.Or(options.RetryFor, DefaultRetryFor),
	}, nil
}

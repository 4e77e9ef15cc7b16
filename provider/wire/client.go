// Package wire is the HTTP plumbing that adapters share. It sends a request at most once, and tells
// a request that certainly never left from one that may have.
package wire

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
)

const (
	// MaxReplyBytes bounds a reply's body. A page of 1,000 Pix is well under 2 MiB.
	MaxReplyBytes = 8 << 20
	// Any call may read smallReplyBytes, and only largeRepliesAtOnce may read on. Otherwise a provider that
	// answers every call slowly and at length would hold MaxReplyBytes for each call in flight.
	smallReplyBytes    = 128 << 10
	largeRepliesAtOnce = 4

	maxIdleConnections = 1024
	// A request that meets the server's own idle close is in doubt, so we close first: few servers
	// wait less than five seconds.
	idleTimeout    = 4 * time.Second
	connectTimeout = 10 * time.Second
	// callTimeout bounds a call whose context has no deadline.
	callTimeout = time.Minute
)

// ErrNotSent marks the error of a call of which certainly no byte left.
var ErrNotSent = errors.New("not sent")

// Config describes one provider's API.
type Config struct {
	// URL is the API's base: https, or http on loopback.
	URL string
	// Header is sent with every call but the token's.
	Header http.Header
	// Token, if set, is the OAuth2 request that yields the bearer token for every call.
	Token *Request
	// Certificate, if set, is our client certificate.
	Certificate *tls.Certificate
	// RootCAs, if set, replaces the system's authorities.
	RootCAs *x509.CertPool
	// Secrets are blanked out of whatever the provider echoes. So is each Authorization value.
	Secrets []string
}

// Request is one call.
type Request struct {
	Method string
	// Path follows the base URL. It is already escaped, and may have a query.
	Path   string
	Header http.Header
	// JSON, if set, is encoded as the body. Otherwise Body is sent as it is.
	JSON any
	Body []byte
}

// Client calls one provider. It is safe for concurrent use.
type Client struct {
	base      *url.URL
	baseText  string
	header    http.Header
	secrets   []string
	tokens    *tokenCache
	transport *http.Transport
	// largeReplies holds one token for each large reply that is being read.
	largeReplies chan struct{}
}

// New checks the configuration. It makes no call.
func New(config Config) (*Client, error) {
	base, err := parseBase(config.URL)
	if err != nil {
		return nil, err
	}
	client := &Client{
		base:         base,
		baseText:     base.String(),
		header:       config.Header,
		secrets:      secretsOf(config),
		transport:    newTransport(config),
		largeReplies: make(chan struct{}, largeRepliesAtOnce),
	}
	if config.Token != nil {
		client.tokens = &tokenCache{client: client, request: *config.Token}
	}
	return client, nil
}

func parseBase(text string) (*url.URL, error) {
	base, err := url.Parse(strings.TrimRight(text, "/"))
	switch {
	case err != nil || base.Hostname() == "" || (base.Scheme != "https" && base.Scheme != "http"):
		return nil, errors.New("url must look like https://api.example.com")
	case base.User != nil || strings.ContainsAny(text, "?#"):
		return nil, errors.New("url must have no user, password, query or fragment")
	case base.Scheme == "http" && !isLoopback(base.Hostname()):
		return nil, errors.New("url must use https: plain http is for loopback only")
	}
	base.Host = strings.ToLower(base.Host)
	return base, nil
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || (err == nil && address.IsLoopback())
}

func newTransport(config Config) *http.Transport {
	security := &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: config.RootCAs}
	if config.Certificate != nil {
		// Certificates would be withheld from a server whose list of authorities omits the issuer.
		security.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return config.Certificate, nil
		}
	}
	// HTTP/2 has retry rules of its own, and one lost connection would put many payments in doubt.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            (&net.Dialer{Timeout: connectTimeout}).DialContext,
		Protocols:              &protocols,
		TLSClientConfig:        security,
		TLSHandshakeTimeout:    connectTimeout,
		MaxIdleConnsPerHost:    maxIdleConnections,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: 64 << 10,
		DisableCompression:     true,
	}
}

// Host is the provider's host name, in lower case and without a port.
func (c *Client) Host() string { return c.base.Hostname() }

// Site is Host with any port but HTTPS's own. Two sandboxes on one machine are two accounts.
func (c *Client) Site() string { return strings.TrimSuffix(c.base.Host, ":443") }

// Loopback reports whether the provider is on this machine, and so is a sandbox.
func (c *Client) Loopback() bool { return isLoopback(c.Host()) }

// Do makes one call. Any status is a Reply, a redirect included. After an error the request may
// have been carried out, unless the error is ErrNotSent. A request that moves money needs a body:
// Go's transport may repeat one that has none.
func (c *Client) Do(ctx context.Context, request Request) (Reply, error) {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, callTimeout)
		defer cancel()
	}
	header := make(http.Header, 4+len(c.header)+len(request.Header))
	maps.Copy(header, c.header)
	if c.tokens == nil {
		return c.exchange(ctx, request, header, "")
	}
	token, err := c.tokens.get(ctx)
	if err != nil {
		return Reply{}, fmt.Errorf("%w: no access token: %w", ErrNotSent, err)
	}
	header["Authorization"] = token.header
	reply, err := c.exchange(ctx, request, header, token.value)
	if reply.Status == http.StatusUnauthorized {
		c.tokens.drop(token)
	}
	return reply, err
}

func (c *Client) exchange(ctx context.Context, request Request, header http.Header, token string) (Reply, error) {
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	outgoing, err := c.build(httptrace.WithClientTrace(ctx, trace), request, header)
	if err != nil {
		return Reply{}, fmt.Errorf("%w: %w", ErrNotSent, err)
	}
	// The transport is called directly, as http.Client would follow redirects.
	response, err := c.transport.RoundTrip(outgoing)
	if err != nil {
		if !connected.Load() {
			return Reply{}, fmt.Errorf("%w: %w", ErrNotSent, err)
		}
		return Reply{}, c.redactError(err, token)
	}
	defer response.Body.Close()
	body, err := c.readBody(ctx, response)
	if err != nil {
		return Reply{}, c.redactError(fmt.Errorf("reading the HTTP %d reply: %w", response.StatusCode, err), token)
	}
	return Reply{Status: response.StatusCode, Header: response.Header, Body: body, client: c, token: token}, nil
}

func (c *Client) build(ctx context.Context, request Request, header http.Header) (*http.Request, error) {
	body := request.Body
	if request.JSON != nil {
		var err error
		if body, err = json.Marshal(request.JSON); err != nil {
			return nil, err
		}
		header["Content-Type"] = jsonType
	}
	outgoing, err := http.NewRequestWithContext(ctx, request.Method, c.baseText+request.Path, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the request's method or path is malformed")
	}
	// With no way to rewind the body, the transport cannot resend on a dead kept-alive connection
	// (golang/go#19943).
	outgoing.GetBody = nil
	header["Accept"] = jsonType
	header["User-Agent"] = userAgent
	maps.Copy(header, request.Header)
	outgoing.Header = header
	return outgoing, nil
}

var (
	jsonType  = []string{"application/json"}
	userAgent = []string{"pixonce"}
)

func (c *Client) readBody(ctx context.Context, response *http.Response) ([]byte, error) {
	if size := response.ContentLength; size >= 0 && size <= smallReplyBytes {
		body := make([]byte, size)
		_, err := io.ReadFull(response.Body, body)
		return body, err
	}
	start, err := io.ReadAll(io.LimitReader(response.Body, smallReplyBytes))
	if err != nil || len(start) < smallReplyBytes {
		return start, err
	}
	select {
	case c.largeReplies <- struct{}{}:
		defer func() { <-c.largeReplies }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	body, err := io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(start), response.Body), MaxReplyBytes+1))
	if len(body) > MaxReplyBytes {
		return nil, fmt.Errorf("it is longer than %d bytes", MaxReplyBytes)
	}
	return body, err
}

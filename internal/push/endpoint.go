package push

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/eventsecret"
	"github.com/pixonce/pixonce/payment"
)

const (
	defaultConcurrency = 32
	defaultTimeout     = 15 * time.Second
	// maxReply bounds a reply's headers, and what is read of its body to keep the connection.
	maxReply = 64 << 10
)

// Subscriber is a receiver of events. A zero setting takes its default.
type Subscriber struct {
	// Name identifies its cursor. The default is made from the URL, and shows nothing of it.
	Name        string
	URL, Secret string
	// SkipHistory starts a new subscriber after the latest event, instead of at the first.
	SkipHistory bool
	Concurrency int
	Timeout     time.Duration
}

// endpoint signs and sends. Nothing that it returns holds the URL, where there may be a secret.
type endpoint struct {
	Subscriber
	signer *webhooks.Webhook
	client *http.Client
}

func newEndpoint(s Subscriber) (*endpoint, error) {
	if target, err := url.Parse(s.URL); err != nil || target.Scheme != "http" && target.Scheme != "https" || target.Hostname() == "" {
		return nil, errors.New("url must start with https:// or http://, and name a host")
	}
	signer, err := eventsecret.Parse(s.Secret)
	if err != nil {
		return nil, err
	}
	if s.Name == "" {
		if s.SkipHistory {
			return nil, errors.New("skip_history needs a name, or a change of url would skip the events not yet delivered")
		}
		sum := sha256.Sum256([]byte(s.URL))
		s.Name = fmt.Sprintf("url-%x", sum[:5])
	} else if err := core.CheckName("name", s.Name); err != nil {
		return nil, err
	}
	s.Concurrency, s.Timeout = cmp.Or(s.Concurrency, defaultConcurrency), cmp.Or(s.Timeout, defaultTimeout)
	return &endpoint{Subscriber: s, signer: signer, client: &http.Client{
		Timeout: s.Timeout,
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, DisableCompression: true,
			MaxIdleConnsPerHost: s.Concurrency, IdleConnTimeout: time.Minute, MaxResponseHeaderBytes: maxReply,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// send makes one attempt, and gives the cause of its failure, or nothing.
func (e *endpoint) send(ctx context.Context, event *payment.Event) (cause string) {
	body, err := json.Marshal(event)
	if err != nil {
		return "the event could not be encoded"
	}
	now := time.Now()
	signature, signErr := e.signer.Sign(event.ID, now, body)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.URL, bytes.NewReader(body))
	if err != nil || signErr != nil {
		return "the request could not be made"
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "pixonce")
	request.Header.Set(webhooks.HeaderWebhookID, event.ID)
	request.Header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(webhooks.HeaderWebhookSignature, signature)

	reply, err := e.client.Do(request)
	if err != nil {
		return explain(err)
	}
	defer reply.Body.Close()
	_, _ = io.CopyN(io.Discard, reply.Body, maxReply) // the status is the whole answer
	if reply.StatusCode/100 != 2 {
		return "HTTP " + strconv.Itoa(reply.StatusCode)
	}
	return ""
}

// explain uses words of its own, since an error's text may quote the URL or the reply.
func explain(err error) string {
	if _, is := errors.AsType[*net.DNSError](err); is {
		return "the host's name could not be resolved"
	}
	if _, is := errors.AsType[*tls.CertificateVerificationError](err); is {
		return "the certificate is not trusted"
	}
	if failed, is := errors.AsType[*net.OpError](err); is && failed.Op == "dial" {
		return "no connection could be made"
	}
	if failed, is := errors.AsType[net.Error](err); is && failed.Timeout() {
		return "no reply within the timeout"
	}
	return "the connection ended with no valid reply"
}

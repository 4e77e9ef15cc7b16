// Package lbpay is the adapter for LB Pay.
//
// Only part of LB Pay's reference is public. What is guessed stands in assumed.go, and none of the
// adapter has been tried against the real provider.
package lbpay

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/wire"
)

const (
	sandboxHost = "api.sdb.lbpay.com.br"
	// minPasswordLength applies to live accounts, where guessing the webhook's password would credit money.
	minPasswordLength = 16
)

// Config is one LB Pay account.
type Config struct {
	URL          string
	ClientID     string
	ClientSecret string
	// WebhookUser and WebhookPassword are what LB Pay must present to us. Without them every
	// webhook is refused, and polling settles each operation.
	WebhookUser     string
	WebhookPassword string
	// PixKey is the account's own key. Only RegisterWebhook needs it.
	PixKey string
}

func (c Config) check() error {
	switch {
	case c.ClientID == "":
		return errors.New("client_id is required")
	case c.ClientSecret == "":
		return errors.New("client_secret is required")
	case (c.WebhookUser == "") != (c.WebhookPassword == ""):
		return errors.New("webhook_user and webhook_password go together: set both or neither")
	case strings.Contains(c.WebhookUser, ":"):
		return errors.New("webhook_user cannot hold a colon")
	}
	return nil
}

// Adapter speaks to one LB Pay account.
type Adapter struct {
	config Config
	client *wire.Client
}

var (
	_ provider.Adapter          = (*Adapter)(nil)
	_ provider.WebhookReader    = (*Adapter)(nil)
	_ provider.WebhookRegistrar = (*Adapter)(nil)
	_ provider.BalanceReader    = (*Adapter)(nil)
	_ provider.KeySpeller       = (*Adapter)(nil)
)

// New checks the configuration. It makes no call.
func New(config Config) (*Adapter, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	client, err := wire.New(wire.Config{
		URL:     config.URL,
		Token:   tokenRequest(config),
		Secrets: []string{config.ClientSecret, config.WebhookPassword},
	})
	if err != nil {
		return nil, err
	}
	adapter := &Adapter{config: config, client: client}
	if length := len(config.WebhookPassword); length > 0 && length < minPasswordLength && adapter.Traits().Live {
		return nil, fmt.Errorf("webhook_password must have at least %d characters", minPasswordLength)
	}
	return adapter, nil
}

func tokenRequest(config Config) *wire.Request {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	// Writing to a buffer cannot fail.
	_ = form.WriteField("client_id", config.ClientID)
	_ = form.WriteField("client_secret", config.ClientSecret)
	_ = form.WriteField("grant_type", "client_credentials")
	_ = form.Close()
	return &wire.Request{
		Method: http.MethodPost,
		Path:   "/v1/oauth2/token",
		Header: http.Header{"Content-Type": {form.FormDataContentType()}},
		Body:   body.Bytes(),
	}
}

// Traits implements provider.Adapter.
func (a *Adapter) Traits() provider.Traits {
	return provider.Traits{
		Account:        "lbpay:" + a.client.Site() + ":" + a.config.ClientID,
		Live:           !a.client.Loopback() && a.client.Host() != sandboxHost,
		Assumed:        true,
		KeyMemory:      keyMemory,
		FailureUsesKey: failureUsesKey,
		Refunds:        true,
		ChecksPayee:    checksPayee,
		ChecksPayer:    true,
	}
}

// Send implements provider.Adapter.
func (a *Adapter) Send(ctx context.Context, order provider.Order) provider.Observation {
	request := wire.Request{Method: http.MethodPost, Path: routes[order.Kind].send, JSON: bodyOf(order)}
	return a.call(ctx, order, request, sendRefusals)
}

// Lookup implements provider.Adapter.
func (a *Adapter) Lookup(ctx context.Context, order provider.Order) provider.Observation {
	request := wire.Request{Method: http.MethodGet, Path: routes[order.Kind].lookup + url.PathEscape(wire.KeyText(order))}
	return a.call(ctx, order, request, lookupRefusals)
}

// Spellings implements provider.KeySpeller. An externalId is any text of up to 100 characters.
func (a *Adapter) Spellings(kind payment.Kind, id string, key uuid.UUID) []string {
	return wire.TextSpellings(kind, id, key)
}

func (a *Adapter) call(
	ctx context.Context, order provider.Order, request wire.Request, refusals map[refusal]provider.Outcome,
) provider.Observation {
	if _, known := routes[order.Kind]; !known {
		return wire.Failure(fmt.Errorf("%w: LB Pay has no operation of kind %q", wire.ErrNotSent, order.Kind))
	}
	reply, err := a.client.Do(ctx, request)
	if err != nil {
		return wire.Failure(err)
	}
	if reply.OK() {
		return readReply(order, reply)
	}
	var body errorBody
	if json.Unmarshal(reply.Body, &body) != nil {
		return reply.Observe(provider.Unclear, "")
	}
	return reply.Observe(refusals[refusal{reply.Status, body.Code}], body.Code)
}

// Balance implements provider.BalanceReader.
func (a *Adapter) Balance(ctx context.Context) (pix.Amount, error) {
	reply, err := a.client.Do(ctx, wire.Request{Method: http.MethodGet, Path: balancePath})
	if err != nil {
		return 0, err
	}
	var body balanceBody
	if !reply.OK() || json.Unmarshal(reply.Body, &body) != nil || body.Available == nil {
		return 0, reply.Err()
	}
	return pix.Amount(*body.Available), nil
}

// Package woovi is the adapter for Woovi, also called OpenPix.
//
// It follows Woovi's published documents and has not been tried against the real provider.
package woovi

import (
	"cmp"
	"context"
	"crypto/rsa"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/wire"
)

const (
	sandboxHost = "api.woovi-sandbox.com"
	// keyMemory is our choice: Woovi promises deduplication and names no period.
	keyMemory = 24 * time.Hour
	// minSecretLength applies to live accounts, where guessing the secret would credit money.
	minSecretLength = 16
)

// Config is one Woovi account. Its errors use the names of the TOML settings.
type Config struct {
	// URL (url) is https://api.woovi.com, https://api.woovi-sandbox.com or a sandbox on loopback.
	URL string
	// AppID (app_id) is the API key.
	AppID string
	// AccountID (account_id) is the account that AppID pays from. It names the account when AppID changes.
	AccountID string
	// WebhookSecret (webhook_secret) is what Woovi must present to us. Without it, a webhook that
	// Woovi signed only prompts a lookup.
	WebhookSecret string
	// WebhookPublicKey (webhook_public_key) is PEM that replaces Woovi's published signing key.
	WebhookPublicKey string
}

func (c Config) check(live bool) error {
	switch {
	case c.AppID == "":
		return errors.New("app_id is required")
	case !isToken(c.AppID):
		return errors.New("app_id must be the AppID alone, with no Bearer, space or line break")
	case c.AccountID == "":
		return errors.New("account_id is required: it is the \"ID da conta\" in the account's details at Woovi")
	case !isToken(c.AccountID):
		return errors.New("account_id must be printable ASCII, with no space or line break")
	case !isToken(c.WebhookSecret):
		return errors.New("webhook_secret must be printable ASCII, with no space or line break")
	case c.WebhookSecret == c.AppID && live:
		return errors.New("webhook_secret must differ from app_id, as it is sent with every webhook")
	case c.WebhookSecret != "" && len(c.WebhookSecret) < minSecretLength && live:
		return fmt.Errorf("webhook_secret must have at least %d characters", minSecretLength)
	}
	return nil
}

func isToken(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}

// Adapter speaks to one Woovi account.
type Adapter struct {
	config     Config
	client     *wire.Client
	signingKey *rsa.PublicKey
	live       bool
}

var (
	_ provider.Adapter          = (*Adapter)(nil)
	_ provider.WebhookReader    = (*Adapter)(nil)
	_ provider.WebhookRegistrar = (*Adapter)(nil)
	_ provider.Lister           = (*Adapter)(nil)
	_ provider.BalanceReader    = (*Adapter)(nil)
	_ provider.KeySpeller       = (*Adapter)(nil)
	_ provider.PixFinder        = (*Adapter)(nil)
)

// New checks the configuration. It makes no call.
func New(config Config) (*Adapter, error) {
	client, err := wire.New(wire.Config{
		URL:     config.URL,
		Header:  http.Header{"Authorization": {config.AppID}},
		Secrets: []string{config.WebhookSecret},
	})
	if err != nil {
		return nil, err
	}
	adapter := &Adapter{config: config, client: client, live: !client.Loopback() && client.Host() != sandboxHost}
	if err := config.check(adapter.live); err != nil {
		return nil, err
	}
	if adapter.signingKey, err = parseSigningKey(cmp.Or(config.WebhookPublicKey, publishedKey)); err != nil {
		return nil, err
	}
	return adapter, nil
}

// Traits implements provider.Adapter. Woovi does not say whether a failed payment frees its key.
func (a *Adapter) Traits() provider.Traits {
	return provider.Traits{
		Account:     "woovi:" + a.client.Site() + ":" + a.config.AccountID,
		Live:        a.live,
		KeyMemory:   keyMemory,
		Refunds:     true,
		ChecksPayer: true,
		// A charge with a TaxID is sent with ensureSameTaxID.
		RestrictsPayer: true,
	}
}

// Balance implements provider.BalanceReader. Money that Woovi has blocked is still the account's.
func (a *Adapter) Balance(ctx context.Context) (pix.Amount, error) {
	var body struct {
		Account struct {
			Balance struct {
				Total *pix.Amount `json:"total"`
			} `json:"balance"`
		} `json:"account"`
	}
	if err := a.get(ctx, "/account/"+url.PathEscape(a.config.AccountID), &body); err != nil {
		return 0, err
	}
	if body.Account.Balance.Total == nil {
		return 0, errors.New("the provider's answer has no account.balance.total")
	}
	return *body.Account.Balance.Total, nil
}

func (a *Adapter) do(ctx context.Context, method, path string, body any) (wire.Reply, error) {
	return a.client.Do(ctx, wire.Request{Method: method, Path: "/api/v1" + path, JSON: body})
}

// statusError is a reply that could not be used. It keeps the status, which says whether to back off.
type statusError struct {
	error
	status int
}

func (e statusError) Unwrap() error { return e.error }

func (a *Adapter) get(ctx context.Context, path string, into any) error {
	reply, err := a.do(ctx, http.MethodGet, path, nil)
	if err == nil && (!reply.OK() || json.Unmarshal(reply.Body, into) != nil) {
		return statusError{reply.Err(), reply.Status}
	}
	return err
}

func turnedAway(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusTooManyRequests
}

// readFailure reports an error from get.
func readFailure(err error) provider.Observation {
	failure := wire.Failure(err)
	if refusal, ok := errors.AsType[statusError](err); ok && turnedAway(refusal.status) {
		failure.Outcome = provider.Unavailable
	}
	return failure
}

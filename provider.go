package pixonce

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/settings"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/efi"
	"github.com/pixonce/pixonce/provider/lbpay"
	"github.com/pixonce/pixonce/provider/woovi"
)

// Provider is one account at a Pix provider. Give either a Kind, with that kind's settings, or an Adapter.
type Provider struct {
	// Name is what requests, reports and the path /webhooks/{name} call it.
	Name string `toml:"name"`
	// Kind is "lbpay", "efi" or "woovi".
	Kind string `toml:"kind"`
	// Adapter is an adapter of your own.
	Adapter provider.Adapter

	// Concurrency is the most calls at once, and RateLimit the most in a second, from each node.
	Concurrency int     `toml:"concurrency" range:"1..4096"`
	RateLimit   float64 `toml:"rate_limit" range:"0..1000000"`
	// Timeout bounds one call. A claim lapses after twice this.
	Timeout time.Duration `toml:"timeout" range:"1ms..10m"`
	// PollInterval is the first wait before a lookup or a resend. It doubles, up to 30 times this.
	PollInterval time.Duration `toml:"poll_interval" range:"1ms..1h"`
	// FeeIn and FeeOut are the most that the provider charges for a Pix received and a Pix sent.
	// Fees within them do not count as a drift in its balance.
	FeeIn  Fee `toml:"fee_in"`
	FeeOut Fee `toml:"fee_out"`
	// Shared says that another system also uses the account. Its movements are recorded, and open no case.
	Shared bool `toml:"shared"`

	// Each of the rest belongs to the kinds in its tag. The Config of that kind's package describes it.

	URL                 string `toml:"url" kinds:"lbpay efi woovi"`
	ClientID            string `toml:"client_id" kinds:"lbpay efi"`
	ClientSecret        string `toml:"client_secret" kinds:"lbpay efi"`
	PixKey              string `toml:"pix_key" kinds:"lbpay efi"`
	WebhookUser         string `toml:"webhook_user" kinds:"lbpay"`
	WebhookPassword     string `toml:"webhook_password" kinds:"lbpay"`
	WebhookSecret       string `toml:"webhook_secret" kinds:"efi woovi"`
	Certificate         string `toml:"certificate" kinds:"efi" path:"relative"`
	CertificatePassword string `toml:"certificate_password" kinds:"efi"`
	CertificateKey      string `toml:"certificate_key" kinds:"efi" path:"relative"`
	WebhookCA           string `toml:"webhook_ca" kinds:"efi" path:"relative"`
	ServerCA            string `toml:"server_ca" kinds:"efi" path:"relative"`
	AppID               string `toml:"app_id" kinds:"woovi"`
	AccountID           string `toml:"account_id" kinds:"woovi"`
	WebhookPublicKey    string `toml:"webhook_public_key" kinds:"woovi"`
}

// Fee is a fixed part plus a share of the amount.
type Fee struct {
	Fixed pix.Amount `toml:"fixed" range:"0..1000000"`
	// BasisPoints are hundredths of a percent.
	BasisPoints int64 `toml:"basis_points" range:"0..10000"`
}

var adapters = map[string]func(Provider) (provider.Adapter, error){
	"lbpay": func(p Provider) (provider.Adapter, error) {
		return lbpay.New(lbpay.Config{URL: p.URL, ClientID: p.ClientID, ClientSecret: p.ClientSecret, PixKey: p.PixKey,
			WebhookUser: p.WebhookUser, WebhookPassword: p.WebhookPassword})
	},
	"efi": func(p Provider) (provider.Adapter, error) {
		return efi.New(efi.Config{URL: p.URL, ClientID: p.ClientID, ClientSecret: p.ClientSecret, PixKey: p.PixKey,
			Certificate: p.Certificate, CertificatePassword: p.CertificatePassword, CertificateKey: p.CertificateKey,
			WebhookCA: p.WebhookCA, WebhookSecret: p.WebhookSecret, ServerCA: p.ServerCA})
	},
	"woovi": func(p Provider) (provider.Adapter, error) {
		return woovi.New(woovi.Config{URL: p.URL, AppID: p.AppID, AccountID: p.AccountID,
			WebhookSecret: p.WebhookSecret, WebhookPublicKey: p.WebhookPublicKey})
	},
}

var providerName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

func (p Provider) check() error {
	switch {
	case !providerName.MatchString(p.Name):
		return errors.New(`name must be 1 to 64 of A-Z a-z 0-9 . _ -, such as "main"`)
	case p.Adapter != nil && p.Kind != "":
		return errors.New("give a kind or an Adapter, not both")
	case p.Adapter != nil && p.Adapter.Traits().Account == "":
		return errors.New("its adapter's Traits must name an Account")
	case p.Adapter == nil && adapters[p.Kind] == nil:
		return errors.New(`kind must be "lbpay", "efi" or "woovi"`)
	}
	for name, field := range settings.Fields(reflect.TypeOf(p)) {
		kinds := strings.Fields(field.Tag.Get("kinds"))
		if len(kinds) > 0 && !slices.Contains(kinds, p.Kind) && !reflect.ValueOf(p).FieldByIndex(field.Index).IsZero() {
			return fmt.Errorf("%s is a setting of kind %s, and this provider's is %q", name, strings.Join(kinds, " or "), p.Kind)
		}
	}
	return nil
}

// connect makes each provider's adapter. It calls none of them.
func connect(providers []Provider) ([]engine.Provider, error) {
	connected := make([]engine.Provider, len(providers))
	for i, p := range providers {
		if p.Adapter == nil {
			var err error
			if p.Adapter, err = adapters[p.Kind](p); err != nil {
				return nil, fmt.Errorf("provider %q: %w", p.Name, err)
			}
		}
		connected[i] = engine.Provider{Name: p.Name, Adapter: p.Adapter, Concurrency: p.Concurrency, RateLimit: p.RateLimit,
			Timeout: p.Timeout, PollInterval: p.PollInterval, FeeIn: core.Fee(p.FeeIn), FeeOut: core.Fee(p.FeeOut), Shared: p.Shared}
	}
	return connected, nil
}

// Package efi is the adapter for Efí Bank. Charges, refunds and Pix received are Banco Central's
// standard API, in package apipix; payouts and the balance are Efí's own.
//
// It follows Efí's docs and SDKs, and has not been tried against the real provider.
package efi

import (
	"context"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"iter"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/apipix"
	"github.com/pixonce/pixonce/provider/wire"
)

const (
	sandboxHost = "pix-h.api.efipay.com.br"
	// callsPerSecond is Efí's published limit for writes.
	callsPerSecond = 500
	noSuchPayout   = "PixEnviadoNaoEncontrado"
)

var (
	sendErrors = apipix.Errors{
		"id_envio_duplicado":     provider.Duplicate,
		"txid_duplicado":         provider.Duplicate,
		"devolucao_id_duplicado": provider.Duplicate,

		"json_invalido":                   provider.Refused,
		"valor_invalido":                  provider.Refused,
		"chave_favorecido_nao_encontrada": provider.Refused,
		"chave_nao_pertence_ao_documento": provider.Refused,
		"pagamento_negado":                provider.Refused,
		"pix_nao_encontrado":              provider.Refused,

		"saldo_insuficiente": provider.NoBalance, // Efí documents this name only for its Open Finance API

		// These are about the account, so they should not fail one payment after another.
		"chave_invalida":          provider.Unavailable, // our own key; a payee's is chave_favorecido_nao_encontrada
		"balde_fichas_vazio":      provider.Unavailable,
		"documento_bloqueado":     provider.Unavailable,
		"conta_chave_sem_webhook": provider.Unavailable,
		"insufficient_scope":      provider.Unavailable,
	}
	lookupErrors = apipix.Errors{
		noSuchPayout:               provider.NoSuchKey,
		"cobranca_nao_encontrada":  provider.NoSuchKey,
		"devolucao_nao_encontrada": provider.NoSuchKey,
		"pix_nao_encontrado":       provider.NoSuchKey,
		"insufficient_scope":       provider.Unavailable,
	}
)

// Adapter speaks to one Efí account.
type Adapter struct {
	api           apipix.API
	clientID      string
	webhookCA     *x509.CertPool
	webhookSecret string
	// certificateProves is true if a callback must show a certificate that only Efí can have.
	certificateProves bool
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

// New checks the configuration and reads its files. It makes no call.
func New(config Config) (*Adapter, error) {
	loaded, err := config.load()
	if err != nil {
		return nil, err
	}
	credentials := base64.StdEncoding.EncodeToString([]byte(config.ClientID + ":" + config.ClientSecret))
	client, err := wire.New(wire.Config{
		URL: config.URL,
		Token: &wire.Request{
			Method: http.MethodPost,
			Path:   "/oauth/token",
			Header: http.Header{"Authorization": {"Basic " + credentials}},
			JSON:   map[string]string{"grant_type": "client_credentials"},
		},
		Certificate: loaded.certificate,
		RootCAs:     loaded.serverCA,
		Secrets:     []string{config.ClientSecret, config.WebhookSecret},
	})
	if err != nil {
		return nil, err
	}
	if err := config.check(loaded, client.Loopback()); err != nil {
		return nil, err
	}
	ownKey := wire.Payee(config.PixKey)
	if ownKey == "" {
		return nil, errors.New("pix_key is not a Pix key (write a phone number with its +55)")
	}
	return &Adapter{
		api:           apipix.API{Client: client, Prefix: "/v2", PixKey: ownKey, SendErrors: sendErrors, LookupErrors: lookupErrors},
		clientID:      config.ClientID,
		webhookCA:     loaded.webhookCA,
		webhookSecret: config.WebhookSecret,

		certificateProves: loaded.webhookCA != nil && !loaded.webhookCASignsCustomers(),
	}, nil
}

// Traits implements provider.Adapter. Efí says neither how long it keeps a key nor whether a failed
// payout uses its key up, and it masks a payer's CPF.
func (a *Adapter) Traits() provider.Traits {
	client := a.api.Client
	traits := provider.Traits{
		Account:     "efi:" + client.Site() + ":" + a.clientID,
		KeyMemory:   24 * time.Hour,
		Refunds:     true,
		ChecksPayee: true,
	}
	if !client.Loopback() {
		traits.Live, traits.RateLimit = client.Host() != sandboxHost, callsPerSecond
	}
	return traits
}

// Send implements provider.Adapter.
func (a *Adapter) Send(ctx context.Context, order provider.Order) provider.Observation {
	if order.Kind != payment.Withdrawal {
		return a.api.Send(ctx, order)
	}
	path := "/v3/gn/pix/" + url.PathEscape(apipix.ID(order))
	return a.api.Put(ctx, order.Key, path, a.payoutBody(order), payoutReader(order))
}

// Lookup implements provider.Adapter.
func (a *Adapter) Lookup(ctx context.Context, order provider.Order) provider.Observation {
	if order.Kind != payment.Withdrawal {
		return a.api.Lookup(ctx, order)
	}
	path := "/v2/gn/pix/enviados/id-envio/" + url.PathEscape(apipix.ID(order))
	return a.api.Get(ctx, order.Key, path, payoutReader(order))
}

// Spellings implements provider.KeySpeller. A payout's idEnvio follows the same rule as a refund's id.
func (a *Adapter) Spellings(kind payment.Kind, id string, key uuid.UUID) []string {
	if kind != payment.Withdrawal && kind != payment.Refund {
		return nil
	}
	return apipix.Spellings(id, key)
}

// FindPix implements provider.PixFinder.
func (a *Adapter) FindPix(ctx context.Context, id pix.EndToEndID) []provider.Observation {
	return a.api.FindPix(ctx, id)
}

// List implements provider.Lister. A failure of one of Efí's two lists does not hide the other's rows.
func (a *Adapter) List(ctx context.Context, window provider.Window) iter.Seq2[[]provider.Observation, error] {
	payouts := apipix.Listing{
		Path: "/v2/gn/pix/enviados", Read: readPayoutItem, EmptyError: noSuchPayout, MayLackReturnFilter: true,
	}
	return func(yield func([]provider.Observation, error) bool) {
		var failure error
		for _, list := range []iter.Seq2[[]provider.Observation, error]{a.api.List(ctx, window), a.api.Scan(ctx, payouts, window)} {
			for page, err := range list {
				if failure = errors.Join(failure, err); err == nil && !yield(page, nil) {
					return
				}
			}
		}
		if failure != nil {
			yield(nil, failure)
		}
	}
}

// Balance implements provider.BalanceReader.
func (a *Adapter) Balance(ctx context.Context) (pix.Amount, error) {
	reply, err := a.api.Client.Do(ctx, wire.Request{Method: http.MethodGet, Path: "/v2/gn/saldo"})
	if err != nil {
		return 0, err
	}
	var body struct {
		Balance string `json:"saldo"`
	}
	if !reply.OK() || json.Unmarshal(reply.Body, &body) != nil || !balancePattern.MatchString(body.Balance) {
		return 0, reply.Err()
	}
	centavos, err := strconv.ParseInt(strings.Replace(body.Balance, ".", "", 1), 10, 64)
	return pix.Amount(centavos), err
}

// Unlike one Pix's amount, a balance can be negative or above pix.MaxAmount.
var balancePattern = regexp.MustCompile(`^-?\d+\.\d\d$`)

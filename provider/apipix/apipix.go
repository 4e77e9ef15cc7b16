// Package apipix speaks Banco Central's standard API Pix: charges, Pix received, refunds and their
// webhook. The standard has no payouts and no balance, so a bank's adapter adds those, with its own
// authentication and error names.
package apipix

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/wire"
)

// API is one account's standard endpoints.
type API struct {
	Client *wire.Client
	// Prefix comes before each standard path, such as "/v2".
	Prefix string
	// PixKey is the account's key that charges are paid to.
	PixKey string
	// SendErrors and LookupErrors add the bank's own error names to the standard's.
	SendErrors, LookupErrors Errors
}

// Errors says what each error of a 4xx reply means. An error is named by the end of its RFC 7807
// type, or by its "nome" or "error" field. One that is not listed is unclear.
type Errors map[string]provider.Outcome

var (
	// The standard gives a used id the same error as bad content. A lookup follows either.
	sendErrors = Errors{
		"CobOperacaoInvalida":  provider.Refused,
		"PixDevolucaoInvalida": provider.Refused,
		"PixNaoEncontrado":     provider.Refused,
		"AcessoNegado":         provider.Unavailable,
	}
	lookupErrors = Errors{
		"CobNaoEncontrado":          provider.NoSuchKey,
		"PixDevolucaoNaoEncontrada": provider.NoSuchKey,
		"PixNaoEncontrado":          provider.NoSuchKey,
		"AcessoNegado":              provider.Unavailable,
	}
)

// ErrUnknownStatus is a reader's error for a status that it does not know.
var ErrUnknownStatus = errors.New("the status is unknown")

// Reader translates one record. With an error, it still gives the record's key if it can.
type Reader func(record []byte) (provider.Observation, error)

// Send places a deposit's charge or a refund.
func (a *API) Send(ctx context.Context, order provider.Order) provider.Observation {
	switch order.Kind {
	case payment.Deposit:
		// A reply that shows the charge paid and no Pix is followed by a lookup, which finds the Pix.
		return a.Put(ctx, order.Key, a.chargePath(order), a.chargeBody(order), readCharge)
	case payment.Refund:
		return a.Put(ctx, order.Key, a.refundPath(order), refundBody{order.Amount.Decimal()}, refundReader(order))
	default:
		return unsupported(order)
	}
}

// Lookup asks after a deposit's charge or a refund.
func (a *API) Lookup(ctx context.Context, order provider.Order) provider.Observation {
	switch {
	case order.Kind == payment.Deposit:
		return a.lookUpCharge(ctx, order)
	case order.Kind != payment.Refund:
		return unsupported(order)
	case order.Original == "":
		return a.searchRefund(ctx, order)
	default:
		return a.Get(ctx, order.Key, a.refundPath(order), refundReader(order))
	}
}

func unsupported(order provider.Order) provider.Observation {
	return wire.Failure(fmt.Errorf("%w: API Pix has no operation of kind %q", wire.ErrNotSent, order.Kind))
}

// Put sends the order under key, and translates the answer.
func (a *API) Put(ctx context.Context, key uuid.UUID, path string, body any, read Reader) provider.Observation {
	return a.call(ctx, key, wire.Request{Method: http.MethodPut, Path: path, JSON: body}, read, a.SendErrors, sendErrors)
}

// Get looks up the order under key, and translates the answer.
func (a *API) Get(ctx context.Context, key uuid.UUID, path string, read Reader) provider.Observation {
	return a.call(ctx, key, wire.Request{Method: http.MethodGet, Path: path}, read, a.LookupErrors, lookupErrors)
}

func (a *API) call(
	ctx context.Context, key uuid.UUID, request wire.Request, read Reader, own, standard Errors,
) provider.Observation {
	reply, err := a.Client.Do(ctx, request)
	if err != nil {
		return wire.Failure(err)
	}
	if !reply.OK() {
		return readError(reply, own, standard)
	}
	found, err := read(reply.Body)
	switch {
	case found.Key != key || errors.Is(err, ErrUnknownStatus):
		return reply.Observe(provider.Unclear, "")
	case err != nil:
		return wire.Unreadable(key, []byte(reply.Detail()), err)
	}
	found.Detail = reply.Detail()
	return found
}

func readError(reply wire.Reply, own, standard Errors) provider.Observation {
	name := errorName(reply)
	if reply.Status == http.StatusUnauthorized || reply.Status == http.StatusTooManyRequests {
		return reply.Observe(provider.Unavailable, name)
	}
	outcome := cmp.Or(own[name], standard[name])
	if outcome == provider.Refused && blamesOurKey(reply) {
		outcome = provider.Unavailable
	}
	return reply.Observe(outcome, name)
}

// blamesOurKey reports whether a refusal is about the account's own Pix key, which every charge has. The
// standard gives that the same error as a charge's bad content.
func blamesOurKey(reply wire.Reply) bool {
	var problem struct {
		Violations json.RawMessage `json:"violacoes"`
	}
	return json.Unmarshal(reply.Body, &problem) == nil && bytes.Contains(problem.Violations, []byte("cob.chave"))
}

// errorName is empty unless the status is 4xx: no 5xx proves anything, whatever it says.
func errorName(reply wire.Reply) string {
	var problem struct {
		Type  string `json:"type"`
		Name  string `json:"nome"`
		Error string `json:"error"`
	}
	if reply.Status/100 != 4 || json.Unmarshal(reply.Body, &problem) != nil {
		return ""
	}
	return cmp.Or(problem.Name, problem.Type[strings.LastIndexByte(problem.Type, '/')+1:], problem.Error)
}

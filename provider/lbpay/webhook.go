package lbpay

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/wire"
)

// events maps each event's name to what its record must show.
var events = map[string]struct {
	kind  payment.Kind
	state provider.State
}{
	"pixChargePaid":      {payment.Deposit, provider.Paid},
	"pixChargeExpired":   {payment.Deposit, provider.Expired},
	"pixChargeRejected":  {payment.Deposit, provider.Failed},
	"pixWithdrawSuccess": {payment.Withdrawal, provider.Paid},
	"pixWithdrawFailed":  {payment.Withdrawal, provider.Failed},
	"pixRefundSuccess":   {payment.Refund, provider.Paid},
	"pixRefundFailed":    {payment.Refund, provider.Failed},
}

// ReadWebhook implements provider.WebhookReader.
func (a *Adapter) ReadWebhook(request *http.Request, body []byte) ([]provider.Observation, error) {
	user, password, _ := request.BasicAuth()
	userMatches := wire.SecretMatches(user, a.config.WebhookUser)
	if !wire.SecretMatches(password, a.config.WebhookPassword) || !userMatches {
		return nil, provider.ErrUnauthenticated
	}
	if len(body) == 0 {
		return nil, nil
	}
	var message map[string]json.RawMessage
	if err := json.Unmarshal(body, &message); err != nil {
		return []provider.Observation{wire.Unreadable(uuid.Nil, body, err)}, nil
	}
	var observations []provider.Observation
	for _, name := range slices.Sorted(maps.Keys(message)) {
		if _, known := events[name]; known {
			observations = append(observations, readEvent(name, message[name], body))
		}
	}
	if len(observations) == 0 && len(message) > 0 {
		// One observation stands for the whole message, however many fields it has.
		name := slices.Min(slices.Collect(maps.Keys(message)))
		return []provider.Observation{readEvent(name, message[name], body)}, nil
	}
	// Another integration's unpaid charge or failed payment has neither a key nor money.
	return slices.DeleteFunc(observations, func(o provider.Observation) bool {
		return o.Outcome == provider.Found && o.Record == nil && len(o.Movements) == 0
	}), nil
}

func readEvent(name string, item json.RawMessage, body []byte) provider.Observation {
	var held record
	err := json.Unmarshal(item, &held)
	event, known := events[name]
	if !known {
		err = errors.New("the event is unknown")
	}
	if err == nil && event.state == provider.Paid && held.isHeldPix(event.kind) {
		return provider.Observation{Outcome: provider.Mentioned, Key: held.key(), Detail: wire.Text(string(body))}
	}
	if state, ok := held.state(event.kind); err == nil && (!ok || state != event.state) {
		err = errors.New("the status does not fit the event")
	}
	var found provider.Observation
	if err == nil {
		found, err = held.observe(held.key(), event.kind, event.state)
	}
	if err != nil {
		return wire.Unreadable(held.key(), body, err)
	}
	found.Detail = wire.Text(string(body))
	return found
}

// RegisterWebhook implements provider.WebhookRegistrar.
func (a *Adapter) RegisterWebhook(ctx context.Context, address string) error {
	if a.config.PixKey == "" || a.config.WebhookUser == "" {
		return errors.New("registering a webhook needs pix_key, webhook_user and webhook_password")
	}
	reply, err := a.client.Do(ctx, wire.Request{
		Method: http.MethodPut,
		Path:   "/v1/webhook/" + url.PathEscape(a.config.PixKey),
		JSON:   registrationBody{URL: address, Username: a.config.WebhookUser, Password: a.config.WebhookPassword},
	})
	if err == nil && !reply.OK() {
		return reply.Err()
	}
	return err
}

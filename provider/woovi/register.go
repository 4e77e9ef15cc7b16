package woovi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
)

var subscribedEvents = []string{
	eventPixReceived, eventChargeExpired, eventPayoutPaid, eventPayoutFailed, eventReturnSent, eventReturnReceived,
}

// subscription is what Woovi calls a webhook: one event, sent to one URL.
type subscription struct {
	ID            string `json:"id,omitempty"`
	Name          string `json:"name"`
	Event         string `json:"event"`
	URL           string `json:"url"`
	Authorization string `json:"authorization"`
	IsActive      bool   `json:"isActive"`
}

// RegisterWebhook implements provider.WebhookRegistrar. It can be repeated: it keeps each
// subscription to this URL that is right, and replaces one that is inactive or has another secret.
func (a *Adapter) RegisterWebhook(ctx context.Context, address string) error {
	target, err := url.Parse(address)
	if err != nil || target.Host == "" || (target.Scheme != "https" && (target.Scheme != "http" || !a.client.Loopback())) {
		return errors.New("the webhook's URL must start with https://")
	}
	var existing []subscription
	for row, err := range a.rows(ctx, listing{collection: "webhook", filter: url.Values{"url": {address}}}) {
		if err != nil {
			return err
		}
		if held, err := decode[subscription](row); err == nil && held.URL == address {
			existing = append(existing, held)
		}
	}
	for _, event := range subscribedEvents {
		wanted := subscription{Name: "pixonce " + event, Event: event, URL: address, Authorization: a.config.WebhookSecret, IsActive: true}
		if err := a.subscribe(ctx, wanted, existing); err != nil {
			return fmt.Errorf("subscribing to %s: %w", event, err)
		}
	}
	return nil
}

func (a *Adapter) subscribe(ctx context.Context, wanted subscription, existing []subscription) error {
	right := func(s subscription) bool {
		return s.Event == wanted.Event && s.IsActive && s.Authorization == wanted.Authorization
	}
	for _, held := range existing {
		if held.Event == wanted.Event && !right(held) {
			if err := a.change(ctx, http.MethodDelete, "/webhook/"+url.PathEscape(held.ID), nil); err != nil {
				return err
			}
		}
	}
	if slices.ContainsFunc(existing, right) {
		return nil
	}
	return a.change(ctx, http.MethodPost, "/webhook", map[string]subscription{"webhook": wanted})
}

func (a *Adapter) change(ctx context.Context, method, path string, body any) error {
	reply, err := a.do(ctx, method, path, body)
	if err == nil && !reply.OK() {
		return reply.Err()
	}
	return err
}

package api

import (
	"net/http"
	"path"
	"reflect"
	"strings"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
)

// Acknowledgement answers a request that has nothing else to say.
type Acknowledgement struct {
	Status string `json:"status" enum:"ok" doc:"Always ok."`
}

var acknowledged = &Acknowledgement{Status: "ok"}

func (s *server) webhookRoutes() []route {
	plain := route{
		method: http.MethodPost, path: "/webhooks/{name}", open: true, maxBody: MaxWebhookBody, handle: s.receiveWebhook,
		id: "receiveWebhook", tag: "Webhooks", summary: "Take a provider's callback",
		description: "For the provider with this name in the configuration, in its own format and with its own credentials. " +
			"The 200 comes only after all that the message says has committed.",
		reply: reflect.TypeFor[Acknowledgement](), refusals: []payment.Code{payment.Unauthorized},
	}
	suffixed := plain
	suffixed.path, suffixed.id, suffixed.summary = plain.path+"/pix", "receivePixWebhook", "Take a callback from a provider that adds /pix to the URL"
	return []route{plain, suffixed}
}

// receiveWebhook reads no body for a provider that is not configured, or whose credentials the headers lack.
func (s *server) receiveWebhook(c *call) (any, error) {
	proven, err := s.screenWebhook(c)
	if err == nil && proven {
		err = c.trust()
	}
	if err != nil {
		return nil, err
	}
	body, err := c.read()
	if err != nil {
		return nil, err
	}
	err = s.Engine.Webhook(c.Context(), c.PathValue("name"), c.Request, body)
	if payment.CodeOf(err) == payment.Unauthorized {
		err = errNotFromProvider
	}
	return acknowledged, err
}

// errNotFromProvider is the same for a wrong name and a wrong password, so that strangers learn no provider's name.
var errNotFromProvider = payment.Errorf(payment.Unauthorized, "the request does not carry a configured provider's credentials")

func (s *server) screenWebhook(c *call) (proven bool, err error) {
	switch adapter := s.Engine.Adapter(c.PathValue("name")).(type) {
	case provider.WebhookScreener:
		if proven, err = adapter.ScreenWebhook(c.Request); err != nil {
			return false, errNotFromProvider
		}
		return proven, nil
	case provider.WebhookReader:
		return false, nil
	}
	return false, errNotFromProvider
}

// OnlyWebhooks serves the webhooks of a handler from New, and answers 404 to all else.
func OnlyWebhooks(all http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/webhooks/") && path.Clean(r.URL.Path) == r.URL.Path {
			all.ServeHTTP(w, r)
			return
		}
		c := &call{Request: r, writer: w}
		c.refuse(payment.Errorf(payment.NotFound, "this address takes only providers' webhooks"))
	})
}

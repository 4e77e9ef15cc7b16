package api

import (
	"net/http"
	"reflect"

	"github.com/pixonce/pixonce/payment"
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

// receiveWebhook reads the body first, because some providers' credentials are a signature over it.
func (s *server) receiveWebhook(c *call) (any, error) {
	body, err := c.read()
	if err != nil {
		return nil, err
	}
	return acknowledged, s.Engine.Webhook(c.Context(), c.PathValue("name"), c.Request, body)
}

package woovi

import "net/http"

// ScreenWebhook implements provider.WebhookScreener. With no secret, only the signature of the body can prove the sender.
func (a *Adapter) ScreenWebhook(request *http.Request) (proven bool, err error) {
	if a.config.WebhookSecret == "" && request.Header.Get("X-Webhook-Signature") != "" {
		return false, nil
	}
	_, err = a.ReadWebhook(request, nil)
	return err == nil, err
}

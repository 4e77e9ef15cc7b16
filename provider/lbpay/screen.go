package lbpay

import "net/http"

// ScreenWebhook implements provider.WebhookScreener. No credentials depend on the body.
func (a *Adapter) ScreenWebhook(request *http.Request) (proven bool, err error) {
	_, err = a.ReadWebhook(request, nil)
	return err == nil, err
}

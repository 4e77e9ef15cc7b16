// Package eventsecret reads the secret that signs pushed events, for the gateway and its client alike.
package eventsecret

import (
	"encoding/base64"
	"errors"
	"strings"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// minBytes is the least that Standard Webhooks allows. A short secret can be guessed from one signed event.
const minBytes = 24

var errUnfit = errors.New("secret must be whsec_ followed by 24 or more bytes in base64; " +
	`make one with: echo "whsec_$(openssl rand -base64 32)"`)

// Parse gives what signs and checks events. Its error never quotes the secret.
func Parse(secret string) (*webhooks.Webhook, error) {
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	if err != nil || len(key) < minBytes {
		return nil, errUnfit
	}
	return webhooks.NewWebhookRaw(key)
}

package woovi_test

import (
	"testing"

	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/providertest"
	"github.com/pixonce/pixonce/provider/woovi"
)

func TestConformance(t *testing.T) {
	providertest.Run(t, providertest.Subject{
		Dialect: "woovi",
		New: func(url string) (provider.Adapter, error) {
			return woovi.New(woovi.Config{URL: url, AppID: "sandbox", AccountID: "sandbox", WebhookSecret: "sandbox"})
		},
	})
}

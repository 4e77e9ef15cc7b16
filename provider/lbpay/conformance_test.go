package lbpay_test

import (
	"testing"

	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/lbpay"
	"github.com/pixonce/pixonce/provider/providertest"
)

func TestConformance(t *testing.T) {
	providertest.Run(t, providertest.Subject{Dialect: "lbpay", New: func(url string) (provider.Adapter, error) {
		settings := config(url)
		settings.ClientID, settings.ClientSecret = "sandbox", "sandbox"
		return lbpay.New(settings)
	}})
}

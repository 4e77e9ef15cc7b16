package efi_test

import (
	"testing"

	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/efi"
	"github.com/pixonce/pixonce/provider/providertest"
)

func TestConformance(t *testing.T) {
	providertest.Run(t, providertest.Subject{Dialect: "efi", New: func(url string) (provider.Adapter, error) {
		settings := config(url)
		settings.ClientID, settings.ClientSecret = "sandbox", "sandbox"
		return efi.New(settings)
	}})
}

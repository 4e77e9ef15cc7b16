package providertest_test

import (
	"fmt"
	"testing"

	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/providertest"
	"github.com/pixonce/pixonce/provider/woovi"
	"github.com/pixonce/pixonce/sandbox"
)

func ExampleRun() {
	// In a test file, this is func TestConformance(t *testing.T).
	_ = func(t *testing.T) {
		providertest.Run(t, providertest.Subject{
			Dialect: "woovi",
			New: func(url string) (provider.Adapter, error) {
				return woovi.New(woovi.Config{URL: url, AppID: "sandbox", AccountID: "sandbox", WebhookSecret: "sandbox"})
			},
		})
	}
}

// myBank is a provider with no dialect. Its own ServeHTTP would translate to the embedded sandbox's.
type myBank struct{ *sandbox.Sandbox }

func ExampleSubject_start() {
	subject := providertest.Subject{
		Start: func(options sandbox.Options) (providertest.Provider, error) {
			inner, err := sandbox.New(options)
			return myBank{inner}, err
		},
	}
	bank, err := subject.Start(sandbox.Options{Opening: 100_00})
	if err != nil {
		panic(err)
	}
	defer bank.Close()
	fmt.Println(bank.Books().Balance())
	// Output: R$ 100,00
}

// Package providertest is the conformance suite for adapters. It drives an adapter against a
// sandbox under every fault, and judges each thing that the adapter says by the sandbox's books.
//
// Unclear is never wrong while something is broken. Once the faults end, the adapter must reach
// the truth.
package providertest

import (
	"context"
	"net/http"
	"slices"
	"testing"

	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox"
	"github.com/pixonce/pixonce/sandbox/books"
)

// Subject is an adapter and the provider that it is tried against.
type Subject struct {
	// Dialect is the sandbox's dialect.
	Dialect string
	// New makes the adapter for a sandbox at this URL, with the credentials of a webhook if it reads
	// any. The sandbox's client id and secret are both "sandbox".
	New func(url string) (provider.Adapter, error)
	// Start, if set, replaces sandbox.New, for a provider that has no dialect. It is simplest to
	// embed a *sandbox.Sandbox and translate in ServeHTTP. The books must hold each key as the
	// UUID in lower case, with or without its hyphens, and an order's Spelling as it is.
	Start func(sandbox.Options) (Provider, error)
}

// Provider is what the suite needs of a sandbox. *sandbox.Sandbox describes each method.
type Provider interface {
	http.Handler
	Books() *books.Books
	SetFaults(sandbox.Plan) error
	Injected() map[sandbox.Fault]int
	SetOutage(down bool)
	Heal()
	SetWebhook(url string) error
	Flush(ctx context.Context) error
	Close() error
}

// Run runs every scenario as a parallel subtest, each on a new sandbox on loopback. One that needs
// something that the adapter does not offer is skipped.
func Run(t *testing.T, subject Subject) {
	t.Helper()
	for _, s := range scenarios() {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			problems, skipped := s.play(t.Context(), subject)
			for _, problem := range problems {
				t.Error(problem)
			}
			if skipped != "" {
				t.Skip(skipped)
			}
		})
	}
}

type scenario struct {
	name    string
	options sandbox.Options
	run     func(*bench)
}

func scenarios() []scenario {
	return slices.Concat(sendScenarios(), readScenarios(), webhookScenarios(), movingInScenarios())
}

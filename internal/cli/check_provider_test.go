package cli

import (
	"errors"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox/books"
)

// guessedWire is a live account that takes no withdrawal before its first pass.
type guessedWire struct{ *direct.Adapter }

func (g guessedWire) Traits() provider.Traits {
	traits := g.Adapter.Traits()
	traits.Live, traits.Assumed = true, true
	return traits
}

func TestAFirstChecksPayoutIsBookedOrHasACase(t *testing.T) {
	for _, passes := range []bool{true, false} {
		ctx, bank := t.Context(), direct.New(books.New(books.Options{}), direct.Options{})
		if !passes {
			bank.Script(direct.Send, direct.Refused) // The charge.
		}
		gateway, err := pixonce.Open(ctx, pixonce.Config{
			Database:  filepath.Join(t.TempDir(), "pixonce.db"),
			Providers: []pixonce.Provider{{Name: "main", Adapter: guessedWire{bank}, PollInterval: time.Millisecond}},
		})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = gateway.Close() })
		var printed strings.Builder
		a := &app{stdin: strings.NewReader(""), stdout: &printed, stderr: io.Discard}
		err = a.checkProvider(ctx, gateway, checkFlags{pixKey: "me@example.com", patience: time.Second, yes: true})
		cases, casesErr := gateway.Cases(ctx, payment.Paging{})

		booked := err == nil && len(cases.Data) == 0 && strings.Contains(printed.String(), "SUCCEEDED")
		hasCase := errors.Is(err, errFound) && len(cases.Data) == 1 && strings.Contains(printed.String(), "assign it")
		if casesErr != nil || booked != passes || hasCase == passes || len(bank.Books().Movements(0)) != 1 {
			t.Errorf("%v, %v, with the cases %+v:\n%s", err, casesErr, cases.Data, &printed)
		}
	}
}

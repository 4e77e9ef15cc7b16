package pix_test

import (
	"flag"
	"os"
	"strings"
	"testing"
)

// TestMain fixes the property tests' seed; -rapid.seed overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// checkParser takes refusals by a phrase of their error, which must not repeat the input.
func checkParser[T comparable](t *testing.T, parse func(string) (T, error), accepted map[string]T, refused map[string][]string) {
	t.Helper()
	for text, want := range accepted {
		if got, err := parse(text); err != nil || got != want {
			t.Errorf("%q gives %+v, %v; want %+v", text, got, err, want)
		}
	}
	for cause, texts := range refused {
		for _, text := range texts {
			got, err := parse(text)
			if err == nil || !strings.Contains(err.Error(), cause) || len(text) > 3 && strings.Contains(err.Error(), text) {
				t.Errorf("%q gives %+v, %v; want an error about %q", text, got, err, cause)
			}
		}
	}
}

package pixonce_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/sandbox/books"
)

func TestOnlyANewDatabaseNeedsAnIDSecretToShareAnAccount(t *testing.T) {
	// use opens the database and stores an operation in it.
	use := func(database, secret string, shared bool) error {
		account := pixonce.Provider{Name: "main", Adapter: direct.New(books.New(books.Options{}), direct.Options{}), Shared: shared}
		gateway, err := pixonce.Open(t.Context(), pixonce.Config{Database: database, IDSecret: secret, Providers: []pixonce.Provider{account}})
		if err != nil {
			return err
		}
		if secret != "" && gateway.IDSecret() != secret {
			t.Error("the database did not take the config's secret")
		}
		must(gateway.Transfer(t.Context(), payment.TransferRequest{ExternalID: "t", From: payment.Business, To: "ana", Amount: 1}))
		return gateway.Close()
	}
	fresh, used := filepath.Join(t.TempDir(), "fresh.db"), filepath.Join(t.TempDir(), "used.db")
	for range 2 { // The first refusal leaves an empty database, which is still new.
		if err := use(fresh, "", true); err == nil || !strings.Contains(err.Error(), "needs an id_secret") {
			t.Errorf("with no secret, got %v", err)
		}
	}
	if err := use(fresh, strings.Repeat("5a", 32), true); err != nil {
		t.Errorf("with a secret, got %v", err)
	}
	for _, shared := range []bool{false, true} {
		if err := use(used, "", shared); err != nil {
			t.Errorf("a database in use, with shared = %t, got %v", shared, err)
		}
	}
}

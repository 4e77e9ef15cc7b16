package cli

import (
	"encoding/hex"

	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce/internal/store"
)

func idSecretCommand(a *app) *cobra.Command {
	return a.withDatabaseFlag(&cobra.Command{
		Use:   "id-secret",
		Short: "Print the secret that turns ids into provider keys, for id_secret in the config",
		Long: "Print the secret that turns ids into provider keys. Keep it as id_secret in the config: a database that\n" +
			"replaces a lost one then sends the same keys, and pays nothing twice. It only reads the database.",
		Example: `  pixonce id-secret
  pixonce id-secret --database /backups/pixonce-20270104T0300.db`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.withStore(command.Context(), store.Options{ReadOnly: true}, func(database *store.Store) error {
				secret := hex.EncodeToString(database.Secret()[:])
				return a.print(map[string]string{"idSecret": secret}, "%s", secret)
			})
		},
	})
}

package cli

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/settings"
)

// databaseConfig is the config for a command that needs only the database, such as an emergency stop. Where the
// file does not load, as when the providers' secrets are unset, it takes what it can of the database's settings.
func (a *app) databaseConfig() (pixonce.Config, error) {
	whole, wholeErr := a.config()
	if wholeErr == nil {
		return whole, nil
	}
	file := cmp.Or(a.configFile, defaultConfigFile)
	config := pixonce.Config{Database: a.database, Logger: whole.Logger}
	if config.Database == "" {
		config.Database = filepath.Join(filepath.Dir(file), pixonce.DefaultDatabase)
		if err := settings.LoadOne(file, &config, "database"); isMissing(wholeErr) {
			return config, wholeErr
		} else if err != nil {
			return config, fmt.Errorf("%w; to go on without the config, name the database with --database", err)
		}
	}
	for _, name := range []string{"synchronous_replication", "guard_history"} {
		_ = settings.LoadOne(file, &config, name) // without them, a live database only notices more
	}
	return config, nil
}

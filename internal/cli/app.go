package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/backup"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/inside"
	"github.com/pixonce/pixonce/internal/store"
)

const defaultConfigFile = "pixonce.toml"

// app is one run of the program: its streams and its shared flags.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer

	configFile string
	database   string
	json       bool

	ran, printed bool
}

// withDatabaseFlag lets a command name its database, and then do without a config file.
func (a *app) withDatabaseFlag(command *cobra.Command) *cobra.Command {
	command.PersistentFlags().StringVar(&a.database, "database", "", "use this SQLite `PATH` or postgres:// URL in place of the config's")
	return command
}

// config reads --config, and applies --database.
func (a *app) config() (pixonce.Config, error) {
	config, err := pixonce.LoadConfig(cmp.Or(a.configFile, defaultConfigFile))
	if errors.Is(err, fs.ErrNotExist) && a.configFile == "" && a.database != "" {
		config, err = pixonce.Config{Listen: pixonce.DefaultListen}, nil
	} else if errors.Is(err, fs.ErrNotExist) {
		err = missingConfig{cmp.Or(a.configFile, defaultConfigFile)}
	}
	config.Database = cmp.Or(a.database, config.Database)
	config.Logger = slog.New(slog.NewJSONHandler(a.stderr, nil))
	return config, err
}

type missingConfig struct{ file string }

func (m missingConfig) Error() string {
	text := fmt.Sprintf("there is no config file %s; write one with `pixonce init`, or name another with --config", m.file)
	if _, err := os.Stat(sandboxDatabase); err == nil {
		text += "; for the sandbox's database, pass --database " + sandboxDatabase
	}
	return text
}

func isMissing(err error) bool {
	_, missing := errors.AsType[missingConfig](err)
	return missing
}

// action is the body of a command that works on a gateway.
type action func(ctx context.Context, gateway *pixonce.Gateway, args []string) error

// onDatabase runs an action on the database alone, beside a running server or with none.
func (a *app) onDatabase(do action) func(*cobra.Command, []string) error {
	return a.attached(a.databaseConfig, false, do)
}

// onSubscribers also gives the action the config's subscribers.
func (a *app) onSubscribers(do action) func(*cobra.Command, []string) error {
	return a.attached(a.config, false, do)
}

// onProviders also gives the action the providers' adapters, through inside.Of. Nothing is dispatched.
func (a *app) onProviders(do action) func(*cobra.Command, []string) error {
	return a.attached(a.config, true, do)
}

// onProvidersIfAny is for a command that must also work where no provider can be called.
func (a *app) onProvidersIfAny(do action) func(*cobra.Command, []string) error {
	return a.onDatabase(func(ctx context.Context, alone *pixonce.Gateway, args []string) error {
		config, configErr := a.config()
		state, err := inside.Of(alone).Engine.Store().Gateway(ctx)
		if err != nil {
			return err
		}
		// The sandbox's database refuses any real provider that the config may have.
		if configErr == nil && len(config.Providers) == 0 || state.Mode == core.ModeSandbox {
			return do(ctx, alone, args)
		}
		var connected *pixonce.Gateway
		if configErr == nil {
			connected, configErr = pixonce.Attach(ctx, config)
		}
		if configErr != nil {
			fmt.Fprintf(a.stderr, "Going on without the config's providers: %v\n", configErr)
			return do(ctx, alone, args)
		}
		return errors.Join(do(ctx, connected, args), connected.Close())
	})
}

func (a *app) attached(load func() (pixonce.Config, error), providers bool, do action) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		config, err := load()
		if err != nil {
			return err
		}
		if !providers {
			config.Providers = nil
		} else if len(config.Providers) == 0 {
			return a.noProviderFor(command.Context())
		}
		gateway, err := pixonce.Attach(command.Context(), config)
		if err != nil {
			return err
		}
		return errors.Join(do(command.Context(), gateway, args), gateway.Close())
	}
}

func (a *app) noProvider() error {
	return fmt.Errorf("%w. Add a [[provider]] table to %s; `pixonce init --kind lbpay|efi|woovi` writes a config with one. "+
		"To try pixonce with none, run `pixonce serve --sandbox`", pixonce.ErrNoProvider, cmp.Or(a.configFile, defaultConfigFile))
}

// noProviderFor does not advise a provider for the sandbox's database, which would refuse it.
func (a *app) noProviderFor(ctx context.Context) error {
	var state core.Gateway
	err := a.withStore(ctx, store.Options{ReadOnly: true}, func(database *store.Store) (err error) {
		state, err = database.Gateway(ctx)
		return err
	})
	if err != nil || state.Mode != core.ModeSandbox {
		return a.noProvider()
	}
	return errors.New("this database's provider is the built-in sandbox, which only `pixonce serve --sandbox` itself can call. " +
		"That server reconciles on its schedule, and shows the reports in the console and at /v1/reconciliations. " +
		"To try this command, run `pixonce sandbox`, and name it as the [[provider]] of another database")
}

// audit records what the operator did.
func audit(ctx context.Context, gateway *pixonce.Gateway, action, subject, detail string) error {
	return inside.Of(gateway).Keys.Audit(ctx, access.Operator, action, subject, detail)
}

// creatingDatabase is for the commands that come before the first `serve`.
func (a *app) creatingDatabase(run func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		options := store.Options{Older: store.RefuseOlder}
		if err := a.withStore(command.Context(), options, func(*store.Store) error { return nil }); err != nil {
			return err
		}
		return run(command, args)
	}
}

// olderAction is the body of a command for a database that an earlier version may still be serving.
type olderAction func(ctx context.Context, database *store.Store, args []string) error

// onAnyFormat is onDatabase for a command that cannot wait for the upgrade. It never migrates.
func (a *app) onAnyFormat(do action, doOlder olderAction) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		if err := a.onDatabase(do)(command, args); !errors.Is(err, store.ErrOlderFormat) {
			return err
		}
		options := store.Options{MustExist: true, Older: store.KeepOlder}
		return a.withStore(command.Context(), options, func(database *store.Store) error {
			return doOlder(command.Context(), database, args)
		})
	}
}

func (a *app) withStore(ctx context.Context, options store.Options, work func(*store.Store) error) error {
	load := a.config // a new database takes the config's id_secret
	if options.ReadOnly {
		load = a.databaseConfig
	}
	config, err := load()
	if err != nil {
		return err
	}
	if !store.IsPostgres(config.Database) && !options.ReadOnly {
		hold, err := backup.Hold(config.Database)
		if err != nil {
			return err
		}
		defer hold.Close()
	}
	options.IDSecret, _ = core.ParseSecret(config.IDSecret) // the config has been checked
	database, err := store.Open(ctx, config.Database, options)
	if err != nil {
		return err
	}
	return errors.Join(work(database), database.Close())
}

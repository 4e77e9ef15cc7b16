package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/access"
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

// action is the body of a command that works on a gateway.
type action func(ctx context.Context, gateway *pixonce.Gateway, args []string) error

// onDatabase runs an action on the database alone, beside a running server or with none.
func (a *app) onDatabase(do action) func(*cobra.Command, []string) error {
	return a.attached(false, do)
}

// onProviders also gives the action the providers' adapters, through inside.Of. Nothing is dispatched.
func (a *app) onProviders(do action) func(*cobra.Command, []string) error {
	return a.attached(true, do)
}

func (a *app) attached(providers bool, do action) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		config, err := a.config()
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

// print gives a command's result: the value with --json, and otherwise the text.
func (a *app) print(value any, format string, args ...any) error {
	a.printed = true
	if a.json {
		encoder := json.NewEncoder(a.stdout)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	}
	_, err := fmt.Fprintln(a.stdout, strings.TrimSuffix(fmt.Sprintf(format, args...), "\n"))
	return err
}

// tell writes for the person who is watching, where it cannot spoil a result in JSON.
func (a *app) tell(format string, args ...any) {
	to := a.stdout
	if a.json {
		to = a.stderr
	}
	fmt.Fprintf(to, format, args...)
}

// aligned lines up text whose columns are set apart by tabs.
func aligned(lines []string) string {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, strings.Join(lines, "\n"))
	_ = columns.Flush() // A Builder takes every write.
	return text.String()
}

func (a *app) onTerminal() bool {
	file, ok := a.stdin.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// confirm asks a question, unless --yes has answered it.
func (a *app) confirm(ctx context.Context, yes bool, question string) error {
	if yes {
		return nil
	} else if !a.onTerminal() {
		return usagef("there is no terminal to ask on, so nothing was done; pass --yes to go ahead")
	}
	answer, err := a.ask(ctx, question+" [y/N]")
	if err != nil || !slices.Contains([]string{"y", "yes", "s", "sim"}, strings.ToLower(answer)) {
		return errors.New("not confirmed, so nothing was done")
	}
	return nil
}

// ask reads one line from the terminal, and gives up at an interrupt.
func (a *app) ask(ctx context.Context, question string) (string, error) {
	fmt.Fprint(a.stderr, question, " ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.stdin).ReadString('\n') // The end of input is an empty answer.
		answer <- strings.TrimSpace(line)
	}()
	select {
	case line := <-answer:
		return line, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// choice declares a flag that takes one of a few words, and completes them. Its default is the value's present one.
func choice(command *cobra.Command, value *string, name, usage string, words ...string) {
	command.Flags().Var(oneOf{value, words}, name, usage)
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
}

type oneOf struct {
	value *string
	words []string
}

func (o oneOf) String() string { return *o.value }

func (o oneOf) Type() string { return strings.Join(o.words, "|") }

func (o oneOf) Set(word string) error {
	if !slices.Contains(o.words, word) {
		return fmt.Errorf("use one of %s", strings.Join(o.words, ", "))
	}
	*o.value = word
	return nil
}

// require makes flags compulsory.
func require(command *cobra.Command, names ...string) {
	for _, name := range names {
		cobra.CheckErr(command.MarkFlagRequired(name))
	}
}

// Package cli is the pixonce command. What its subcommands share is in app.go, flags.go and terminal.go,
// and for those that call a running gateway, in remote.go.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/payment"
)

// commands are listed in help in this order.
func commands(a *app) []*cobra.Command {
	return []*cobra.Command{
		initCommand(a),
		serveCommand(a),
		keyCommand(a),
		withdrawCommand(a),
		depositCommand(a),
		refundCommand(a),
		transferCommand(a),
		cancelCommand(a),
		approveCommand(a),
		batchCommand(a),
		getCommand(a),
		listCommand(a),
		walletCommand(a),
		eventsCommand(a),
		casesCommand(a),
		assignCommand(a),
		statusCommand(a),
		providerCommand(a),
		checkProviderCommand(a),
		verifyCommand(a),
		reconcileCommand(a),
		subscriberCommand(a),
		pauseCommand(a),
		resumeCommand(a),
		backupCommand(a),
		restoreCommand(a),
		recoverCommand(a),
		idSecretCommand(a),
		moveCommand(a),
		sandboxCommand(a),
		drillCommand(a),
		versionCommand(a),
	}
}

// The exit codes.
const (
	exitFine    = 0
	exitProblem = 1
	exitUsage   = 2
)

// errFound ends a command that has already printed the problems that it found.
var errFound = errors.New("problems were found")

// usageError is a mistake on the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Run runs a command line, without the program's name, and gives its exit code.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr}
	root := rootCommand(a)
	root.SetArgs(append([]string{}, args...)) // never nil, which cobra reads as os.Args
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitFine
	} else if errors.Is(err, errFound) {
		return exitProblem
	}
	a.fail(err)
	// Whatever cobra refuses before a command runs is a mistake of usage too.
	if _, misused := errors.AsType[usageError](err); misused || !a.ran {
		fmt.Fprintf(stderr, "See `%s --help`.\n", command.CommandPath())
		return exitUsage
	}
	return exitProblem
}

func rootCommand(a *app) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:     "pixonce",
		Short:   "A gateway that makes Pix payments exactly once",
		Version: pixonce.Version(),
		Example: `  pixonce serve --sandbox      # try it, with no config and no provider
  pixonce init --kind efi      # write a config for your provider
  pixonce serve`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.PersistentFlags().StringVar(&a.configFile, "config", "", "read the config from `FILE` (default "+defaultConfigFile+")")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print JSON, for programs")
	root.AddCommand(commands(a)...)
	root.InitDefaultCompletionCmd()
	a.prepare(root)
	return root
}

// prepare notes when a command starts to run, and makes a missing or unknown subcommand a mistake,
// where cobra would print help and succeed.
func (a *app) prepare(command *cobra.Command) {
	if run := command.RunE; run != nil {
		command.RunE = func(command *cobra.Command, args []string) error {
			// An unset shell variable must not fall back to the default, which may be the live database.
			for _, name := range []string{"config", "database"} {
				if flag := command.Flag(name); flag != nil && flag.Changed && flag.Value.String() == "" {
					return fmt.Errorf("--%s is empty", name)
				}
			}
			a.ran = true
			return run(command, args)
		}
	} else if command.Run == nil {
		command.Args, command.RunE = cobra.ArbitraryArgs, needSubcommand
	}
	for _, child := range command.Commands() {
		a.prepare(child)
	}
}

func needSubcommand(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		command.PrintErrln(command.UsageString())
		return errors.New("name a command")
	}
	command.SuggestionsMinimumDistance = 2
	if similar := command.SuggestionsFor(args[0]); len(similar) > 0 {
		return fmt.Errorf("unknown command %q; did you mean %s?", args[0], strings.Join(similar, " or "))
	}
	return fmt.Errorf("unknown command %q", args[0])
}

// fail reports an error on standard error, and with --json also where a program is reading.
func (a *app) fail(err error) {
	message := err.Error()
	if coded, ok := errors.AsType[*payment.Error](err); ok && coded.Cause != nil {
		message += " (" + coded.Cause.Error() + ")"
	}
	fmt.Fprintln(a.stderr, "pixonce:", message)
	if a.json && !a.printed {
		_ = a.print(map[string]string{"error": message}, "")
	}
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/inside"
	"github.com/pixonce/pixonce/internal/reconcile"
	"github.com/pixonce/pixonce/internal/store"
)

func reconcileCommand(a *app) *cobra.Command {
	var request reconcile.Request
	var firstDay, lastDay string
	var csv bool
	run := a.onProviders(func(ctx context.Context, gateway *pixonce.Gateway, _ []string) error {
		reports, err := a.reconcileAll(ctx, inside.Of(gateway).Engine, request)
		if len(reports) == 0 {
			return err
		}
		clean := err == nil && !slices.ContainsFunc(reports, func(r reconcile.Report) bool { return !r.Clean() })
		if err = errors.Join(err, a.printReports(reports, clean, csv)); err == nil && !clean {
			return errFound
		}
		return err
	})
	command := &cobra.Command{
		Use:   "reconcile",
		Short: "Compare with the provider, book what was missed, and report the differences",
		Long: "Compare with the provider, book what was missed, and report the differences. Running it twice changes nothing.\n" +
			"Dates are Brasília days, both included. It exits 0 only if the comparison is complete and no difference is open.",
		Example: "  pixonce reconcile\n  pixonce reconcile --from 2026-01-01 --to 2026-01-31 --csv > january.csv\n" +
			"  pixonce reconcile --from 2026-01-01 --dry-run",
		Args: cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) (err error) {
			if csv && a.json {
				return errors.New("choose one of --json and --csv")
			}
			request.From, request.To, err = reconcile.Period(firstDay, lastDay, time.Now())
			return err
		},
		RunE: func(command *cobra.Command, args []string) error {
			if request.DryRun {
				return a.onUnchangedDatabase(command.Context(), func() error { return run(command, args) })
			}
			return run(command, args)
		},
	}
	command.Flags().BoolVar(&request.DryRun, "dry-run", false, "show what would be booked and which cases would open, and write nothing")
	command.Flags().StringVar(&firstDay, "from", "", "start on this `DATE` (default: the day before --to, or where the last run ended if that is earlier)")
	command.Flags().StringVar(&lastDay, "to", "", "end on this `DATE` (default: today)")
	command.Flags().StringVar(&request.Provider, "provider", "", "reconcile only the provider with this `NAME`")
	command.Flags().BoolVar(&csv, "csv", false, "print CSV, for a spreadsheet")
	return a.withDatabaseFlag(command)
}

// onUnchangedDatabase runs a command that must neither create nor migrate the database. Before the first
// `serve` there may be none, and an empty one in a temporary folder then takes its place.
func (a *app) onUnchangedDatabase(ctx context.Context, run func() error) error {
	config, err := a.config()
	if err != nil {
		return err
	}
	onlyOpen := func(*store.Store) error { return nil }
	err = a.withStore(ctx, store.Options{ReadOnly: true}, onlyOpen)
	if err == nil {
		return run()
	}
	if !notCreatedYet(config.Database, err) {
		return err
	}

	fmt.Fprintln(a.stderr, "The database has not been created yet, so this dry run starts from empty books.")
	folder, err := os.MkdirTemp("", "pixonce-dry-run-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	a.database = filepath.Join(folder, "empty.db")
	if err := a.withStore(ctx, store.Options{}, onlyOpen); err != nil {
		return err
	}
	return run()
}

// notCreatedYet reports whether a database failed to open for want of its file, or of its tables on PostgreSQL.
func notCreatedYet(database string, failure error) bool {
	if store.IsPostgres(database) {
		const undefinedTable = "42P01"
		var refusal interface{ SQLState() string }
		return errors.As(failure, &refusal) && refusal.SQLState() == undefinedTable
	}
	_, err := os.Stat(database)
	return errors.Is(err, fs.ErrNotExist)
}

// reconcileAll runs the providers side by side, so that one which is down delays no other.
func (a *app) reconcileAll(ctx context.Context, e *engine.Engine, request reconcile.Request) ([]reconcile.Report, error) {
	var names []string
	for _, policy := range e.Rules().Providers {
		if request.Provider == "" || request.Provider == policy.Name {
			names = append(names, policy.Name)
		}
	}
	if len(names) == 0 {
		return nil, usagef("no provider named %q is configured", request.Provider)
	}
	if !request.DryRun {
		if err := e.Do(ctx, core.Bind{}); err != nil {
			return nil, err
		}
	}
	reports, failures := make([]reconcile.Report, len(names)), make([]error, len(names))
	var group sync.WaitGroup
	request.Progress = a.reconcileProgress()
	for i, name := range names {
		request := request
		request.Provider = name
		group.Go(func() { reports[i], failures[i] = (&reconcile.Reconciler{Engine: e}).Run(ctx, request) })
	}
	group.Wait()
	return slices.DeleteFunc(reports, func(r reconcile.Report) bool { return r.Provider == "" }), errors.Join(failures...)
}

// reconcileProgress writes to standard error, at most once a second for each provider.
func (a *app) reconcileProgress() func(reconcile.Progress) {
	var terminal sync.Mutex
	lastLine := map[string]time.Time{}
	return func(p reconcile.Progress) {
		terminal.Lock()
		defer terminal.Unlock()
		if time.Since(lastLine[p.Provider]) < time.Second {
			return
		}
		lastLine[p.Provider] = time.Now()
		fmt.Fprintf(a.stderr, "%s: %s (%d rows listed, %d keys looked up)\n", p.Provider, p.Doing, p.Listed, p.LookedUp)
	}
}

func (a *app) printReports(reports []reconcile.Report, clean, csv bool) error {
	if csv {
		return reconcile.WriteCSV(a.stdout, reports)
	}
	texts := make([]string, len(reports))
	for i := range reports {
		texts[i] = reports[i].Text()
	}
	return a.print(map[string]any{"clean": clean, "reports": reports}, "%s", strings.Join(texts, "\n"))
}

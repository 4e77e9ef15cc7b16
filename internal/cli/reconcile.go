package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/time/rate"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/inside"
	"github.com/pixonce/pixonce/internal/reconcile"
)

func reconcileCommand(a *app) *cobra.Command {
	var request reconcile.Request
	var firstDay, lastDay string
	var csv bool
	command := &cobra.Command{
		Use:   "reconcile",
		Short: "Compare with the provider, book what was missed, and report the differences",
		Long: "Compare with the provider, book what was missed, and report the differences. Running it twice changes nothing.\n" +
			"Dates are Brasília days, both included. It exits 0 only if the comparison is complete and no difference is open.",
		Example: "  pixonce reconcile\n  pixonce reconcile --from 2026-01-01 --to 2026-01-31 --csv > january.csv",
		Args:    cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) (err error) {
			if csv && a.json {
				return errors.New("choose one of --json and --csv")
			}
			request.From, request.To, err = reconcile.Period(firstDay, lastDay, time.Now())
			return err
		},
		RunE: a.onProviders(func(ctx context.Context, gateway *pixonce.Gateway, _ []string) error {
			reports, err := a.reconcileAll(ctx, inside.Of(gateway).Engine, request)
			if len(reports) == 0 {
				return err
			}
			clean := err == nil && !slices.ContainsFunc(reports, func(r reconcile.Report) bool { return !r.Clean() })
			if err = errors.Join(err, a.printReports(reports, clean, csv)); err == nil && !clean {
				return errFound
			}
			return err
		}),
	}
	command.Flags().StringVar(&firstDay, "from", "", "start on this `DATE` (default: the day before --to, or where the last run ended if that is earlier)")
	command.Flags().StringVar(&lastDay, "to", "", "end on this `DATE` (default: today)")
	command.Flags().StringVar(&request.Provider, "provider", "", "reconcile only the provider with this `NAME`")
	command.Flags().BoolVar(&csv, "csv", false, "print CSV, for a spreadsheet")
	return a.withDatabaseFlag(command)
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
	if err := e.Do(ctx, core.Bind{}); err != nil {
		return nil, err
	}
	reports, failures := make([]reconcile.Report, len(names)), make([]error, len(names))
	var group sync.WaitGroup
	var terminal sync.Mutex
	for i, name := range names {
		request, sometimes := request, rate.Sometimes{Interval: time.Second}
		request.Provider = name
		request.Progress = func(p reconcile.Progress) {
			sometimes.Do(func() {
				terminal.Lock()
				defer terminal.Unlock()
				fmt.Fprintf(a.stderr, "%s: %s (%d rows listed, %d keys looked up)\n", p.Provider, p.Doing, p.Listed, p.LookedUp)
			})
		}
		group.Go(func() { reports[i], failures[i] = (&reconcile.Reconciler{Engine: e}).Run(ctx, request) })
	}
	group.Wait()
	return slices.DeleteFunc(reports, func(r reconcile.Report) bool { return r.Provider == "" }), errors.Join(failures...)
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

package cli

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"

	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce/internal/drill"
	"github.com/pixonce/pixonce/internal/store"
)

func drillCommand(a *app) *cobra.Command {
	var options drill.Options
	command := &cobra.Command{
		Use:   "drill",
		Short: "Run the gateway under faults, kills and a rewind, and audit the money",
		Long: `Run real gateway processes on a scratch database against a hostile sandbox, kill them at random,
put an older snapshot of the database back without telling them, and audit the result by the sandbox's
own books. For contrast, a naive client that makes a new key on each retry meets the same faults. It
reads no config, and touches no real provider or existing data.

It exits 1 if the gateway paid twice, lost or credited twice, missed the rewind or would not resume.`,
		Example: `  pixonce drill
  pixonce drill --duration 2m --database postgres://localhost/test`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			switch {
			case a.configFile != "":
				return usagef("a drill reads no config; to run it on PostgreSQL, pass --database")
			case options.Postgres != "" && !store.IsPostgres(options.Postgres):
				return usagef("--database takes a postgres:// URL; without it the drill makes a scratch SQLite file of its own")
			case options.Duration < drill.MinDuration || options.Duration > drill.MaxDuration:
				return usagef("--duration must be from %s to %s", drill.MinDuration, drill.MaxDuration)
			case !command.Flags().Changed("seed"):
				options.Seed = rand.Uint64N(1_000_000)
			}
			return a.drill(command, options)
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Postgres, "database", "", "run three nodes on a scratch schema at this postgres:// `URL`, and drop it afterwards")
	flags.DurationVar(&options.Duration, "duration", drill.DefaultDuration, "how long the faults last")
	flags.Uint64Var(&options.Seed, "seed", 0, "draw the faults, kills and amounts from this number (default: a random one)")
	return command
}

func (a *app) drill(command *cobra.Command, options drill.Options) (err error) {
	if options.Binary, err = os.Executable(); err != nil {
		return err
	}
	a.tell("Paying through faults, kill -9 and a rewind for %s, with seed %d.\n", options.Duration, options.Seed)
	const steps = 100
	bar := a.progressBar("Drilling", steps)
	// The last step is the audit.
	options.Progress = func(share float64) { _ = bar.Set(int(share * (steps - 1))) }
	report, err := drill.Run(command.Context(), options)
	_ = bar.Clear()
	if err != nil && command.Context().Err() != nil {
		return errors.New("the drill was interrupted")
	} else if err != nil {
		return err
	}
	if err := a.print(report, "%s", drillText(report)); err != nil || report.OK {
		return err
	}
	return errFound
}

func drillText(r drill.Report) string {
	faults := func(outcome drill.Outcome) (total int) {
		for _, count := range outcome.Faults {
			total += count
		}
		return total
	}
	harm := func(h drill.Harm) string {
		if h.Count == 0 {
			return "0"
		}
		return fmt.Sprintf("%d (%s)", h.Count, h.Amount)
	}
	g, n := r.Gateway, r.Naive
	text := "\n" + aligned([]string{
		"\tpixonce\tNaive client",
		fmt.Sprintf("Withdrawals\t%d\t%d", g.Withdrawals, n.Withdrawals),
		fmt.Sprintf("Deposits\t%d\t-", g.Deposits),
		fmt.Sprintf("Faults injected\t%d\t%d", faults(g), faults(n)),
		fmt.Sprintf("Killed with -9\t%d\t-", g.Kills),
		fmt.Sprintf("Paid twice\t%s\t%s", harm(g.PaidTwice), harm(n.PaidTwice)),
		fmt.Sprintf("Lost\t%s\t-", harm(g.Lost)),
		fmt.Sprintf("Credited twice\t%s\t-", harm(g.CreditedTwice)),
	}) + "\n" + rewindText(r.Rewind) + "\n"
	for _, violation := range r.Violations {
		text += "An invariant is broken: " + violation + "\n"
	}
	if !r.OK {
		return text + "pixonce FAILED the drill. Please report it, with this output."
	}
	return text + fmt.Sprintf("pixonce moved every centavo once. Making a new key on each retry cost the naive client %s.", n.PaidTwice.Amount)
}

func rewindText(r drill.Rewind) string {
	text := fmt.Sprintf("The database was put back to a snapshot, unannounced, and forgot %d operations.\n", r.Forgotten)
	if r.NoticedBy == "" {
		return text + "pixonce did NOT notice.\n"
	}
	text += fmt.Sprintf("pixonce noticed, and stopped paying: %s (%s).\n", r.NoticedBy.Message(), r.NoticedBy)
	if r.Refusal != "" {
		return text + "It would NOT resume: " + r.Refusal + "\n"
	}
	return text + "The backend repeated its requests, and pixonce resumed.\n"
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/inside"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider/check"
)

type checkFlags struct {
	provider, pixKey, pixKeyType string
	patience                     time.Duration
	yes                          bool
}

// checkReport is the result of check-provider.
type checkReport struct {
	Provider string `json:"provider"`
	Passed   bool   `json:"passed"`
	// Broken is set when an assumption was disproved, which revokes any earlier pass.
	Broken  bool           `json:"broken"`
	Plan    *check.Plan    `json:"plan"`
	Results []check.Result `json:"results"`
}

func checkProviderCommand(a *app) *cobra.Command {
	var flags checkFlags
	command := &cobra.Command{
		Use:   "check-provider --pix-key KEY",
		Short: "Try an adapter's assumptions on your own account, for a centavo",
		Long: `Try an adapter's assumptions on your own account: the credentials, a charge, a payout of one centavo, its
replays, a payout with the wrong taxId, a lookup of an unknown key and the unit of amounts. It says what
it will spend, and asks first.

A pass is stored in the database, and a run that finds an assumption broken revokes it. An adapter whose
wire is partly assumed moves no live money without one.`,
		Example: `  pixonce check-provider --pix-key me@example.com`,
		Args:    cobra.NoArgs,
		RunE: a.creatingDatabase(a.onProviders(func(ctx context.Context, gateway *pixonce.Gateway, _ []string) error {
			return a.checkProvider(ctx, gateway, flags)
		})),
	}
	command.Flags().StringVar(&flags.provider, "provider", "", "check the provider with this `NAME` (default the first)")
	command.Flags().StringVar(&flags.pixKey, "pix-key", "", "pay the test centavo to this `KEY`: your own, at another institution")
	choice(command, &flags.pixKeyType, "pix-key-type", "needed only for eleven bare digits", "cpf", "cnpj", "phone", "email", "evp")
	command.Flags().DurationVar(&flags.patience, "patience", 2*time.Minute, "how long to wait for a record or the balance to settle")
	command.Flags().BoolVarP(&flags.yes, "yes", "y", false, "do not ask; required off a terminal")
	require(command, "pix-key")
	return command
}

func (a *app) checkProvider(ctx context.Context, gateway *pixonce.Gateway, flags checkFlags) error {
	engine := inside.Of(gateway).Engine
	report := checkReport{Provider: flags.provider}
	if report.Provider == "" {
		report.Provider = engine.Rules().Providers[0].Name
	}
	var err error
	if report.Plan, err = a.planCheck(gateway, report.Provider, flags); err != nil {
		return err
	}
	a.tell("%s", describePlan(report))
	if err := a.confirm(ctx, flags.yes, "Go ahead?"); err != nil {
		return err
	}
	// Spend nothing if the database would not take the pass.
	if err := engine.Do(ctx, core.Bind{}); err != nil {
		return err
	}
	// What was learnt is stored even after an interrupt, and a disproof at once: later trials may take minutes.
	storing := context.WithoutCancel(ctx)
	for result := range report.Plan.Run(ctx) {
		if result.Verdict == check.Broken {
			report.Broken, err = true, engine.Do(storing, core.Bind{Disproved: report.Provider})
		}
		report.Results = append(report.Results, result)
		a.tell("%-9s  %s\n           %s\n", result.Verdict, result.Claim, result.Evidence)
		if err != nil {
			return fmt.Errorf("an assumption is broken, but an earlier pass could not be revoked; run `pixonce pause`: %w", err)
		}
	}
	outcome, found := "did not pass", errFound
	switch report.Passed = check.Passed(report.Results); {
	case report.Passed:
		outcome, found = "passed", nil
		if err := engine.Do(storing, core.Bind{Checked: report.Provider}); err != nil {
			return err
		}
	case report.Broken:
		outcome += ", and any earlier pass is revoked"
		if traits := engine.Adapter(report.Provider).Traits(); traits.Live && !traits.Assumed {
			a.tell("\nThis adapter sends without a pass. To stop it, run `pixonce pause`.\n")
		}
	}
	if err := audit(storing, gateway, "provider.check", report.Provider, outcome+"; payout key "+report.Plan.PayoutKey.String()); err != nil {
		return err
	}
	return errors.Join(a.print(report, "\nProvider %q %s. The gateway did not make the test payout, so it may open a case for it: dismiss that.",
		report.Provider, outcome), found)
}

func (a *app) planCheck(gateway *pixonce.Gateway, name string, flags checkFlags) (*check.Plan, error) {
	adapter, err := adapterNamed(gateway, name)
	if err != nil {
		return nil, err
	}
	options := check.Options{
		Payee: pix.Key{Value: flags.pixKey, Type: pix.KeyType(flags.pixKeyType)}, Patience: flags.patience,
		PollInterval: inside.Of(gateway).Engine.Rules().Serving(adapter.Traits().Account).PollInterval,
	}
	if isTerminal(a.stdin) {
		options.AskReceived = func(ctx context.Context) (pix.Amount, error) {
			answer, err := a.ask(ctx, "How much reached your key, in reais?")
			if err != nil {
				return 0, err
			}
			return pix.ParseReais(answer)
		}
	}
	plan, err := check.NewPlan(adapter, options)
	if err != nil {
		return nil, usageError{err}
	}
	return plan, nil
}

func describePlan(report checkReport) string {
	plan, money := report.Plan, "test money"
	if plan.Live {
		money = "REAL money"
	}
	text := fmt.Sprintf("This checks provider %q (%s), with %s:\n", report.Provider, plan.Account, money)
	for i, step := range plan.Steps {
		text += fmt.Sprintf("  %d. %s\n", i+1, step.Action)
	}
	return text + fmt.Sprintf("It will pay %s to %s, or up to %s if the assumptions are wrong. The provider's fees come on top.\n\n",
		plan.Spend, plan.Payee.Value, plan.MaxSpend)
}

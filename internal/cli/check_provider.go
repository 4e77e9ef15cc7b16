package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/inside"
	"github.com/pixonce/pixonce/payment"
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
	// Passed is set if every provider that was checked passed, and Broken if any was disproved.
	Passed bool `json:"passed"`
	Broken bool `json:"broken"`
	// Provider, Plan and Results are those of the first of Providers.
	Provider  string           `json:"provider"`
	Plan      *check.Plan      `json:"plan"`
	Results   []check.Result   `json:"results"`
	Providers []*providerCheck `json:"providers"`
	// NotChecked names the configured providers that --provider left out.
	NotChecked []string `json:"notChecked,omitempty"`
}

// providerCheck is the check of one provider.
type providerCheck struct {
	Provider string `json:"provider"`
	Passed   bool   `json:"passed"`
	// Broken is set when an assumption was disproved, which stops sending until a later pass.
	Broken  bool           `json:"broken"`
	Plan    *check.Plan    `json:"plan"`
	Results []check.Result `json:"results"`
	// Payout is the status of the test payout's withdrawal, if the books have one.
	Payout payment.Status `json:"payout,omitempty"`

	payout *testPayout
}

func checkProviderCommand(a *app) *cobra.Command {
	var flags checkFlags
	command := &cobra.Command{
		Use:   "check-provider --pix-key KEY",
		Short: "Try an adapter's assumptions on your own account, for a centavo",
		Long: `Try an adapter's assumptions on your own account: the credentials, a charge, a payout of one centavo, its
replays, a payout with the wrong taxId, a lookup of an unknown key and the unit of amounts. It says what
it will spend, and asks first. Every configured provider is checked, and each payout is booked as a
withdrawal from @business.

A run that finds an assumption broken stops all sending through that provider, until a later run passes.
An adapter whose wire is partly assumed moves no live money before its first pass.`,
		Example: `  pixonce check-provider --pix-key me@example.com`,
		Args:    cobra.NoArgs,
		RunE: a.creatingDatabase(a.onProviders(func(ctx context.Context, gateway *pixonce.Gateway, _ []string) error {
			return a.checkProvider(ctx, gateway, flags)
		})),
	}
	command.Flags().StringVar(&flags.provider, "provider", "", "check only the provider with this `NAME` (default all)")
	command.Flags().StringVar(&flags.pixKey, "pix-key", "", "pay the test centavo to this `KEY`: your own, at another institution")
	choice(command, &flags.pixKeyType, "pix-key-type", "needed only for eleven bare digits", "cpf", "cnpj", "phone", "email", "evp")
	command.Flags().DurationVar(&flags.patience, "patience", 2*time.Minute, "how long to wait for a record or the balance to settle")
	command.Flags().BoolVarP(&flags.yes, "yes", "y", false, "do not ask; required off a terminal")
	require(command, "pix-key")
	return command
}

func (a *app) checkProvider(ctx context.Context, gateway *pixonce.Gateway, flags checkFlags) error {
	report, err := a.planChecks(gateway, flags)
	if err != nil {
		return err
	}
	if err := a.confirm(ctx, flags.yes, "Go ahead?"); err != nil {
		return err
	}
	if err := requireFitForCheck(ctx, inside.Of(gateway).Engine); err != nil {
		return err
	}
	summary := ""
	report.Passed = true
	for _, one := range report.Providers {
		if err := a.runCheck(ctx, gateway, one); err != nil {
			return fmt.Errorf("provider %q: %w", one.Provider, err)
		}
		report.Passed, report.Broken = report.Passed && one.Passed, report.Broken || one.Broken
		summary += fmt.Sprintf("\nProvider %q %s.%s", one.Provider, one.outcome(), one.remarks())
	}
	for _, name := range report.NotChecked {
		summary += fmt.Sprintf("\nProvider %q was not checked.", name)
	}
	first := report.Providers[0]
	report.Provider, report.Plan, report.Results = first.Provider, first.Plan, first.Results
	if err := a.print(report, "%s", summary); err != nil || report.Passed {
		return err
	}
	return errFound
}

// requireFitForCheck keeps the check from spending anything if the database could not take its result.
func requireFitForCheck(ctx context.Context, e *engine.Engine) error {
	if err := e.Do(ctx, core.Bind{}); err != nil {
		return err
	}
	state, err := e.Store().Gateway(ctx)
	if err == nil && state.Recovering {
		return errors.New("the database is in recovery, where no payout leaves; run `pixonce resume` first")
	}
	return err
}

func (a *app) runCheck(ctx context.Context, gateway *pixonce.Gateway, c *providerCheck) error {
	e := inside.Of(gateway).Engine
	// What was learnt is stored even after an interrupt, and at once: later trials may take minutes.
	storing := context.WithoutCancel(ctx)
	a.tell("Provider %q:\n", c.Provider)
	for result := range c.Plan.Run(ctx) {
		c.Results = append(c.Results, result)
		a.tell("%-9s  %s\n           %s\n", result.Verdict, result.Claim, result.Evidence)
		if result.Verdict == check.Broken {
			c.Broken = true
			if err := e.Do(storing, core.Bind{Disproved: c.Provider}); err != nil {
				return fmt.Errorf("an assumption is broken, but the database did not record it, so sending goes on: %w", err)
			}
		}
		if result.Assumption == check.Payout && c.payout.stored {
			_ = c.payout.settle(storing) // It is repeated below, which reports an error that lasts.
		}
	}
	if c.Passed = check.Passed(c.Results); c.Passed {
		if err := e.Do(storing, core.Bind{Checked: c.Provider}); err != nil {
			return err
		}
	}
	if err := c.payout.settle(storing); err != nil {
		return fmt.Errorf("it %s, but its test payout could not be booked: %w", c.outcome(), err)
	}
	if c.payout.stored {
		withdrawal, err := gateway.Operation(storing, c.Plan.PayoutKey.String(), 0)
		if err != nil {
			return err
		}
		c.Payout = withdrawal.Status
	}
	return audit(storing, gateway, "provider.check", c.Provider, c.outcome()+"; payout key "+c.Plan.PayoutKey.String())
}

func (c *providerCheck) outcome() string {
	switch {
	case c.Passed:
		return "passed"
	case c.Broken:
		return "did not pass: any earlier pass is revoked, and nothing is sent through it until a run passes"
	}
	return "did not pass"
}

// remarks says what is still unknown, and where the test payout is in the books.
func (c *providerCheck) remarks() (text string) {
	var unknown []string
	for _, result := range c.Results {
		if result.Verdict != check.Held && !result.Optional {
			unknown = append(unknown, string(result.Assumption))
		}
	}
	if !c.Passed && !c.Broken {
		text = " Nothing was disproved. Still unknown: " + strings.Join(unknown, ", ") + "."
	}
	switch {
	case c.payout.stored:
		text += fmt.Sprintf(" Its test payout is withdrawal %s, which is %s.", c.Plan.PayoutKey, c.Payout)
	case c.payout.order != nil && !c.payout.turnedDown:
		text += " It takes no withdrawal before a pass: if the test payout opens a case, assign it to @business."
	}
	return text
}

// planChecks makes a plan for each provider to be checked, and shows it.
func (a *app) planChecks(gateway *pixonce.Gateway, flags checkFlags) (*checkReport, error) {
	if flags.provider != "" {
		if _, err := adapterNamed(gateway, flags.provider); err != nil {
			return nil, err
		}
	}
	e, report := inside.Of(gateway).Engine, &checkReport{}
	for _, policy := range e.Rules().Providers {
		if flags.provider != "" && policy.Name != flags.provider {
			report.NotChecked = append(report.NotChecked, policy.Name)
			continue
		}
		one := &providerCheck{Provider: policy.Name, payout: &testPayout{engine: e, provider: policy.Name}}
		options := a.checkOptions(flags)
		options.PollInterval, options.SendPayout = policy.PollInterval, one.payout.send
		var err error
		if one.Plan, err = check.NewPlan(e.Adapter(policy.Name), options); err != nil {
			return nil, usageError{err}
		}
		a.tell("%s", one.describePlan())
		report.Providers = append(report.Providers, one)
	}
	return report, nil
}

func (a *app) checkOptions(flags checkFlags) check.Options {
	options := check.Options{Payee: pix.Key{Value: flags.pixKey, Type: pix.KeyType(flags.pixKeyType)}, Patience: flags.patience}
	if isTerminal(a.stdin) {
		options.AskReceived = func(ctx context.Context) (pix.Amount, error) {
			answer, err := a.ask(ctx, "How much reached your key, in reais?")
			if err != nil {
				return 0, err
			}
			return pix.ParseReais(answer)
		}
	}
	return options
}

func (c *providerCheck) describePlan() string {
	plan, money := c.Plan, "test money"
	if plan.Live {
		money = "REAL money"
	}
	text := fmt.Sprintf("This checks provider %q (%s), with %s:\n", c.Provider, plan.Account, money)
	for i, step := range plan.Steps {
		text += fmt.Sprintf("  %d. %s\n", i+1, step.Action)
	}
	return text + fmt.Sprintf("It will pay %s to %s, or up to %s if the assumptions are wrong. The provider's fees come on top.\n\n",
		plan.Spend, plan.Payee.Value, plan.MaxSpend)
}

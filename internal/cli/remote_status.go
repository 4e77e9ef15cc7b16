package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce/client"
	"github.com/pixonce/pixonce/payment"
)

func statusCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "status",
		Short: "Show whether money is moving, and what is open at each provider",
		Args:  cobra.NoArgs,
	}
	return a.overAPI(command, func(ctx context.Context, gateway *client.Client, _ []string) error {
		status, err := gateway.Status(ctx)
		if err != nil {
			return err
		}
		return a.present(status, describeStatus(status))
	})
}

func describeStatus(status client.Status) string {
	var f facts
	f.add("Version", status.Version)
	if status.Sandbox {
		f.add("Money", "none: this is the built-in sandbox")
	}
	switch {
	case status.Recovering && status.Paused:
		f.add("State", "in recovery, and paused: "+describePause(status.ChargesPaused))
	case status.Recovering:
		f.add("State", "in recovery: no payout is sent until `pixonce resume`")
	case status.Paused:
		f.add("State", "paused: "+describePause(status.ChargesPaused))
	default:
		f.add("State", "sending")
	}
	f.add("Cause", status.RecoveryCause)
	f.add("Why", status.RecoveryCause.Message())
	f.add("Wary until", status.WaryUntil)
	if status.Suspense != nil {
		f.add("In suspense", status.Suspense.String()+" net; `pixonce wallet @suspense` lists it")
	}

	const header = "PROVIDER\tOPEN\tIN\tOUT\tAWAITING BALANCE\tFAILING SINCE"
	providers := payment.Page[client.ProviderStatus]{Data: status.Providers}
	return aligned(f) + "\n" + tabulate(providers, "No provider is configured.", header, func(p client.ProviderStatus) string {
		var failingSince any = "-"
		if !p.FailingSince.IsZero() {
			failingSince = p.FailingSince
		}
		return cellsOf(p.Name, p.OpenOperations, p.OpenIn, p.OpenOut, p.AwaitingBalance, failingSince)
	})
}

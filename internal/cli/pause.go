package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/inside"
	"github.com/pixonce/pixonce/internal/store"
)

func pauseCommand(a *app) *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use:   "pause",
		Short: "Stop payouts, on every node",
		Long: "Stop withdrawals and refunds, on every node, until `pixonce resume`. Writes are still accepted, and charges,\n" +
			"lookups and webhooks go on. Calls that are already in flight finish.",
		Args: cobra.NoArgs,
		RunE: a.onAnyFormat(func(ctx context.Context, gateway *pixonce.Gateway, _ []string) error {
			return a.pause(ctx, gateway, all)
		}, a.pauseOlder),
	}
	command.Flags().BoolVar(&all, "all", false, "stop charges too, so that new deposits get no BR Code")
	return a.withDatabaseFlag(command)
}

func (a *app) pause(ctx context.Context, gateway *pixonce.Gateway, all bool) error {
	pause := gateway.Pause
	if all {
		pause = gateway.PauseAll
	}
	if err := pause(ctx); err != nil {
		return err
	}
	// An earlier pause --all still holds.
	state, err := inside.Of(gateway).Engine.Store().Gateway(ctx)
	if err != nil {
		return err
	}
	return a.print(map[string]bool{"paused": true, "chargesPaused": state.ChargesPaused},
		"Paused: %s. Writes are still accepted.", describePause(state.ChargesPaused))
}

func describePause(chargesPaused bool) string {
	if chargesPaused {
		return "no payout is sent and no charge is made until `pixonce resume`"
	}
	return "no payout is sent until `pixonce resume`; the pause does not stop charges"
}

func (a *app) pauseOlder(ctx context.Context, database *store.Store, _ []string) error {
	if err := pauseOlderFormat(ctx, database); err != nil {
		return err
	}
	return a.print(map[string]bool{"paused": true, "chargesPaused": true},
		"Paused. The database stays in an earlier version's format, where a pause stops charges too.\n"+
			"Resume with that version, or start this one first.")
}

func pauseOlderFormat(ctx context.Context, database *store.Store) error {
	if err := database.PauseOlder(ctx); err != nil {
		return err
	}
	return access.New(database).Audit(ctx, access.Operator, "gateway.pause", "", "")
}

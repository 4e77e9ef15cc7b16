package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce"
)

func pauseCommand(a *app) *cobra.Command {
	return a.withDatabaseFlag(&cobra.Command{
		Use:   "pause",
		Short: "Stop sending, on every node",
		Long:  "Stop sending, on every node, until `pixonce resume`. Writes are still accepted, and lookups and webhooks go on.\nCalls that are already in flight finish.",
		Args:  cobra.NoArgs,
		RunE: a.onDatabase(func(ctx context.Context, gateway *pixonce.Gateway, _ []string) error {
			if err := gateway.Pause(ctx); err != nil {
				return err
			}
			return a.print(map[string]bool{"paused": true}, "Paused. Writes are still accepted; nothing more is sent until `pixonce resume`.")
		}),
	})
}

package pixonce

import (
	"context"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/pixonce/pixonce/internal/core"
)

// IDSecret gives the secret that turns ids into provider keys, as Config.IDSecret takes it. With it, a database
// that replaces a lost one sends the same keys.
func (g *Gateway) IDSecret() string { return hex.EncodeToString(g.engine.Store().Secret()[:]) }

// checkIDSecret sees to it that the provider keys can outlive this database, and are no other gateway's.
func (g *Gateway) checkIDSecret(ctx context.Context) error {
	if g.config.IDSecret != "" {
		return nil
	}
	state, err := g.engine.Store().Gateway(ctx)
	if err != nil {
		return err
	}
	shared := slices.IndexFunc(g.config.Providers, func(p Provider) bool { return p.Shared })
	switch public := state.Secret == core.PublicSecret(); {
	case public && shared >= 0 && state.LastOperation == 0:
		return fmt.Errorf("provider %q is shared, so the config needs an id_secret: without one, two gateways on that account would take "+
			"each other's payments for their own. `openssl rand -hex 32` makes one", g.config.Providers[shared].Name)
	case !public && !g.config.Sandbox:
		g.config.Logger.Warn("the id secret is only in the database, so a new one would pay repeated ids again; " +
			"set id_secret in the config to what `pixonce id-secret` prints")
	}
	return nil
}

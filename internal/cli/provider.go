package cli

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/inside"
	"github.com/pixonce/pixonce/provider"
)

// registrationTimeout covers several calls, and the provider's own probe of the URL.
const registrationTimeout = time.Minute

func providerCommand(a *app) *cobra.Command {
	command := &cobra.Command{Use: "provider", Short: "Register a webhook with a provider, or confirm a change of its credentials"}
	command.AddCommand(registerWebhookCommand(a), confirmCommand(a))
	return command
}

func confirmCommand(a *app) *cobra.Command {
	var was string
	command := &cobra.Command{
		Use:   "confirm NAME --was OLD",
		Short: "Declare that a configured provider is an account that the database already knows",
		Long: `Declare that the provider now configured as NAME is the very account that the database knows as OLD,
under a new host or client id. OLD's open operations then go on through NAME.

If it is another account, it has never seen their keys, and may pay them a second time.`,
		Example: `  pixonce provider confirm main --was main`,
		Args:    cobra.ExactArgs(1),
		RunE: a.onProviders(func(ctx context.Context, gateway *pixonce.Gateway, args []string) error {
			name := args[0]
			if err := inside.Of(gateway).Engine.Do(ctx, core.Bind{Confirm: name, Was: was}); err != nil {
				return err
			}
			if err := audit(ctx, gateway, "provider.confirm", name, "was "+was); err != nil {
				return err
			}
			return a.print(map[string]string{"provider": name, "was": was},
				"Provider %q now serves the account that was %q. Start every node with this config.", name, was)
		}),
	}
	command.Flags().StringVar(&was, "was", "", "the name that the account last had")
	require(command, "was")
	return command
}

func registerWebhookCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "register-webhook NAME URL",
		Short: "Tell a provider where to call back",
		Long: `Tell a provider where to call back, with the webhook credentials in the config. URL is the public address
of /webhooks/NAME. Start the gateway first, since providers probe it.`,
		Example: `  pixonce provider register-webhook main https://pix.example.com/webhooks/main`,
		Args:    cobra.ExactArgs(2),
		RunE: a.onProviders(func(ctx context.Context, gateway *pixonce.Gateway, args []string) error {
			name, address := args[0], args[1]
			adapter, err := adapterNamed(gateway, name)
			if err != nil {
				return err
			}
			target, err := url.Parse(address)
			if err != nil || target.Host == "" || target.User != nil || strings.ContainsAny(address, "?#") || target.Path == "" || target.Path == "/" {
				return usagef("URL must be the whole address, with no credentials or query, such as https://pix.example.com/webhooks/%s", name)
			}
			registrar, ok := adapter.(provider.WebhookRegistrar)
			if !ok {
				return fmt.Errorf("provider %q has no call for this; set the URL in its portal", name)
			}
			ctx, cancel := context.WithTimeout(ctx, registrationTimeout)
			defer cancel()
			if err := registrar.RegisterWebhook(ctx, address); err != nil {
				return fmt.Errorf("provider %q: %w", name, err)
			}
			if err := audit(ctx, gateway, "provider.register-webhook", name, address); err != nil {
				return err
			}
			return a.print(map[string]string{"provider": name, "url": address}, "Provider %q now calls %s.", name, address)
		}),
	}
}

func adapterNamed(gateway *pixonce.Gateway, name string) (provider.Adapter, error) {
	if adapter := inside.Of(gateway).Engine.Adapter(name); adapter != nil {
		return adapter, nil
	}
	return nil, usagef("no provider named %q is configured", name)
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"runtime/debug"
	"strconv"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/console"
	"github.com/pixonce/pixonce/internal/drill"
	"github.com/pixonce/pixonce/internal/inside"
)

const sandboxDatabase = "pixonce-sandbox.db"

// softMemoryLimit has garbage collected sooner as a server nears it. Otherwise garbage would double what the
// budgets let requests hold.
const softMemoryLimit = 384 << 20

func serveCommand(a *app) *cobra.Command {
	var address string
	var play, plainHTTP bool
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the gateway",
		Long: `Run the gateway, creating or migrating its database. It starts even while its provider is down.
Logs go to standard error, as JSON. SIGINT or SIGTERM stops it once the calls in flight are recorded.

With --sandbox it needs no config: a built-in provider plays the money, and its database is
` + sandboxDatabase + `.`,
		Example: `  pixonce serve --sandbox
  pixonce serve --config /etc/pixonce/pixonce.toml --listen 127.0.0.1:9090`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			drill.Tether(a.stdin)
			config, err := a.serverConfig(play)
			if err != nil {
				return err
			}
			config.Listen = cmp.Or(address, config.Listen)
			config.PlainHTTP = config.PlainHTTP || plainHTTP
			return a.serve(command.Context(), config)
		},
	}
	command.Flags().StringVar(&address, "listen", "", "listen on `ADDR` in place of the config's; port 0 takes a free one")
	command.Flags().BoolVar(&plainHTTP, "plain-http", false, "as plain_http in the config: let a live gateway serve without TLS beyond loopback")
	command.Flags().BoolVar(&play, "sandbox", false, "use the built-in sandbox as the only provider")
	return a.withDatabaseFlag(command)
}

// serverConfig reads no file for the sandbox unless one is named: the default one is the real gateway's.
func (a *app) serverConfig(play bool) (pixonce.Config, error) {
	if play && a.configFile == "" {
		return pixonce.Config{Listen: pixonce.DefaultListen, Database: cmp.Or(a.database, sandboxDatabase), Sandbox: true,
			Logger: slog.New(slog.NewJSONHandler(a.stderr, nil))}, nil
	}
	config, err := a.config()
	switch {
	case isMissing(err) && a.configFile == "", err == nil && !play && len(config.Providers) == 0:
		return config, a.noProvider()
	case play && len(config.Providers) > 0:
		// These subscribers are a real gateway's, and would take play money for real.
		config.Sandbox, config.Providers, config.Subscribers = true, nil, nil
	case play:
		config.Sandbox = true
	}
	return config, err
}

func (a *app) serve(ctx context.Context, config pixonce.Config) error {
	// The port comes first, so that a server which cannot have it sends nothing.
	listener, err := listen(ctx, config.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	if err := config.CheckListener(listener); err != nil {
		return err
	}
	hello := greeting{URL: urlOf(listener, config.TLSCert != ""), Address: listener.Addr().String()}
	var webhooks net.Listener
	if config.WebhookListen != "" {
		if webhooks, err = new(net.ListenConfig).Listen(ctx, "tcp", config.WebhookListen); err != nil {
			return fmt.Errorf("webhook_listen: %w", err)
		}
		defer webhooks.Close()
		if err := config.CheckListener(webhooks); err != nil {
			return err
		}
		hello.WebhookAddress = webhooks.Addr().String()
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
	gateway, err := pixonce.Open(ctx, config)
	if err != nil {
		return err
	}
	if err := a.greet(ctx, gateway, config, hello); err != nil {
		return errors.Join(err, gateway.Close())
	}
	defer context.AfterFunc(ctx, func() { config.Logger.Info("stopping, once the calls in flight are recorded") })()
	if webhooks != nil {
		return gateway.ServeWithWebhooks(ctx, listener, webhooks)
	}
	return gateway.Serve(ctx, listener)
}

func listen(ctx context.Context, address string) (net.Listener, error) {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return nil, usagef("--listen must be a host and a port, such as %s", pixonce.DefaultListen)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	return listener, nil
}

// urlOf is where a client on this machine reaches a listener.
func urlOf(listener net.Listener, secure bool) string {
	address := listener.Addr().(*net.TCPAddr)
	scheme, host := "http://", address.IP.String()
	if secure {
		scheme = "https://"
	}
	if address.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	return scheme + net.JoinHostPort(host, strconv.Itoa(address.Port))
}

// greeting is what a server prints once it takes connections.
type greeting struct {
	URL            string `json:"url"`
	Address        string `json:"address"`
	WebhookAddress string `json:"webhookAddress,omitempty"`
	Key            string `json:"key,omitempty"`
	// Console is a link that signs in with Key.
	Console string `json:"console,omitempty"`
}

func (a *app) greet(ctx context.Context, gateway *pixonce.Gateway, config pixonce.Config, hello greeting) error {
	state, err := inside.Of(gateway).Engine.Store().Gateway(ctx)
	if err != nil {
		return err
	}
	config.Logger.Info("listening", "address", hello.Address, "mode", state.Mode, "version", pixonce.Version())
	if hello.WebhookAddress != "" {
		config.Logger.Info("listening for webhooks", "address", hello.WebhookAddress)
	}
	if state.Paused { // The engine logs a recovery, with its cause.
		config.Logger.Warn(describePause(state.ChargesPaused), "paused", true, "chargesPaused", state.ChargesPaused)
	}
	if !config.Sandbox {
		return a.print(hello, "pixonce is listening on %s (%s)", hello.Address, hello.URL)
	}
	if hello.Key, err = gateway.CreateKey(ctx, "sandbox", pixonce.RoleAdmin); err != nil {
		return err
	}
	hello.Console = hello.URL + console.SignInLink(hello.Key)
	return a.print(hello, sandboxGreeting, hello.URL, hello.Key, config.Database, uuid.New(), hello.Console)
}

const sandboxGreeting = `pixonce is running with its sandbox. No real money moves.

  URL        %[1]s
  Console    %[5]s
  Admin key  %[2]s
  Database   %[3]s

Pay R$ 150,00 to a seller. Paste it twice: it is paid once.

  curl %[1]s/v1/withdrawals -H 'Authorization: Bearer %[2]s' -H 'Content-Type: application/json' -d '{"externalId": "%[4]s", "amount": 15000, "pixKey": "seller@example.com"}'

The provider's own record of the money that moved is at %[1]s/_sandbox/movements
`

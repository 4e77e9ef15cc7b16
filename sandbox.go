package pixonce

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/lbpay"
	"github.com/pixonce/pixonce/sandbox"
)

const (
	// sandboxName is the provider's name, and each of its credentials.
	sandboxName = "sandbox"
	// These are short, so that a fault is over by the time its user has looked.
	sandboxPollInterval = 200 * time.Millisecond
	sandboxTimeout      = 3 * time.Second
)

// builtInSandbox is a provider on a loopback port of its own. The gateway reaches it through the real
// adapter and real HTTP, and it calls back on that port, wherever Handler is mounted.
type builtInSandbox struct {
	provider engine.Provider
	listener net.Listener
	server   http.Server
	sandbox  *sandbox.Sandbox
}

// sandboxAdapter keeps one account, though the port is another at each start.
type sandboxAdapter struct{ *lbpay.Adapter }

func (a sandboxAdapter) Traits() provider.Traits {
	traits := a.Adapter.Traits()
	traits.Account = "sandbox:built-in"
	return traits
}

func newBuiltInSandbox(ctx context.Context) (*builtInSandbox, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	adapter, err := lbpay.New(lbpay.Config{URL: "http://" + listener.Addr().String(),
		ClientID: sandboxName, ClientSecret: sandboxName, WebhookUser: sandboxName, WebhookPassword: sandboxName})
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return &builtInSandbox{listener: listener, provider: engine.Provider{
		Name: sandboxName, Adapter: sandboxAdapter{adapter}, PollInterval: sandboxPollInterval, Timeout: sandboxTimeout,
	}}, nil
}

// start opens the books, and adds the sandbox's controls to what the gateway serves.
func (b *builtInSandbox) start(books string, gateway *http.ServeMux) (err error) {
	b.sandbox, err = sandbox.New(sandbox.Options{BooksFile: books, Webhook: "http://" + b.listener.Addr().String() + "/webhooks/" + sandboxName})
	if err != nil {
		return err
	}
	gateway.Handle("/_sandbox/", b.sandbox)
	routes := http.NewServeMux()
	routes.Handle("/webhooks/", gateway)
	routes.Handle("/", b.sandbox)
	b.server.Handler, b.server.ReadHeaderTimeout = routes, sandboxTimeout
	go func() { _ = b.server.Serve(b.listener) }() // It ends with Close.
	return nil
}

func (b *builtInSandbox) Close() (err error) {
	_, _ = b.server.Close(), b.listener.Close() // Which of them still holds the port depends on how far start got.
	if b.sandbox != nil {
		err = b.sandbox.Close()
	}
	return err
}

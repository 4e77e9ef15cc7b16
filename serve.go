package pixonce

import (
	"context"
	"errors"
	"net"
	"net/http"
	"path"
	"sync"
	"time"

	"github.com/pixonce/pixonce/internal/admission"
	"github.com/pixonce/pixonce/internal/api"
)

// shutdownPatience is how long a slow client may delay a shutdown.
const shutdownPatience = 5 * time.Second

// Handler serves the HTTP API, the providers' webhooks and the console. Under a prefix, wrap it in
// http.StripPrefix; the console works only where it is also mounted, unwrapped, at /console/.
func (g *Gateway) Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The mux would redirect a path such as /v1/x/../withdrawals, which the API refuses.
		if clean := path.Clean(r.URL.Path); r.URL.Path != clean && r.URL.Path != clean+"/" {
			g.api.ServeHTTP(w, r)
			return
		}
		g.mux.ServeHTTP(w, r)
	})
}

// WebhookHandler serves the providers' webhooks and nothing else, for an address that the internet can reach.
func (g *Gateway) WebhookHandler() http.Handler { return api.OnlyWebhooks(g.api) }

// Serve serves Handler on a listener, with timeouts, a bound on connections, and TLS if that is configured. When
// the context ends or the gateway is closed, it answers the requests under way, closes both, and returns.
// Config.CheckListener says which listeners it refuses.
func (g *Gateway) Serve(ctx context.Context, listener net.Listener) error {
	return g.serve(ctx, endpoint{listener, g.Handler()})
}

// ServeWithWebhooks is Serve, and also serves WebhookHandler on a listener of its own.
func (g *Gateway) ServeWithWebhooks(ctx context.Context, listener, webhooks net.Listener) error {
	return g.serve(ctx, endpoint{listener, g.Handler()}, endpoint{webhooks, g.WebhookHandler()})
}

type endpoint struct {
	listener net.Listener
	handler  http.Handler
}

func (g *Gateway) serve(ctx context.Context, endpoints ...endpoint) error {
	for _, e := range endpoints {
		defer e.listener.Close()
	}
	for _, e := range endpoints {
		if err := g.config.CheckListener(e.listener); err != nil {
			return errors.Join(err, g.Close())
		}
	}
	var servers []*http.Server
	failed := make(chan error, len(endpoints))
	for _, e := range endpoints {
		server := api.NewServer(e.handler, g.config.Logger)
		server.TLSConfig = g.tls.Clone()
		servers = append(servers, server)
		bounded := admission.Listen(e.listener, admission.DefaultLimits)
		go func() {
			if g.tls != nil {
				failed <- server.ServeTLS(bounded, "", "")
			} else {
				failed <- server.Serve(bounded)
			}
		}()
	}
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	case <-g.life.Done():
	}
	shutDown(ctx, servers)
	return errors.Join(err, g.Close())
}

func shutDown(ctx context.Context, servers []*http.Server) {
	patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownPatience)
	defer cancel()
	var group sync.WaitGroup
	for _, server := range servers {
		group.Go(func() {
			if server.Shutdown(patience) != nil {
				_ = server.Close() // A client that is cut off repeats its request.
			}
		})
	}
	group.Wait()
}

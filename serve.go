package pixonce

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path"
	"time"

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

// Serve serves Handler on a listener, with timeouts, and with TLS if that is configured. When the
// context ends or the gateway is closed, it answers the requests under way, closes both, and returns.
func (g *Gateway) Serve(ctx context.Context, listener net.Listener) error {
	server := api.NewServer(g.Handler(), g.config.Logger)
	failed := make(chan error, 1)
	go func() {
		if server.TLSConfig = g.tls; g.tls != nil {
			failed <- server.ServeTLS(listener, "", "")
		} else {
			failed <- server.Serve(listener)
		}
	}()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	case <-g.life.Done():
	}
	patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownPatience)
	defer cancel()
	if server.Shutdown(patience) != nil {
		_ = server.Close() // A client that is cut off repeats its request.
	}
	return errors.Join(err, g.Close())
}

// serverTLS is nil without a certificate.
func serverTLS(config Config) (*tls.Config, error) {
	if config.TLSCert == "" {
		return nil, nil
	}
	pair, err := tls.LoadX509KeyPair(config.TLSCert, config.TLSKey)
	if err != nil {
		return nil, fmt.Errorf("tls_cert and tls_key: %w", err)
	}
	security := &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	for _, p := range config.Providers {
		// API callers have no certificate, so the adapter, not the handshake, judges the provider's.
		if p.WebhookCA != "" {
			security.ClientAuth = tls.RequestClientCert
		}
	}
	return security, nil
}

package pixonce

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"
)

// certificateCheckEvery is how often the files of the certificate are read again.
const certificateCheckEvery = time.Second

// certificate is the server's, as its files last held a valid one.
type certificate struct {
	certFile, keyFile string
	current           atomic.Pointer[tls.Certificate]
	// certPEM and keyPEM are what was last read, valid or not.
	certPEM, keyPEM []byte
}

func (c *certificate) load() (changed bool, err error) {
	certPEM, certErr := os.ReadFile(c.certFile)
	keyPEM, keyErr := os.ReadFile(c.keyFile)
	if c.current.Load() != nil && bytes.Equal(certPEM, c.certPEM) && bytes.Equal(keyPEM, c.keyPEM) {
		return false, nil
	}
	c.certPEM, c.keyPEM = certPEM, keyPEM
	if err := errors.Join(certErr, keyErr); err != nil {
		return false, fmt.Errorf("tls_cert and tls_key: %w", err)
	}
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return false, fmt.Errorf("tls_cert and tls_key: %w", err)
	}
	c.current.Store(&pair)
	return true, nil
}

// startTLS does nothing without a certificate. With one, it takes up each renewal.
func (g *Gateway) startTLS() error {
	if g.config.TLSCert == "" {
		return nil
	}
	served := &certificate{certFile: g.config.TLSCert, keyFile: g.config.TLSKey}
	if _, err := served.load(); err != nil {
		return err
	}
	g.tls = &tls.Config{
		MinVersion:     tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return served.current.Load(), nil },
	}
	for _, p := range g.config.Providers {
		// API callers have no certificate, so the adapter, not the handshake, judges the provider's.
		if p.WebhookCA != "" {
			g.tls.ClientAuth = tls.RequestClientCert
		}
	}
	g.background(func(ctx context.Context) {
		for checks := time.Tick(certificateCheckEvery); ; {
			select {
			case <-ctx.Done():
				return
			case <-checks:
			}
			if changed, err := served.load(); err != nil {
				g.config.Logger.Warn("the certificate's files are not valid, so the last good one is still served", "error", err)
			} else if changed {
				g.config.Logger.Info("serving a new certificate")
			}
		}
	})
	return nil
}

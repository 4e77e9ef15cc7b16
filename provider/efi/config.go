package efi

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"software.sslmate.com/src/go-pkcs12"

	"github.com/pixonce/pixonce/provider/apipix"
)

// minSecretLength applies to a webhook secret, except on loopback.
const minSecretLength = 16

// Config is one Efí account.
type Config struct {
	URL          string
	ClientID     string
	ClientSecret string
	// PixKey is the account's own key: charges are paid to it, and withdrawals are sent from it.
	PixKey string
	// Certificate is the path of the account's client certificate: a .p12 or .pfx file, or PEM. Only a
	// sandbox on loopback does without.
	Certificate string
	// CertificatePassword opens a .p12 file. Efí's have none.
	CertificatePassword string
	// CertificateKey is the path of a PEM certificate's private key, if that is in a file of its own.
	CertificateKey string
	// WebhookCA is the path of the PEM chain that signs Efí's webhook certificate, and WebhookSecret
	// a secret that its callbacks carry in the URL. Each one that is set is required of a callback.
	// With neither, every callback is refused.
	WebhookCA     string
	WebhookSecret string
	// ServerCA is the path of PEM authorities to trust for URL in place of the system's.
	ServerCA string
}

// files is what a Config's paths hold. Each is nil if its path is not set.
type files struct {
	certificate         *tls.Certificate
	webhookCA, serverCA *x509.CertPool
}

func (f files) webhookCASignsCustomers() bool {
	return f.certificate != nil && apipix.SignedBy([]*x509.Certificate{f.certificate.Leaf}, f.webhookCA)
}

func (c Config) load() (loaded files, err error) {
	if loaded.certificate, err = c.loadCertificate(); err != nil {
		return loaded, fmt.Errorf("certificate: %w", err)
	}
	if loaded.webhookCA, err = loadAuthorities(c.WebhookCA); err != nil {
		return loaded, fmt.Errorf("webhook_ca: %w", err)
	}
	if loaded.serverCA, err = loadAuthorities(c.ServerCA); err != nil {
		return loaded, fmt.Errorf("server_ca: %w", err)
	}
	return loaded, nil
}

func (c Config) check(loaded files, loopback bool) error {
	switch {
	case c.ClientID == "":
		return errors.New("client_id is required")
	case c.ClientSecret == "":
		return errors.New("client_secret is required")
	case c.PixKey == "":
		return errors.New("pix_key is required: the account's own Pix key")
	case loaded.certificate == nil && !loopback:
		return errors.New("certificate is required: the path of the account's .p12 or PEM file")
	case c.WebhookSecret != "" && len(c.WebhookSecret) < minSecretLength && !loopback:
		return fmt.Errorf("webhook_secret must have at least %d characters", minSecretLength)
	case c.WebhookSecret == "" && loaded.webhookCASignsCustomers():
		return errors.New("webhook_ca also signs customers' certificates, so any customer could pass for Efí: set webhook_secret too")
	}
	return nil
}

func (c Config) loadCertificate() (*tls.Certificate, error) {
	if c.Certificate == "" {
		return nil, nil
	}
	if extension := strings.ToLower(filepath.Ext(c.Certificate)); extension != ".p12" && extension != ".pfx" {
		pair, err := tls.LoadX509KeyPair(c.Certificate, cmp.Or(c.CertificateKey, c.Certificate))
		if err != nil {
			return nil, fmt.Errorf("a file not named .p12 must be PEM, with its key in it or in certificate_key: %w", err)
		}
		return &pair, nil
	}
	data, err := os.ReadFile(c.Certificate)
	if err != nil {
		return nil, err
	}
	key, leaf, issuers, err := pkcs12.DecodeChain(data, c.CertificatePassword)
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return nil, errors.New("certificate_password does not open the file")
	}
	if err != nil {
		return nil, err
	}
	pair := &tls.Certificate{PrivateKey: key, Leaf: leaf, Certificate: [][]byte{leaf.Raw}}
	for _, issuer := range issuers {
		pair.Certificate = append(pair.Certificate, issuer.Raw)
	}
	return pair, nil
}

func loadAuthorities(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(data) {
		return nil, errors.New("the file holds no PEM certificate")
	}
	return pool, nil
}

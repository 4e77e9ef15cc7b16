package efi_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"software.sslmate.com/src/go-pkcs12"

	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/efi"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// issue makes a certificate that lasts for life. With no issuer it signs itself.
func issue(name string, issuer *tls.Certificate, life time.Duration) *tls.Certificate {
	private := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-2 * time.Hour), NotAfter: time.Now().Add(life),
		IsCA: true, BasicConstraintsValid: true,
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: private}
	}
	der := must(x509.CreateCertificate(rand.Reader, template, issuer.Leaf, private.Public(), issuer.PrivateKey))
	return &tls.Certificate{Certificate: append([][]byte{der}, issuer.Certificate...), PrivateKey: private, Leaf: must(x509.ParseCertificate(der))}
}

func write(t *testing.T, name string, data []byte) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func certificatePEM(certificate *x509.Certificate) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})
}

func keyPEM(pair *tls.Certificate) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))})
}

func TestClientCertificateFormats(t *testing.T) {
	authority := issue("authority", nil, time.Hour)
	account := issue("account", authority, time.Hour)
	server := httptest.NewUnstartedServer(withToken(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"saldo":"1.00"}`) }))
	server.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	server.TLS.ClientCAs.AddCert(authority.Leaf)
	server.StartTLS()
	defer server.Close()

	for name, set := range map[string]func(*efi.Config){
		"p12 with no password": func(c *efi.Config) {
			c.Certificate = write(t, "a.p12", must(pkcs12.LegacyRC2.Encode(account.PrivateKey, account.Leaf, nil, "")))
		},
		"p12 with a password and a chain": func(c *efi.Config) {
			data := must(pkcs12.Modern.Encode(account.PrivateKey, account.Leaf, []*x509.Certificate{authority.Leaf}, "pw"))
			c.Certificate, c.CertificatePassword = write(t, "A.PFX", data), "pw"
		},
		"one PEM file": func(c *efi.Config) {
			c.Certificate = write(t, "a.pem", fmt.Appendf(nil, "Bag Attributes\n%s%s", certificatePEM(account.Leaf), keyPEM(account)))
		},
		"two PEM files": func(c *efi.Config) {
			c.Certificate, c.CertificateKey = write(t, "a.crt", certificatePEM(account.Leaf)), write(t, "a.key", keyPEM(account))
		},
	} {
		settings := config(server.URL)
		settings.ServerCA = write(t, "server.pem", certificatePEM(server.Certificate()))
		set(&settings)
		if balance, err := mustNew(t, settings).Balance(t.Context()); balance != 100 || err != nil {
			t.Errorf("%s: %d, %v", name, balance, err)
		}
	}
}

func TestConfig(t *testing.T) {
	authority := issue("authority", nil, time.Hour)
	account := issue("account", authority, time.Hour)
	valid := config("https://pix.api.efipay.com.br")
	valid.Certificate = write(t, "a.p12", must(pkcs12.Modern.Encode(account.PrivateKey, account.Leaf, nil, "")))
	for want, spoil := range map[string]func(*efi.Config){
		"url":                     func(c *efi.Config) { c.URL = "" },
		"client_id":               func(c *efi.Config) { c.ClientID = "" },
		"client_secret":           func(c *efi.Config) { c.ClientSecret = "" },
		"pix_key is required":     func(c *efi.Config) { c.PixKey = "" },
		"pix_key is not":          func(c *efi.Config) { c.PixKey = "shop" },
		"certificate is required": func(c *efi.Config) { c.Certificate = "" },
		"certificate: open":       func(c *efi.Config) { c.Certificate += ".missing.p12" },
		"certificate_password":    func(c *efi.Config) { c.CertificatePassword = "wrong" },
		"certificate_key":         func(c *efi.Config) { c.Certificate = write(t, "a.pem", certificatePEM(account.Leaf)) },
		"webhook_secret must":     func(c *efi.Config) { c.WebhookSecret = "short" },
		"webhook_ca: ":            func(c *efi.Config) { c.WebhookCA = c.Certificate },
		"server_ca: ":             func(c *efi.Config) { c.ServerCA = c.Certificate },
		"any customer": func(c *efi.Config) {
			c.WebhookCA, c.WebhookSecret = write(t, "ca.pem", certificatePEM(authority.Leaf)), ""
		},
	} {
		spoilt := valid
		spoil(&spoilt)
		if _, err := efi.New(spoilt); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", want, err)
		}
	}
	for url, live := range map[string]bool{valid.URL: true, "https://pix-h.api.efipay.com.br": false, "http://127.0.0.1:1": false} {
		valid.URL = url
		if traits := mustNew(t, valid).Traits(); traits.Live != live {
			t.Errorf("%s: %+v", url, traits)
		}
	}
}

// deliver posts a callback to a TLS server that, like the gateway's, asks for a certificate without
// verifying it.
func deliver(t *testing.T, adapter *efi.Adapter, sender *tls.Certificate, target, body string) ([]provider.Observation, error) {
	type result struct {
		observations []provider.Observation
		err          error
	}
	results := make(chan result, 1)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		observations, err := adapter.ReadWebhook(r, must(io.ReadAll(r.Body)))
		results <- result{observations, err}
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
	server.StartTLS()
	defer server.Close()
	if sender != nil {
		server.Client().Transport.(*http.Transport).TLSClientConfig.Certificates = []tls.Certificate{*sender}
	}
	response, err := server.Client().Post(server.URL+target, "application/json", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	got := <-results
	return got.observations, got.err
}

func TestWebhookByCertificate(t *testing.T) {
	authority := issue("authority", nil, time.Hour)
	sender := issue("efi", issue("intermediate", authority, time.Hour), time.Hour)
	settings := config("http://127.0.0.1:1")
	settings.WebhookCA = write(t, "ca.pem", certificatePEM(authority.Leaf))
	both := mustNew(t, settings)
	settings.WebhookSecret = ""
	alone := mustNew(t, settings)

	for name, test := range map[string]struct {
		adapter *efi.Adapter
		sender  *tls.Certificate
		target  string
		valid   bool
	}{
		"signed":               {alone, sender, "/webhooks/main/pix", true},
		"no certificate":       {alone, nil, "/webhooks/main/pix", false},
		"another authority":    {alone, issue("efi", issue("authority", nil, time.Hour), time.Hour), "/", false},
		"expired":              {alone, issue("efi", authority, -time.Hour), "/", false},
		"both":                 {both, sender, withSecret, true},
		"both, no secret":      {both, sender, "/", false},
		"both, no certificate": {both, nil, withSecret, false},
	} {
		got, err := deliver(t, test.adapter, test.sender, test.target, message(credit))
		if test.valid != (err == nil) || test.valid != (len(got) == 1 && len(got[0].Movements) == 1) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
	if _, err := alone.ReadWebhook(httptest.NewRequest(http.MethodPost, "/", nil), nil); err == nil {
		t.Error("a callback over plain HTTP passed")
	}

	for _, other := range []string{`"chave":"other@example.com"`, `"chave":""`} {
		foreign := strings.NewReplacer(`"chave":"`+ownKey+`"`, other).Replace(message(credit, failedPayout))
		got, err := deliver(t, alone, sender, "/", foreign)
		if err != nil || len(got) != 2 {
			t.Fatalf("%+v, %v", got, err)
		}
		for _, heard := range got {
			if heard.Outcome != provider.Mentioned || heard.Key != key || heard.Record != nil || heard.Movements != nil {
				t.Errorf("an item with %s counted as evidence: %+v", other, heard)
			}
		}
	}
}

func TestOnlyEfisOwnCertificateProvesAnItemAndOnlyForOurKey(t *testing.T) {
	authority := issue("authority", nil, time.Hour)
	sender, account := issue("efi", authority, time.Hour), issue("account", authority, time.Hour)
	settings := config("http://127.0.0.1:1")
	secretAlone := mustNew(t, settings)
	settings.WebhookCA = write(t, "ca.pem", certificatePEM(authority.Leaf))
	both := mustNew(t, settings)
	settings.Certificate = write(t, "a.pem", append(certificatePEM(account.Leaf), keyPEM(account)...))
	signsCustomers := mustNew(t, settings)

	for name, test := range map[string]struct {
		adapter *efi.Adapter
		item    string
		proven  bool
	}{
		"a certificate":                    {both, credit, true},
		"a secret alone":                   {secretAlone, credit, false},
		"another customer's key":           {both, strings.Replace(credit, ownKey, "other@example.com", 1), false},
		"a certificate that customers get": {signsCustomers, credit, false},
	} {
		got, err := deliver(t, test.adapter, sender, withSecret, message(test.item))
		if err != nil || len(got) != 1 || len(got[0].Movements) != 1 || got[0].Proven != test.proven {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/pixonce/pixonce/payment"
)

func TestWebhooksHaveAListenerOfTheirOwn(t *testing.T) {
	bank, address := startBank(t, "lbpay"), freeAddress(t)
	bank.settings = "poll_interval = '1h'\n" // only a webhook can tell of the payment
	gw := newGateway(t, fmt.Sprintf("webhook_listen = %q\n", address), bank)
	gw.start()
	public := newEndpoint(t, address)
	public.key = gw.key
	gw.run("provider", "register-webhook", "main", public.url+"/webhooks/main").exits(0)
	bank.pay(gw.create("deposits", payment.DepositRequest{ExternalID: "sale", Amount: 100}))
	gw.await("sale", payment.Succeeded)
	for _, path := range []string{"/", "/v1/status", "/metrics", "/healthz", "/openapi.json", "/console/signin",
		"/webhooks/../v1/status", "/webhooks/%2e%2e/v1/status"} {
		if status, _ := public.try("GET", path, nil, nil); status != 404 {
			t.Errorf("%s got %d", path, status)
		}
	}
	gw.stop()
}

func TestARenewedCertificateNeedsNoRestart(t *testing.T) {
	gw := newGateway(t, "tls_cert = 'served.pem'\ntls_key = 'served.key'\n", startBank(t, "lbpay"))
	serves := func(certificate tls.Certificate) bool {
		roots := x509.NewCertPool()
		roots.AddCert(certificate.Leaf)
		conn, err := tls.Dial("tcp", strings.TrimPrefix(gw.url, "http://"), &tls.Config{RootCAs: roots})
		return err == nil && conn.Close() == nil
	}
	install := func(extension string) {
		if err := os.Rename(gw.path("renewed"+extension), gw.path("served"+extension)); err != nil {
			t.Fatal(err)
		}
	}
	first, renewed := selfSigned(t, gw.path("served")), selfSigned(t, gw.path("renewed"))
	gw.start()
	install(".pem")
	eventually(t, "a warning", func() bool { return strings.Contains(gw.logs.String(), "the last good one") })
	if !serves(first) {
		t.Error("half a renewal took the certificate away")
	}
	install(".key")
	eventually(t, "the renewed certificate", func() bool { return serves(renewed) })
}

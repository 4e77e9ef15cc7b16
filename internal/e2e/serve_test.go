package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pixonce/pixonce/payment"
)

func TestOneProviderDownHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	down, up := startBank(t, "efi"), startBank(t, "woovi")
	down.name, down.settings = "down", "timeout = \"10m\"\nconcurrency = 8\n"
	g := startGateway(t, "", down, up)
	// Every call hangs, and with this timeout none ends by itself: waiting on any of them would be for good.
	down.control("faults", `{"rates": {"slow": 1}, "delay": "1h"}`)
	for i := range 50 {
		g.withdraw(fmt.Sprint("down-", i), 100)
		g.create("withdrawals", payment.WithdrawalRequest{ExternalID: fmt.Sprint("up-", i), Amount: 100, PixKey: payeeKey, Provider: up.name})
	}
	for i := range 50 {
		g.await(fmt.Sprint("up-", i), payment.Succeeded)
	}
	if len(up.movements()) != 50 || len(down.movements()) != 0 {
		t.Fatalf("the sandboxes moved %d and %d", len(up.movements()), len(down.movements()))
	}
	down.control("heal", "{}")
	settle(g, down)
	if moved := len(down.movements()); moved != 50 {
		t.Errorf("once healed, the sandbox moved %d", moved)
	}
}

func TestServesWhileItsProviderIsDown(t *testing.T) {
	t.Parallel()
	b := startBank(t, "lbpay")
	b.kill()
	g := newGateway(t, "", b)
	g.start()
	g.must("GET", "/healthz", nil, nil)
	g.withdraw("w", 100)
	b.start()
	g.await("w", payment.Succeeded)
	requireSameBooks(g, b)
}

func TestShutdownRecordsCallsInFlightAndEndsWaits(t *testing.T) {
	t.Parallel()
	b := startBank(t, "lbpay")
	b.settings = "timeout = \"10m\"\n"
	g := newGateway(t, "", b)
	g.start()
	b.control("faults", `{"next": ["slow"], "delay": "1h"}`)
	g.withdraw("w", 100)
	eventually(t, "the send to arrive", func() bool {
		var faults struct{ Injected map[string]int }
		b.must("GET", "/_sandbox/faults", nil, &faults)
		return faults.Injected["slow"] == 1
	})
	go func() {
		// The payment goes through only once the shutdown has ended this wait.
		_, _ = g.try("GET", "/v1/operations/w?wait=60s", nil, nil)
		_, _ = b.try("POST", "/_sandbox/heal", "{}", nil)
	}()
	g.must("GET", "/healthz", nil, nil)
	g.stop()

	b.kill() // so that only what was recorded can answer
	g.start()
	if op := g.operation("w"); op.Status != payment.Succeeded {
		t.Errorf("the call in flight was not recorded: %+v", op)
	}
}

func TestDroppedAccount(t *testing.T) {
	t.Parallel()
	b, other := startBank(t, "lbpay"), startBank(t, "efi")
	g := startGateway(t, "", b)
	g.run("pause").exits(0)
	g.withdraw("open", 100)
	g.stop()

	g.configure("", other)
	g.run("serve", "--listen", "127.0.0.1:0").exits(1, "1 open operations", "pixonce provider confirm NAME --was main")

	// The same account, under another host name and another name of ours.
	b.name, b.url = "renamed", strings.Replace(b.url, "127.0.0.1", "localhost", 1)
	g.configure("", b)
	g.run("serve", "--listen", "127.0.0.1:0").exits(1, "provider confirm")
	g.run("provider", "confirm", "renamed", "--was", "nobody").exits(1, "nobody")
	g.run("provider", "confirm", "renamed", "--was", "main").exits(0)
	g.start()
	g.run("resume", "--yes").exits(0)
	g.await("open", payment.Succeeded)
	if len(b.movements()) != 1 || len(other.movements()) != 0 {
		t.Errorf("the sandboxes moved %+v and %+v", b.movements(), other.movements())
	}
}

// selfSigned writes NAME.pem and NAME.key.
func selfSigned(t *testing.T, name string) tls.Certificate {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	signed, _ := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, _ := x509.MarshalPKCS8PrivateKey(key)
	writeFile(t, name+".pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})))
	writeFile(t, name+".key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	pair, err := tls.LoadX509KeyPair(name+".pem", name+".key")
	if err != nil {
		t.Fatal(err)
	}
	return pair
}

func TestTLS(t *testing.T) {
	t.Parallel()
	b := startBank(t, "efi")
	b.settings += "webhook_ca = \"efi.pem\"\n"
	g := newGateway(t, "tls_cert = \"server.pem\"\ntls_key = \"server.key\"\n", b)
	efi, other := selfSigned(t, g.path("efi")), selfSigned(t, g.path("other"))
	g.run("serve", "--listen", "127.0.0.1:0").exits(1, "tls_cert")
	roots := x509.NewCertPool()
	roots.AddCert(selfSigned(t, g.path("server")).Leaf)
	g.start()
	if status, _ := g.try("GET", "/healthz", nil, nil); status == http.StatusOK {
		t.Error("plain HTTP was served")
	}
	presenting := func(certificates ...tls.Certificate) endpoint {
		return endpoint{t: t, url: strings.Replace(g.url, "http:", "https:", 1), key: g.key,
			client: &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, Certificates: certificates}}}}
	}
	for want, callers := range map[int][]endpoint{200: {presenting(efi)}, 401: {presenting(), presenting(other)}} {
		for _, caller := range callers {
			if status, err := caller.try("POST", "/webhooks/main?hmac="+webhookSecret, `{"evento": "teste_webhook"}`, nil); status/100 != want/100 {
				t.Errorf("a webhook got %d, not %d: %v", status, want, err)
			}
		}
	}
	g.endpoint = presenting()
	g.withdraw("w", 100)
	g.await("w", payment.Succeeded)
	if !strings.Contains(g.stdout.String(), g.url) {
		t.Errorf("it printed %q", g.stdout)
	}
}

func TestNothingPrivateInLogsOrOpenFiles(t *testing.T) {
	t.Parallel()
	for _, dialect := range []string{"lbpay", "efi", "woovi"} {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			const cpf, id = "52998224725", "order-of-maria"
			b := startBank(t, dialect)
			g := startGateway(t, "stuck_after = \"1ms\"\n", b)
			b.control("faults", `{"next": ["lost_reply", "garbage", "503_after", "refused", "failed", "no_balance"]}`)
			for i := range 8 {
				g.withdraw(fmt.Sprint(id, i), 100)
			}
			g.create("withdrawals", payment.WithdrawalRequest{ExternalID: id, Amount: 100, PixKey: cpf, PixKeyType: "cpf"})
			settle(g, b)
			deposit := g.create("deposits", payment.DepositRequest{ExternalID: id + "-in", Amount: 100})
			b.control("charges/"+deposit.ProviderKey.String()+"/pay", map[string]any{"amount": 1, "taxId": cpf})
			for _, path := range []string{"/v1/withdrawals", "/v1/operations/" + id + "/cancel", "/v1/" + cpf, "/webhooks/main?hmac=" + webhookSecret, "/webhooks/" + id} {
				_, _ = g.try("POST", path, map[string]any{"externalId": payeeKey, "pixKey": cpf}, nil)
			}
			eventually(t, "the wrong amount's case", func() bool { return strings.Contains(g.logs.String(), string(payment.CaseWrongAmount)) })
			g.run("backup", "backup.db").exits(0)
			requirePrivateFiles(t, g.dir)
			g.stop()
			g.run("restore", "backup.db").exits(0)
			requirePrivateFiles(t, g.dir)
			requirePrivateFiles(t, b.dir)

			for line := range strings.Lines(g.logs.String()) {
				for _, private := range []string{cpf, id, payeeKey, ownKey, clientSecret, webhookSecret, g.key} {
					if strings.Contains(line, private) || !json.Valid([]byte(line)) {
						t.Fatalf("a log line is not JSON, or holds %q: %s", private, line)
					}
				}
			}
		})
	}
}

func requirePrivateFiles(t *testing.T, dir string) {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	for _, file := range files {
		if info, err := os.Stat(file); err != nil || info.Mode() != 0o600 {
			t.Errorf("%s is not a file for its owner alone: %v, %v", file, info, err)
		}
	}
}

func TestServeLogsARecoveryOnceWithItsCause(t *testing.T) {
	t.Parallel()
	g := newGateway(t, "", startBank(t, "lbpay"))
	g.recoverNew()
	g.start()
	g.stop()
	if logs := g.logs.String(); strings.Count(logs, "pixonce resume") != 1 || !strings.Contains(logs, `"cause":"declared"`) {
		t.Errorf("it logged:\n%s", logs)
	}
}

func TestTheIDSecretOfInitStaysWithItsDatabase(t *testing.T) {
	t.Parallel()
	written := func() (setting, secret string) {
		dir := t.TempDir()
		run(t, dir, "init", "--kind", "lbpay").exits(0)
		found := regexp.MustCompile(`(?m)^id_secret = "([0-9a-f]{64})"$`).FindSubmatch(readFile(t, filepath.Join(dir, "pixonce.toml")))
		if found == nil {
			t.Fatal("init wrote no id_secret")
		}
		return string(found[0]), string(found[1])
	}
	setting, secret := written()
	otherSetting, otherSecret := written()
	if secret == otherSecret {
		t.Fatal("init wrote one secret twice")
	}
	b := startBank(t, "lbpay")
	g := newGateway(t, setting, b) // `key create` makes the database
	g.run("id-secret").exits(0, secret)
	g.start()
	g.await(g.withdraw("w", 100).ExternalID, payment.Succeeded)
	g.stop()

	g.configure(otherSetting, b)
	refusal := g.run("serve", "--listen", "127.0.0.1:0").exits(1, "pixonce id-secret").stderr
	if strings.Contains(refusal, secret) || strings.Contains(refusal, otherSecret) {
		t.Errorf("the refusal shows a secret: %s", refusal)
	}
	for _, line := range []string{"pause", "resume --yes", "backup b.db"} {
		g.run(strings.Fields(line)...).exits(0)
	}
	if printed := g.run("id-secret").exits(0).stdout; printed != secret+"\n" {
		t.Errorf("id-secret printed %q", printed)
	}
}

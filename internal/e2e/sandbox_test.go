package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pixonce/pixonce/payment"
)

func startSandboxed(t *testing.T, dir string, flags ...string) *gateway {
	t.Helper()
	g := &gateway{t: t, process: newProcess(t, dir, append([]string{"serve", "--sandbox", "--listen", "127.0.0.1:0"}, flags...)...)}
	g.start()
	g.endpoint = newEndpoint(t, regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(g.stdout.String()))
	g.key = regexp.MustCompile(`pixonce_\w+`).FindString(g.stdout.String())
	return g
}

func TestFirstMinute(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("needs curl")
	}
	g := startSandboxed(t, t.TempDir())
	g.must("POST", "/_sandbox/faults", `{"next": ["lost_reply"]}`, nil)
	printed := regexp.MustCompile(`curl .*`).FindString(g.stdout.String())
	for range 2 {
		if reply, err := exec.Command("sh", "-c", printed).Output(); err != nil || !strings.Contains(string(reply), `"amount":15000`) {
			t.Fatalf("the printed request gave %v: %s", err, reply)
		}
	}
	id := listAll[payment.Operation](g, "/v1/operations")[0].ExternalID
	paid := g.await(id, payment.Succeeded)
	eventually(t, "the lost reply in the timeline", func() bool {
		return slices.ContainsFunc(listAll[payment.Step](g, "/v1/operations/"+id+"/timeline"), func(s payment.Step) bool { return s.Type == payment.StepUnclear })
	})

	// Both sets of books survive a restart, on other ports and with an operation open.
	deposit := g.create("deposits", payment.DepositRequest{ExternalID: "order-1", Amount: 500})
	run(t, g.dir, "serve", "--sandbox", "--listen", "127.0.0.1:0").exits(1, "another sandbox")
	g.kill()
	g = startSandboxed(t, g.dir)
	g.must("POST", "/_sandbox/charges/"+deposit.ProviderKey.String()+"/pay", "{}", nil)
	g.await("order-1", payment.Succeeded)
	if moved := g.movements(); len(moved) != 2 || moved[0].EndToEndID != paid.EndToEndID || moved[1].Amount != 500 {
		t.Fatalf("the sandbox moved %+v", moved)
	}
	g.run("verify").exits(1, "--database pixonce-sandbox.db")
	g.run("verify", "--database", "pixonce-sandbox.db").exits(0)
	g.run("sandbox", "audit", "--url", g.url).exits(0)
	g.stop()
}

func TestPlayMoneyNeverReachesARealGatewaysSubscribers(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	const subscriber = "[[subscriber]]\nname = 'backend'\nurl = 'http://127.0.0.1:1/'\nsecret = 'whsec_c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0'\n"
	const provider = "[[provider]]\nname = 'main'\nkind = 'lbpay'\nurl = 'http://127.0.0.1:1'\nclient_id = 'a'\nclient_secret = 'b'\n"
	for config, want := range map[string]int{subscriber: 1, subscriber + provider: 0} {
		if err := os.WriteFile(filepath.Join(dir, "some.toml"), []byte(config), 0o600); err != nil {
			t.Fatal(err)
		}
		g := startSandboxed(t, dir, "--config", "some.toml")
		var subscribers payment.Page[any]
		g.must("GET", "/v1/subscribers", nil, &subscribers)
		if got := len(subscribers.Data); got != want {
			t.Errorf("%d subscribers, want %d, with:\n%s", got, want, config)
		}
		g.stop()
	}
}

func TestSandboxAndProviderNeverShareADatabase(t *testing.T) {
	t.Parallel()
	g := startGateway(t, "", startBank(t, "lbpay"))
	g.stop()
	g.run("serve", "--sandbox", "--listen", "127.0.0.1:0", "--database", "pixonce.db").exits(1, "never opens against the built-in sandbox")
	g.run("serve", "--sandbox", "--listen", "127.0.0.1:0", "--config", "pixonce.toml").exits(1, "never opens against the built-in sandbox")

	startSandboxed(t, g.dir).stop()
	g.run("serve", "--listen", "127.0.0.1:0", "--database", "pixonce-sandbox.db").exits(1, "made for the built-in sandbox")
	g.start()
}

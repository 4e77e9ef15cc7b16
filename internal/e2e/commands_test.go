package e2e

import (
	"database/sql"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/sandbox"
)

func TestMistakesOfUsageExit2(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, line := range []string{
		"", "sevre", "key", "key make", "provider", "completion nosuchshell", "serve --nope", "serve now", "serve --sandbox --listen 8080",
		"key create", "key create --name a", "key create --name a --role root", "key revoke", "backup", "restore a b", "verify x",
		"sandbox --dialect nope", "sandbox --webhook nope", "sandbox adit", "sandbox audit --url nope", "init", "init --kind nope",
		"provider confirm main", "provider register-webhook main", "check-provider", "version 1", "restore b --database=", "pause --config=",
		"resume --force", "resume --reason why", "resume --force --reason=", "recover --as-of yesterday", "recover --as-of=",
		"approve --id a", "approve --reason why", "id-secret now",
	} {
		if r := run(t, dir, strings.Fields(line)...).exits(2, "--help"); r.stdout != "" {
			t.Errorf("%q printed %q", line, r.stdout)
		}
	}
	for _, line := range []string{"--help", "help serve", "key create -h", "completion bash", "--version", "version"} {
		run(t, dir, strings.Fields(line)...).exits(0, "pixonce")
	}
	if files, _ := os.ReadDir(dir); len(files) > 0 {
		t.Errorf("they left %v", files)
	}
}

func TestProblemsExit1AndSayWhy(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "bare.toml"), "")
	writeFile(t, filepath.Join(dir, "typo.toml"), "databse = \"a.db\"\n")
	for line, why := range map[string]string{
		"serve":                              "[[provider]]",
		"serve --config bare.toml":           "[[provider]]",
		"serve --config none.toml":           "none.toml",
		"serve --config typo.toml":           "databse",
		"key list":                           "pixonce init",
		"verify --config bare.toml":          "pixonce.db",
		"pause --config bare.toml":           "no database",
		"recover --config bare.toml":         "no database",
		"backup b.db --config bare.toml":     "no database",
		"restore b.db --config bare.toml":    "b.db",
		"backup b --database postgres://db":  "pg_dump",
		"restore b --database postgres://db": "pixonce recover",
		"init --kind efi --config bare.toml": "never overwrites",
	} {
		var failure struct{ Error string }
		if run(t, dir, append(strings.Fields(line), "--json")...).exits(1, why).decode(&failure); !strings.Contains(failure.Error, why) {
			t.Errorf("%q gave %+v", line, failure)
		}
	}
	if files, _ := os.ReadDir(dir); len(files) != 2 {
		t.Errorf("they left %v", files)
	}
}

func TestDatabaseCommandsNeedNoProvider(t *testing.T) {
	t.Parallel()
	g := newGateway(t, "")
	if key := g.run("key", "create", "--name", "backend", "--role", "read").exits(0).stdout; !regexp.MustCompile(`^\w+\n$`).MatchString(key) {
		t.Errorf("the key is not alone: %q", key)
	}
	for _, step := range [][2]string{
		{"key create --name other --role write", "key"}, {"key revoke backend", "revoked"}, {"key list", "data"}, {"verify", "ok"},
		{"pause", "paused"}, {"resume --yes", "resumed"}, {"backup b.db", "bytes"}, {"recover --as-of 2025-03-09", "recovering"},
		{"recover", "rewoundTo"}, {"id-secret", "idSecret"},
		{"restore b.db", "kept"}, {"resume --yes", "rewoundTo"}, {"version", "version"},
	} {
		var printed map[string]any
		if g.run(append(strings.Fields(step[0]), "--json")...).exits(0).decode(&printed); printed[step[1]] == nil || printed[step[1]] == false {
			t.Errorf("%s printed %v", step[0], printed)
		}
	}
	g.run("backup", "b.db").exits(1, "never overwrites")
	g.run("key", "revoke", "nobody").exits(1)
}

func TestCommandsBesideAServerAreAudited(t *testing.T) {
	t.Parallel()
	b := startBank(t, "lbpay")
	g := startGateway(t, "", b)
	reader := g.endpoint
	reader.key = strings.TrimSpace(g.run("key", "create", "--name", "reader", "--role", "read").exits(0).stdout)
	reader.must("GET", "/v1/operations", nil, nil)
	g.run("key", "revoke", "reader").exits(0)
	if status, _ := reader.try("GET", "/v1/operations", nil, nil); status != http.StatusUnauthorized {
		t.Errorf("a revoked key got %d", status)
	}
	for _, line := range []string{"pause", "backup b.db", "recover", "resume --yes"} {
		g.run(strings.Fields(line)...).exits(0)
	}
	var actions string
	for _, entry := range listAll[access.AuditEntry](g, "/v1/audit") {
		actions = entry.Action + " " + actions
	}
	if want := "key.create provider.register-webhook key.create key.revoke gateway.pause database.backup database.recover gateway.resume "; actions != want {
		t.Errorf("the audit log has %s", actions)
	}
}

func TestCommandsSendNothing(t *testing.T) {
	t.Parallel()
	b := startBank(t, "lbpay")
	g := startGateway(t, "", b)
	g.run("pause").exits(0)
	g.withdraw("queued", 100)
	g.stop()
	for _, line := range []string{"resume --yes", "key list", "backup b.db", "verify", "provider register-webhook main " + g.url + "/webhooks/main"} {
		g.run(strings.Fields(line)...).exits(0)
	}
	if backlog := g.backlog(); backlog.Count != 1 || len(b.movements()) != 0 {
		t.Errorf("the backlog is %+v, and the sandbox moved %+v", backlog, b.movements())
	}
}

func TestVerifyFindsAlteredBooks(t *testing.T) {
	t.Parallel()
	g := startGateway(t, "", startBank(t, "lbpay"))
	g.create("transfers", payment.TransferRequest{ExternalID: "t", From: payment.Business, To: "ana", Amount: 100})
	g.stop()
	db, err := sql.Open("sqlite", g.path("pixonce.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.Exec("UPDATE accounts SET balance = 101 WHERE id = 'ana'"); err != nil {
		t.Fatal(err)
	}
	g.run("verify").exits(1, "Invariant 1")
	var verdict struct {
		OK         bool
		Violations []any
	}
	if g.run("verify", "--json").exits(1).decode(&verdict); verdict.OK || len(verdict.Violations) == 0 {
		t.Errorf("it printed %+v", verdict)
	}
}

func TestInitWritesAConfigThatLoads(t *testing.T) {
	for _, kind := range sandbox.Dialects() {
		dir := t.TempDir()
		var printed struct{ Environment []string }
		run(t, dir, "init", "--kind", kind, "--json").exits(0).decode(&printed)
		requirePrivateFiles(t, dir)
		for _, name := range append(printed.Environment, "PIXONCE_EVENT_SECRET") {
			t.Setenv(name, "whsec_c2l4dGVlbiBieXRlcyBvciBtb3JlIG9mIGl0")
		}
		path := filepath.Join(dir, "pixonce.toml")
		text := string(readFile(t, path))
		for _, text := range []string{text, regexp.MustCompile(`(?m)^# (\w+ = |\[\[)`).ReplaceAllString(text, "$1")} {
			writeFile(t, path, text)
			if config, err := pixonce.LoadConfig(path); err != nil || config.Providers[0].Kind != kind {
				t.Errorf("%v:\n%s", err, text)
			}
		}
	}
}

func TestCheckProvider(t *testing.T) {
	t.Parallel()
	for _, dialect := range sandbox.Dialects() {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			b := startBank(t, dialect)
			g := newGateway(t, "", b)
			if g.run("check-provider", "--pix-key", payeeKey).exits(2, "R$ 0,01", "--yes"); len(b.movements()) > 0 {
				t.Fatal("it paid without asking")
			}
			b.control("faults", `{"rates": {"refused": 1}}`)
			if g.run("check-provider", "--pix-key", payeeKey, "--yes", "--patience", "100ms").exits(1, "did not pass"); checked(g) {
				t.Error("a failed check was stored as a pass")
			}
			b.control("faults", "{}")
			var report struct{ Passed bool }
			g.run("check-provider", "--pix-key", payeeKey, "--yes", "--json").exits(0).decode(&report)
			if moved := b.movements(); !report.Passed || !checked(g) || len(moved) != 1 || moved[0].Amount != 1 {
				t.Errorf("%+v, and the sandbox moved %+v", report, moved)
			}
		})
	}
}

func TestOnlyADisproofRevokesAPass(t *testing.T) {
	t.Parallel()
	b := startBank(t, "lbpay")
	// The gateway's provider is the bank, behind a front that can pay each withdrawal whatever its key.
	direct := b.endpoint
	var paysReplays atomic.Bool
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: strings.TrimPrefix(b.url, "http://")})
	var withdrawals atomic.Int64
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == "POST" && r.URL.Path == "/v1/pix/withdraw" && paysReplays.Load() && withdrawals.Add(1) > 1 {
			if _, err := direct.try("POST", "/_sandbox/payouts", map[string]any{"amount": 1, "pixKey": payeeKey}, nil); err != nil {
				t.Error(err)
			}
		}
		proxy.ServeHTTP(w, r)
	}))
	defer front.Close()
	b.url = front.URL
	g := newGateway(t, "", b)
	check := func(code int, outcome string, stands bool) {
		t.Helper()
		if g.run("check-provider", "--pix-key", payeeKey, "--yes", "--patience", "100ms").exits(code, outcome); checked(g) != stands {
			t.Fatalf("after %q, the pass stands: %t", outcome, !stands)
		}
	}
	check(0, "passed.", true)
	b.control("outage", `{"down": true}`)
	check(1, "did not pass.", true)
	b.control("heal", "{}")
	b.control("faults", `{"rates": {"no_balance": 1}}`)
	check(1, "did not pass.", true)
	b.control("heal", "{}")
	paysReplays.Store(true)
	check(1, "revoked", false)
	paysReplays.Store(false)
	check(0, "passed.", true)
}

func checked(g *gateway) (passed bool) {
	db, err := sql.Open("sqlite", g.path("pixonce.db"))
	if err != nil {
		g.t.Fatal(err)
	}
	defer db.Close()
	if err := db.QueryRow("SELECT checked_at > 0 FROM providers").Scan(&passed); err != nil {
		g.t.Fatal(err)
	}
	return passed
}

func TestSandboxAuditExits1OnFindings(t *testing.T) {
	t.Parallel()
	b := startBank(t, "woovi")
	request, _ := http.NewRequest("POST", b.url+"/api/v1/charge", strings.NewReader(`{"correlationID": "ana@example.com", "value": 100}`))
	request.Header.Set("Authorization", clientSecret)
	reply, err := b.client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	reply.Body.Close()
	run(t, b.dir, "sandbox", "audit", "--url", b.url).exits(1, "Rule 5")
	b.stop()

	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("{}")) }))
	defer other.Close()
	run(t, b.dir, "sandbox", "audit", "--url", other.URL).exits(1, "check --url")
}

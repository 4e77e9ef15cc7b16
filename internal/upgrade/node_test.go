package upgrade

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/pixonce/pixonce/internal/cli"
	"github.com/pixonce/pixonce/internal/logtest"
	"github.com/pixonce/pixonce/payment"
)

// patience only keeps a broken build from hanging the tests.
const patience = time.Minute

// today is the path of the binary that is built from this checkout.
var today string

func TestMain(m *testing.M) {
	// This call links the product in, so that a change to it voids cached results. The linker drops a blank import's code.
	cli.Run(context.Background(), []string{"version"}, nil, io.Discard, io.Discard)
	scratch, err := os.MkdirTemp("", "pixonce-upgrade-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	today = filepath.Join(scratch, "pixonce")
	if err := build("../..", today); err != nil {
		panic(err)
	}
	m.Run()
}

func build(source, binary string) error {
	command := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "./cmd/pixonce")
	command.Dir = source
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("building pixonce in %s: %w\n%s", source, err, output)
	}
	return nil
}

// node is a pixonce binary in a folder of its own. It runs commands, and one server at a time.
type node struct {
	t           *testing.T
	binary, dir string
	// url is the running server's, and apiKey is what requests to it carry.
	url, apiKey string
	server      *exec.Cmd
}

func newNode(t *testing.T, binary string) *node {
	return &node{t: t, binary: binary, dir: t.TempDir()}
}

func (n *node) path(name string) string { return filepath.Join(n.dir, name) }

// configure writes the config. The first provider among the tables is the default.
func (n *node) configure(database string, tables ...string) {
	config := fmt.Sprintf("database = %q\n%s", database, strings.Join(tables, ""))
	check(n.t, os.WriteFile(n.path("pixonce.toml"), []byte(config), 0o600))
}

// providerTable describes a sandbox, which speaks the dialect of the given kind.
func providerTable(name, kind, url, pollInterval, timeout string) string {
	webhook := "webhook_secret = \"sandbox\""
	if kind == "lbpay" {
		webhook = "webhook_user = \"sandbox\"\nwebhook_password = \"sandbox\""
	}
	return fmt.Sprintf(`[[provider]]
name = %q
kind = %q
url = %q
poll_interval = %q
timeout = %q
client_id = "sandbox"
client_secret = "sandbox"
pix_key = "shop@example.com"
rate_limit = 10000
%s
`, name, kind, url, pollInterval, timeout, webhook)
}

func (n *node) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, n.binary, args...)
	command.Dir = n.dir
	dieWithTests(command)
	return command
}

// try runs a command to its end, and gives its standard output.
func (n *node) try(args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(n.t.Context(), patience)
	defer cancel()
	var stderr bytes.Buffer
	command := n.command(ctx, args...)
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		err = fmt.Errorf("pixonce %v: %w\n%s%s", args, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout)), err
}

// run runs a command that must succeed.
func (n *node) run(args ...string) string {
	n.t.Helper()
	stdout, err := n.try(args...)
	check(n.t, err)
	return stdout
}

var printedURL = regexp.MustCompile(`http://127\.0\.0\.1:\d+`)

// start runs `serve` or `sandbox` on a free port, until kill or the end of the test.
func (n *node) start(args ...string) {
	n.t.Helper()
	var stdout, logs logtest.Buffer
	server := n.command(n.t.Context(), append(args, "--listen", "127.0.0.1:0")...)
	server.Stdout, server.Stderr = &stdout, &logs
	check(n.t, server.Start())
	n.server = server
	n.t.Cleanup(func() {
		_ = server.Wait() // the test's context has ended it
		if text := logs.String(); n.t.Failed() {
			n.t.Logf("pixonce %v logged:\n%s", args, text[max(0, len(text)-3000):])
		}
	})
	eventually(n.t, "the server to print its address", func() bool {
		n.url = printedURL.FindString(stdout.String())
		return n.url != ""
	})
}

func (n *node) stop() { n.signal(syscall.SIGTERM) }
func (n *node) kill() { n.signal(syscall.SIGKILL) }

func (n *node) signal(signal os.Signal) {
	check(n.t, n.server.Process.Signal(signal))
	_ = n.server.Wait() // a killed process reports its signal as an error
}

// reply is an HTTP response, read to its end.
type reply struct {
	status int
	header http.Header
	body   []byte
}

// send makes one request, and follows no redirect.
func (n *node) send(method, path, body string, header http.Header) reply {
	n.t.Helper()
	ctx, cancel := context.WithTimeout(n.t.Context(), patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, n.url+path, strings.NewReader(body))
	check(n.t, err)
	request.Header = header
	response, err := http.DefaultTransport.RoundTrip(request)
	check(n.t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	check(n.t, err)
	return reply{response.StatusCode, response.Header, content}
}

func bearer(apiKey string) http.Header {
	return http.Header{"Authorization": {"Bearer " + apiKey}, "Content-Type": {"application/json"}}
}

// call makes a request that must get a 2xx.
func (n *node) call(method, path, body string) reply {
	n.t.Helper()
	r := n.send(method, path, body, bearer(n.apiKey))
	if r.status/100 != 2 {
		n.t.Fatalf("%s %s %s: %d %s", method, path, body, r.status, r.body)
	}
	return r
}

func get[T any](n *node, path string) T {
	n.t.Helper()
	return decode[T](n.t, n.call("GET", path, "").body)
}

func (n *node) operation(id string) payment.Operation {
	n.t.Helper()
	return get[payment.Operation](n, "/v1/operations/"+id)
}

// await waits for an operation to have a status, or a stage, of the given name.
func (n *node) await(id, state string) (op payment.Operation) {
	n.t.Helper()
	eventually(n.t, id+" to be "+state, func() bool {
		op = n.operation(id)
		return string(op.Status) == state || string(op.Stage) == state
	})
	return op
}

func isPostgres(database string) bool { return strings.HasPrefix(database, "postgres://") }

// openSQL reaches a database with none of the product's code, so that nothing is migrated. The caller closes it.
func openSQL(t *testing.T, database string) *sql.DB {
	t.Helper()
	driver, source := "sqlite", database+"?_pragma=busy_timeout(30000)"
	if isPostgres(database) {
		driver, source = "pgx", database+"&search_path=pixonce"
	}
	db, err := sql.Open(driver, source)
	check(t, err)
	return db
}

func execSQL(t *testing.T, database, script string) {
	t.Helper()
	db := openSQL(t, database)
	defer db.Close()
	_, err := db.Exec(script)
	check(t, err)
}

func decode[T any](t *testing.T, text []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for began := time.Now(); !condition(); time.Sleep(25 * time.Millisecond) {
		if time.Since(began) > patience {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	_ "github.com/pixonce/pixonce/internal/cli" // so that a change to the binary voids cached results
	"github.com/pixonce/pixonce/internal/logtest"
)

// patience only keeps a broken build from hanging the tests.
const patience = 3 * time.Minute

// binary is the path of pixonce, built once.
var binary string

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "pixonce-e2e-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(folder)
	binary = filepath.Join(folder, "pixonce")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "../../cmd/pixonce").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("building pixonce: %v\n%s", err, output))
	}
	m.Run()
}

// result is how a command ended.
type result struct {
	t              *testing.T
	args           []string
	code           int
	stdout, stderr string
}

// run runs a command to its end in a folder, with no terminal.
func run(t *testing.T, dir string, args ...string) result {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, binary, args...)
	command.Dir, command.Stdout, command.Stderr = dir, &stdout, &stderr
	dieWithTests(command)
	if err := command.Run(); command.ProcessState == nil {
		t.Fatal(err)
	}
	return result{t, args, command.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// exits requires an exit code, and each of some words in either stream.
func (r result) exits(code int, words ...string) result {
	r.t.Helper()
	if r.code != code {
		r.t.Fatalf("pixonce %v exited %d, not %d:\n%s%s", r.args, r.code, code, r.stdout, r.stderr)
	}
	for _, word := range words {
		if !strings.Contains(r.stdout+r.stderr, word) {
			r.t.Fatalf("pixonce %v did not say %q:\n%s%s", r.args, word, r.stdout, r.stderr)
		}
	}
	return r
}

// decode requires standard output to be one JSON value.
func (r result) decode(into any) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), into); err != nil {
		r.t.Fatalf("pixonce %v: %v:\n%s", r.args, err, r.stdout)
	}
}

// process is a server that can be stopped and started again. Its test's end kills it.
type process struct {
	t    *testing.T
	dir  string
	args []string
	// stdout is the present run's, and logs holds every run's standard error.
	stdout *logtest.Buffer
	logs   logtest.Buffer

	command *exec.Cmd
	exited  chan struct{}
}

func newProcess(t *testing.T, dir string, args ...string) *process {
	p := &process{t: t, dir: dir, args: args}
	t.Cleanup(func() {
		p.kill()
		if logs := p.logs.String(); t.Failed() && logs != "" {
			t.Logf("pixonce %v logged:\n%s", p.args, logs[max(0, len(logs)-4000):])
		}
	})
	return p
}

// start returns once the server has printed its address.
func (p *process) start() {
	p.t.Helper()
	command, exited := exec.Command(binary, p.args...), make(chan struct{})
	p.stdout = &logtest.Buffer{}
	command.Dir, command.Stdout, command.Stderr = p.dir, p.stdout, &p.logs
	dieWithTests(command)
	if err := command.Start(); err != nil {
		p.t.Fatal(err)
	}
	p.command, p.exited = command, exited
	go func() {
		_ = command.Wait()
		close(exited)
	}()
	eventually(p.t, "the server to start", func() bool {
		select {
		case <-exited:
			p.t.Fatalf("pixonce %v exited at its start", p.args)
		default:
		}
		return p.stdout.String() != ""
	})
}

// kill is kill -9.
func (p *process) kill() { p.signal(syscall.SIGKILL) }

// stop asks for a clean shutdown, and requires one.
func (p *process) stop() {
	p.t.Helper()
	if p.signal(syscall.SIGTERM); p.command.ProcessState.ExitCode() != 0 {
		p.t.Fatalf("pixonce %v ended with %v", p.args, p.command.ProcessState)
	}
}

func (p *process) signal(signal os.Signal) {
	if p.command == nil {
		return
	}
	_ = p.command.Process.Signal(signal)
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatalf("pixonce %v ignored %v", p.args, signal)
	}
}

var takenPorts sync.Map

// freeAddress lies below the ports that the system hands out, so that no client takes it during a restart.
func freeAddress(t *testing.T) string {
	for range 100 {
		address := fmt.Sprint("127.0.0.1:", 12000+rand.IntN(20000))
		if _, taken := takenPorts.LoadOrStore(address, true); taken {
			continue
		}
		if listener, err := net.Listen("tcp", address); err == nil {
			listener.Close()
			return address
		}
	}
	t.Fatal("no port is free")
	return ""
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for began := time.Now(); !condition(); time.Sleep(min(time.Since(began)/4+time.Millisecond, 100*time.Millisecond)) {
		if time.Since(began) > patience {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

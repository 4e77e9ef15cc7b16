package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pixonce/pixonce/payment"
)

// holdsSnapshot reports whether a process has one of the read locks in SQLite's index of the log.
func (g *gateway) holdsSnapshot(pid int) bool {
	const firstReadLock, readLocks = 123, 5
	index, err := os.Open(g.path("pixonce.db-shm"))
	if err != nil {
		g.t.Fatal(err)
	}
	defer index.Close()
	for i := range int64(readLocks) {
		lock := unix.Flock_t{Type: unix.F_WRLCK, Start: firstReadLock + i, Len: 1}
		if unix.FcntlFlock(index.Fd(), unix.F_GETLK, &lock) == nil && int(lock.Pid) == pid {
			return true
		}
	}
	return false
}

// freezeMidRead starts a command, and stops it while it holds a snapshot. The channel closes when it ends.
func (g *gateway) freezeMidRead(args ...string) (ended chan struct{}) {
	eventually(g.t, "a command to be caught reading", func() bool {
		_ = os.Remove(g.path("copy.db"))
		command, done := exec.Command(binary, args...), make(chan struct{})
		command.Dir, ended = g.dir, done
		dieWithTests(command)
		if err := command.Start(); err != nil {
			g.t.Fatal(err)
		}
		g.t.Cleanup(func() { _ = command.Process.Kill() })
		go func() {
			_ = command.Wait()
			close(done)
		}()
		for !isClosed(done) {
			if pid := command.Process.Pid; g.holdsSnapshot(pid) {
				_ = command.Process.Signal(syscall.SIGSTOP)
				time.Sleep(50 * time.Millisecond)
				if g.holdsSnapshot(pid) && g.writesBeside() {
					return true
				}
				_ = command.Process.Signal(syscall.SIGCONT)
			}
		}
		return false
	})
	return ended
}

// writesBeside is false if the command was stopped in the instant in which it had the writer's lock.
func (g *gateway) writesBeside() bool {
	_, err := g.try("POST", "/v1/transfers", `{"externalId":"beside","from":"@business","to":"ana","amount":1}`, nil)
	return err == nil
}

func isClosed(signal chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

func TestTheLogStaysBoundedBehindAFrozenReader(t *testing.T) {
	for _, args := range [][]string{{"verify"}, {"backup", "copy.db"}} {
		t.Run(args[0], func(t *testing.T) {
			t.Parallel()
			bank := startBank(t, "lbpay")
			gw := startGateway(t, "", bank)
			transfers := 0
			transfer := func() {
				transfers++
				gw.create("transfers", payment.TransferRequest{ExternalID: fmt.Sprint("t", transfers), From: "@business", To: "ana", Amount: 1})
			}
			logBytes := func() int64 {
				info, err := os.Stat(gw.path("pixonce.db-wal"))
				if err != nil {
					t.Fatal(err)
				}
				return info.Size()
			}
			for range 300 {
				transfer()
			}
			ended := gw.freezeMidRead(args...)
			for logBytes() <= 64<<20 {
				transfer()
			}
			if gauge := gw.metric("pixonce_sqlite_wal_bytes"); gauge <= 64<<20 {
				t.Errorf("the gauge shows %v", gauge)
			}
			eventually(t, "the frozen command to be ended", func() bool { return isClosed(ended) })
			// As many again would double a log that was still held.
			for range transfers {
				transfer()
			}
			if size := logBytes(); size > 100<<20 {
				t.Errorf("the log has %d MiB", size>>20)
			}
			gw.withdraw("after", 100)
			gw.await("after", payment.Succeeded)
			gw.run(args...).exits(0)
			if logs := gw.logs.String(); !strings.Contains(logs, "ended a verify or backup") {
				t.Errorf("the gateway logged %s", logs)
			}
		})
	}
}

func (g *gateway) metric(name string) (value float64) {
	request, _ := http.NewRequest("GET", g.url+"/metrics", nil)
	request.Header.Set("Authorization", "Bearer "+g.key)
	reply, err := g.client.Do(request)
	if err != nil {
		g.t.Fatal(err)
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body)
	_, line, _ := strings.Cut(string(text), "\n"+name+" ")
	_, _ = fmt.Sscan(line, &value)
	return value
}

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/pixonce/pixonce/payment"
)

// limitFiles makes each write of a running server fail if it reaches past a size.
func limitFiles(g *gateway, size uint64) {
	if err := unix.Prlimit(g.command.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil); err != nil {
		g.t.Fatal(err)
	}
}

// smallDisk gives a folder on a file system of its own where the test may mount one, and "" elsewhere.
func smallDisk(t *testing.T) string {
	dir := t.TempDir()
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, "size=8m"); err != nil {
		t.Logf("no tmpfs (%v), so a limit on file size stands in for a full one", err)
		return ""
	}
	t.Cleanup(func() { _ = unix.Unmount(dir, unix.MNT_DETACH) })
	return dir
}

func TestAFullDiskGives503AndRecovers(t *testing.T) {
	t.Parallel()
	disk := smallDisk(t)
	outlastDisk(t, disk, func(g *gateway) (mend func()) {
		if disk == "" {
			journal, err := os.Stat(g.path("pixonce.db-wal"))
			if err != nil {
				t.Fatal(err)
			}
			limitFiles(g, uint64(journal.Size())+100) // so that a write is cut short
			return func() { limitFiles(g, unix.RLIM_INFINITY) }
		}
		filler := filepath.Join(disk, "filler")
		if os.WriteFile(filler, make([]byte, 8<<20), 0o600) == nil {
			t.Fatal("the disk did not fill")
		}
		return func() { os.Remove(filler) }
	})
}

// A file system with files open for writing cannot be remounted read-only, so a limit of no bytes
// stands in for the kernel doing that after an error: every write fails, and reads go on.
func TestADiskThatTakesNoWritesGives503AndRecovers(t *testing.T) {
	t.Parallel()
	outlastDisk(t, "", func(g *gateway) (mend func()) {
		limitFiles(g, 0)
		return func() { limitFiles(g, unix.RLIM_INFINITY) }
	})
}

func outlastDisk(t *testing.T, folder string, spoil func(*gateway) (mend func())) {
	b := startBank(t, "efi")
	b.settings = "poll_interval = \"50ms\"\ntimeout = \"10m\"\nconcurrency = 1\n"
	g := startGateway(t, fmt.Sprintf("database = %q\n", filepath.Join(folder, "pixonce.db")), b)
	deposit := g.create("deposits", payment.DepositRequest{ExternalID: "deposit", Amount: 500})
	eventually(t, "the charge", func() bool { return g.operation("deposit").BRCode != "" })

	// One withdrawal is with the provider when the disk fails, and another waits behind it.
	b.control("faults", `{"next": ["slow"], "delay": "1h"}`)
	g.withdraw("in-flight", 100)
	eventually(t, "the send to arrive", func() bool {
		var faults struct{ Injected map[string]int }
		b.must("GET", "/_sandbox/faults", nil, &faults)
		return faults.Injected["slow"] == 1
	})
	g.withdraw("queued", 200)
	mend := spoil(g)
	b.control("heal", "{}")
	b.pay(deposit)
	eventually(t, "the send in flight to be paid", func() bool { return len(b.movements()) >= 2 })

	unavailable := func(method, path string, body any) bool {
		status, _ := g.try(method, path, body, nil)
		return status == http.StatusServiceUnavailable
	}
	for range 5 {
		if !unavailable("POST", "/v1/withdrawals", payment.WithdrawalRequest{ExternalID: "refused", Amount: 300, PixKey: payeeKey}) {
			t.Error("a withdrawal did not get 503")
		}
	}
	if !unavailable("POST", "/webhooks/main?hmac="+webhookSecret, `{"pix": [{"valor": "what?"}]}`) {
		t.Error("a webhook did not get 503")
	}
	eventually(t, "the health check to fail", func() bool { return unavailable("GET", "/healthz", nil) })
	if queued, moved := g.operation("queued"), b.movements(); queued.Stage != payment.StageQueued || len(moved) != 2 {
		t.Fatalf("with no disk the gateway has %+v, and the sandbox moved %+v", queued, moved)
	}

	mend()
	g.withdraw("refused", 300)
	g.must("GET", "/healthz", nil, nil)
	for _, id := range []string{"deposit", "in-flight", "queued", "refused"} {
		g.await(id, payment.Succeeded)
	}
	g.kill()
	g.start()
	requireSameBooks(g, b)
}

package upgrade

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/pixonce/pixonce/internal/pgtest"
	"github.com/pixonce/pixonce/sandbox/books"
)

// firstRelease is the commit of the one release that never looks at the schema again once it has started.
const firstRelease = "493752e"

// quietTime is how long a node that must not send is watched. An idle one looks for work every 10 ms here.
const quietTime = time.Second

// extractFirstRelease keeps the release's source in the user's cache, and gives its folder. Go's build cache goes
// by path, so a new folder would be compiled again on every run.
func extractFirstRelease(t *testing.T) string {
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = t.TempDir()
	}
	source := filepath.Join(cache, "pixonce-source-"+firstRelease)
	if _, err := os.Stat(source); err == nil {
		return source
	}
	partial, err := os.MkdirTemp(cache, "pixonce-source-partial-")
	check(t, err)
	defer os.RemoveAll(partial)
	archive := filepath.Join(t.TempDir(), "source.tar")
	for _, args := range [][]string{
		{"git", "-C", "../..", "archive", "--output", archive, firstRelease},
		{"tar", "-xf", archive, "-C", partial},
	} {
		if output, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", args, err, output)
		}
	}
	if err := os.Rename(partial, source); !errors.Is(err, fs.ErrExist) { // another run may have come first
		check(t, err)
	}
	return source
}

// firstReleaseBinary skips the test in a shallow clone or a source archive, unless PIXONCE_NO_SKIP is set.
func firstReleaseBinary(t *testing.T) string {
	t.Helper()
	err := exec.Command("git", "cat-file", "-e", firstRelease+"^{commit}").Run()
	if err != nil && os.Getenv("PIXONCE_NO_SKIP") == "" {
		t.Skipf("git does not have commit %s; fetch the whole history", firstRelease)
	}
	binary := filepath.Join(t.TempDir(), "pixonce")
	check(t, build(extractFirstRelease(t), binary))
	return binary
}

// startWithQueue serves a new database, pays once to show that it can, and queues two payouts under a pause.
func startWithQueue(t *testing.T, binary, database string) (*node, bank) {
	n, provider := newNode(t, binary), startBank(t, nil)
	n.configure(database, provider.table())
	n.apiKey = n.run("key", "create", "--name", "test", "--role", "admin")
	n.start("serve")
	n.call("POST", "/v1/withdrawals", withdrawal("paid"))
	n.await("paid", "SUCCEEDED")
	n.run("pause")
	n.call("POST", "/v1/withdrawals", withdrawal("queued-1"))
	n.call("POST", "/v1/withdrawals", withdrawal("queued-2"))
	return n, provider
}

func withdrawal(id string) string {
	return fmt.Sprintf(`{"externalId": %q, "amount": 100, "pixKey": "ana@example.com"}`, id)
}

func (b bank) requirePayouts(t *testing.T, count int) {
	t.Helper()
	if records, total := b.Books().ListRecords(books.Payout, books.Query{}); total != count {
		t.Fatalf("the provider has %d payouts, not %d: %+v", total, count, records)
	}
}

// requireStopped takes a node from startWithQueue whose pause has ended.
func requireStopped(t *testing.T, stale *node, provider bank) {
	t.Helper()
	if got := stale.send("POST", "/v1/withdrawals", withdrawal("late"), bearer(stale.apiKey)); got.status/100 != 5 {
		t.Errorf("the stale node answered a new payout with %d %s", got.status, got.body)
	}
	time.Sleep(quietTime)
	provider.requirePayouts(t, 1)
	eventually(t, "the stale node to fail its health check", func() bool {
		return stale.send("GET", "/healthz", "", http.Header{}).status == http.StatusServiceUnavailable
	})
}

func TestANodeStopsSendingOnceTheSchemaIsNewerThanItKnows(t *testing.T) {
	t.Parallel()
	pgtest.Each(t, func(t *testing.T, database string) {
		stale, provider := startWithQueue(t, today, database)
		// This is what a newer binary's `resume` leaves behind.
		execSQL(t, database, `BEGIN;
			INSERT INTO migrations (name) VALUES ('9999_from_a_later_release.sql');
			UPDATE gateway SET paused = false, commits = commits + 1;
			COMMIT`)
		requireStopped(t, stale, provider)
	})
}

func TestTheFirstReleaseStopsSendingOnceItsDatabaseIsMigrated(t *testing.T) {
	t.Parallel()
	released := firstReleaseBinary(t)
	pgtest.Each(t, func(t *testing.T, database string) {
		stale, provider := startWithQueue(t, released, database)
		current := newNode(t, today)
		current.apiKey = stale.apiKey
		current.configure(database, provider.table())
		current.start("serve")
		current.stop()
		current.run("resume", "--yes")
		requireStopped(t, stale, provider)

		current.start("serve")
		current.await("queued-1", "SUCCEEDED")
		current.await("queued-2", "SUCCEEDED")
		provider.requirePayouts(t, 3)
	})
}

func TestAReleasedBackupThatIsServedAsItIsSendsNothing(t *testing.T) {
	eachFormat(t, func(t *testing.T, folder string) {
		u := newUpgrade(t, folder, backupFixture)
		backupFixture.load(t, folder, u.database)
		execSQL(t, u.database, "UPDATE gateway SET paused = false") // or the pause alone would pass this test
		_, before := u.bank.Books().ListRecords(books.Payout, books.Query{})
		u.bank.SetOutage(false)
		u.serve()

		if !get[struct{ Recovering bool }](u.node, "/v1/status").Recovering {
			t.Error("the backup is not in recovery")
		}
		u.await("in-doubt-and-paid", "SUCCEEDED") // it does reach the provider
		time.Sleep(quietTime)
		u.bank.requirePayouts(t, before)
		if records, total := u.bank.Books().ListRecords(books.Refund, books.Query{}); total > 0 {
			t.Errorf("the provider got the refunds %+v", records)
		}
	})
}

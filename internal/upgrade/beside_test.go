package upgrade

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pixonce/pixonce/internal/pgtest"
)

// besideRelease gives a serving node of the first release, and today's binary with the same config.
func besideRelease(t *testing.T, released, database string) (serving, current *node, provider bank) {
	serving, provider = startWithQueue(t, released, database)
	serving.run("resume", "--yes")
	serving.await("queued-1", "SUCCEEDED")
	serving.await("queued-2", "SUCCEEDED")
	current = newNode(t, today)
	current.apiKey = serving.apiKey
	current.configure(database, provider.table())
	return serving, current, provider
}

func (n *node) refuses(command, words string) {
	n.t.Helper()
	if _, err := n.try(strings.Fields(command)...); err == nil || !strings.Contains(err.Error(), words) {
		n.t.Errorf("%s gave %v, and not an error with %q", command, err, words)
	}
}

func TestTodaysCommandsLeaveARunningReleaseServing(t *testing.T) {
	t.Parallel()
	released := firstReleaseBinary(t)
	pgtest.Each(t, func(t *testing.T, database string) {
		serving, current, provider := besideRelease(t, released, database)
		for _, command := range []string{
			"key list", "key create --name other --role read", "reconcile", "reconcile --dry-run", "resume --dry-run",
			"resume --yes", "subscriber list", "check-provider --pix-key me@example.com --yes",
		} {
			current.refuses(command, "start this one first")
		}
		current.run("verify")
		current.run("id-secret")

		current.run("pause")
		serving.call("POST", "/v1/withdrawals", withdrawal("held"))
		time.Sleep(quietTime)
		provider.requirePayouts(t, 3)
		serving.run("resume", "--yes")
		serving.await("held", "SUCCEEDED")

		current.run("key", "revoke", "test")
		if got := serving.send("GET", "/v1/status", "", bearer(serving.apiKey)); got.status != http.StatusUnauthorized {
			t.Errorf("the revoked key got %d %s", got.status, got.body)
		}
	})
}

func TestTodaysBackupOfAReleaseCanRollTheUpgradeBack(t *testing.T) {
	t.Parallel()
	database := newNode(t, today).path("pixonce.db")
	serving, current, provider := besideRelease(t, firstReleaseBinary(t), database)
	backup := current.path("backup.db")
	current.run("backup", backup)
	serving.call("POST", "/v1/withdrawals", withdrawal("after-the-backup"))
	serving.await("after-the-backup", "SUCCEEDED")
	serving.stop()
	current.start("serve")
	current.stop()

	serving.run("restore", backup)
	serving.start("serve")
	serving.await("queued-2", "SUCCEEDED")

	// It is still known for a backup where it is served as it is, whatever was run on it first.
	current.configure(backup, provider.table())
	current.run("pause")
	current.start("serve")
	if cause := get[struct{ RecoveryCause string }](current, "/v1/status").RecoveryCause; cause != "backup" {
		t.Errorf("the recovery's cause is %q", cause)
	}
}

func TestRecoverPausesAReleasedDatabaseUntilItIsMigrated(t *testing.T) {
	t.Parallel()
	released := firstReleaseBinary(t)
	pgtest.Each(t, func(t *testing.T, database string) {
		serving, current, _ := besideRelease(t, released, database)
		serving.stop()
		current.refuses("recover", "run `pixonce recover` again")
		current.start("serve")
		current.run("recover")
		if status := get[struct{ Paused, Recovering bool }](current, "/v1/status"); !status.Paused || !status.Recovering {
			t.Errorf("the gateway is %+v", status)
		}
	})
}

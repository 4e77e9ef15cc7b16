package upgrade

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/pixonce/pixonce/internal/pgtest"
)

func TestAReleasedDatabaseIsWhole(t *testing.T) {
	eachFormat(t, func(t *testing.T, folder string) {
		for _, f := range []fixture{sqliteFixture, postgresFixture, recoveryFixture, resumedFixture} {
			t.Run(f.name, func(t *testing.T) {
				t.Parallel()
				u := newUpgrade(t, folder, f)
				f.load(t, folder, u.database)
				u.serve()
				u.checkEverything()
			})
		}
	})
}

func TestAReleasedBackupVerifiesAndRestores(t *testing.T) {
	eachFormat(t, func(t *testing.T, folder string) {
		u := newUpgrade(t, folder, backupFixture)
		elsewhere := newNode(t, today)
		backup := elsewhere.path("backup.db")
		backupFixture.load(t, folder, backup)

		if verdict := elsewhere.run("verify", "--database", backup); !strings.Contains(verdict, "Every invariant holds") {
			t.Errorf("verify said %q", verdict)
		}
		u.run("restore", backup)
		if !bytes.Equal(readFile(t, backup), unpack(t, folder, backupFixture.database)) {
			t.Error("verify or restore changed the backup")
		}
		if files, err := os.ReadDir(elsewhere.dir); err != nil || len(files) != 1 {
			t.Errorf("beside the backup are now %v (%v)", files, err)
		}

		u.serve()
		u.checkEverything()
	})
}

// upgrade is today's binary on a copy of a fixture.
type upgrade struct {
	*node
	released   transcript
	database   string
	bank       bank
	subscriber *subscriber
	// restored is set if the database has been through a restore, and inRecovery if nobody has resumed it since.
	restored, inRecovery bool
}

// newUpgrade leaves the provider down, so that no operation can move on before it has been compared.
func newUpgrade(t *testing.T, folder string, f fixture) *upgrade {
	u := &upgrade{released: decode[transcript](t, unpack(t, folder, f.transcript)), subscriber: startSubscriber(t)}
	u.inRecovery = f == backupFixture || f == recoveryFixture
	u.restored = u.inRecovery || f == resumedFixture
	u.bank = startBank(t, unpack(t, folder, f.books))
	u.bank.SetOutage(true)
	u.node = newNode(t, today)
	u.apiKey = u.released.APIKeys["test-admin"]
	u.database = u.path("pixonce.db")
	if f == postgresFixture {
		u.database = pgtest.URL(t)
	}
	u.configure(u.database, u.bank.table(), u.subscriber.table())
	return u
}

func (u *upgrade) serve() {
	// Sessions and reports expire, and would otherwise go unchecked once a fixture is old.
	const farFuture = "9000000000000000"
	execSQL(u.t, u.database, "UPDATE sessions SET expires_at = "+farFuture)
	execSQL(u.t, u.database, "UPDATE reconciliations SET keep_until = "+farFuture)
	// The sandbox's port is part of the account's identity, and is not the one that the fixture knew. The first
	// start migrates the database, and then refuses that.
	u.refuses("serve --listen 127.0.0.1:0", "pixonce provider confirm")
	u.run("provider", "confirm", "main", "--was", "main")
	u.start("serve")
}

func (u *upgrade) checkEverything() {
	status := get[struct{ Paused, Recovering bool }](u.node, "/v1/status")
	if !status.Paused || status.Recovering != u.inRecovery {
		u.t.Fatalf("the gateway starts as %+v", status)
	}
	u.run("verify")
	u.checkAnswers()
	u.checkAccess()
	u.checkLookAlikes()
	u.checkEffects()

	u.bank.SetOutage(false)
	// A recovery that ended before the upgrade must not ask for the backend's catching up a second time.
	if u.inRecovery || !u.restored {
		u.repeatWrites()
	}
	u.resume()
	u.checkOpenOperationsEnd()
	u.repeatWrites()
	u.checkProviderBooks()
	u.checkDayTotals()
	u.checkFeedContinues()
	u.checkPushContinues()
	u.checkEffects()
	u.run("verify")
}

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// queueForSnapshot leaves two withdrawals queued and R$ 100 in Ana's wallet. It stops the bank to do so: a pause
// would be in the snapshot too, and would keep a gateway from paying whether it noticed the rewind or not.
func queueForSnapshot(g *gateway, b *bank) {
	g.t.Helper()
	b.kill()
	g.fund("ana", 100_00)
	g.withdraw("cancelled", 101)
	g.withdraw("queued", 102)
}

// tradeAfterSnapshot ends both withdrawals, and spends the wallet.
func tradeAfterSnapshot(g *gateway, b *bank) {
	g.t.Helper()
	g.run("pause").exits(0)
	g.stop() // so that no call is under way when the bank comes back
	b.start()
	g.start()
	g.cancel("cancelled")
	g.run("resume", "--yes").exits(0)
	g.await("queued", payment.Succeeded)
	g.create("withdrawals", withdrawalFrom("ana", "spent", 100_00))
	g.await("spent", payment.Succeeded)
}

// recoverTheTrade tempts a gateway that has lost tradeAfterSnapshot to pay again, and then follows the runbook.
func recoverTheTrade(g *gateway, b *bank) {
	g.t.Helper()
	insist(g, "POST", "/v1/withdrawals", withdrawalFrom("ana", "spent-again", 100_00))
	g.await("queued", payment.Succeeded)
	g.requireRefusal(forgottenPayout(b.dialect))
	g.requireRefusal(forgottenPayout(b.dialect), "--nothing-lost")

	insist(g, "POST", "/v1/withdrawals", withdrawalFrom("ana", "spent", 100_00))
	g.await("spent", payment.Succeeded)
	g.requireRefusal(payment.RewindProven, "--nothing-lost", "--force", "--reason", "it looks fine")
	g.run("resume", "--yes").exits(0)
	g.awaitApproval("cancelled", payment.Unconfirmed)
	g.awaitApproval("spent-again", payment.Overdrawn)
	g.pay("new", 103)
	b.requirePaidOut(102, 100_00, 103)
	requireSameBooks(g, b)
}

func TestAnOldSnapshotIsNoticedByAConsumersCursor(t *testing.T) {
	t.Parallel()
	b := startBriskBank(t, "efi")
	g := startGuarded(t, "", b)
	queueForSnapshot(g, b)
	old := g.snapshot()
	tradeAfterSnapshot(g, b)
	cursor := g.cursor()

	// Until the cursor comes there is no sign, so the bank is kept out of reach.
	b.kill()
	g.putBack(old)
	g.start()
	g.showLostCursor(cursor)
	g.awaitRecovery(payment.RecoveryCursorLost)
	b.start()
	recoverTheTrade(g, b)
}

func TestAnOldDatabaseFileIsNoticedByTheMarkBesideIt(t *testing.T) {
	t.Parallel()
	b := startBriskBank(t, "lbpay")
	g := startGuarded(t, "", b)
	queueForSnapshot(g, b)
	old := g.snapshot()
	tradeAfterSnapshot(g, b)

	delete(old, markFile)
	g.putBack(old)
	g.start()
	g.awaitRecovery(payment.RecoveryCommitsLost)
	recoverTheTrade(g, b)
}

func TestALostWriteAheadLogIsNoticed(t *testing.T) {
	t.Parallel()
	b := startBriskBank(t, "lbpay")
	g := newGateway(t, "", b)
	g.start()
	var amounts []pix.Amount
	payAll := func() {
		for _, amount := range amounts {
			g.pay(fmt.Sprintf("w-%d", amount), amount)
		}
	}
	for amount := range pix.Amount(10) {
		amounts = append(amounts, 100+amount)
	}
	payAll()
	g.kill()
	g.remove("pixonce.db-wal")

	g.start()
	g.awaitRecovery(payment.RecoveryCommitsLost)
	if kept := listAll[payment.Operation](g, "/v1/operations"); len(kept) == len(amounts) {
		t.Fatal("the log held no operation, so the test shows nothing")
	}
	payAll()
	g.run("resume", "--yes").exits(0)
	b.requirePaidOut(amounts...)
	requireSameBooks(g, b)
}

// startBeside serves a copy of the gateway's database, which has the same API key.
func (g *gateway) startBeside(settings string, banks ...*bank) *gateway {
	g.t.Helper()
	address := freeAddress(g.t)
	beside := &gateway{t: g.t, endpoint: newEndpoint(g.t, address), process: newProcess(g.t, g.t.TempDir(), "serve", "--listen", address)}
	beside.key = g.key
	beside.configure(settings, banks...)
	beside.start()
	return beside
}

// countPushes gives a subscriber's table, and how many events it has been pushed.
func countPushes(t *testing.T) (table string, pushes *atomic.Int64) {
	pushes = new(atomic.Int64)
	backend := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { pushes.Add(1) }))
	t.Cleanup(backend.Close)
	return fmt.Sprintf("[[subscriber]]\nname = \"shop\"\nurl = %q\nsecret = %q\n", backend.URL, marketplaceSecret), pushes
}

// requireInert requires a copy from before tradeAfterSnapshot to pay, charge and push nothing until it is claimed.
func requireInert(clone *gateway, b *bank, pushes *atomic.Int64) {
	t := clone.t
	t.Helper()
	clone.withdraw("on-the-copy", 104)
	clone.create("deposits", payment.DepositRequest{ExternalID: "charge", Amount: 105})
	clone.await("queued", payment.Succeeded)
	clone.cancel("never-made") // which outwaits all that the copy could have sent by now
	if charge := clone.operation("charge"); charge.BRCode != "" || pushes.Load() > 0 {
		t.Errorf("the copy has pushed %d events, and its charge is %+v", pushes.Load(), charge)
	}
	b.requirePaidOut(102, 100_00)

	clone.run("recover").exits(0)
	eventually(t, "the claimed copy to charge and push", func() bool {
		return clone.operation("charge").BRCode != "" && pushes.Load() > 0
	})
	b.requirePaidOut(102, 100_00)
}

func TestABackupServedBesideProductionSendsAndPushesNothing(t *testing.T) {
	t.Parallel()
	b := startBriskBank(t, "lbpay")
	productionsSubscriber, _ := countPushes(t)
	g := newGateway(t, productionsSubscriber, b)
	g.start()
	queueForSnapshot(g, b)
	g.run("backup", "backup.db").exits(0)
	tradeAfterSnapshot(g, b)

	subscriber, pushes := countPushes(t)
	clone := g.startBeside(fmt.Sprintf("database = %q\n%s", g.path("backup.db"), subscriber), b)
	clone.awaitRecovery(payment.RecoveryBackup)
	requireInert(clone, b, pushes)
}

// outlastDowntime sets the shortest max_downtime, and lets that long pass since a gateway last served.
func outlastDowntime(g *gateway, served time.Time, b *bank) {
	g.configure(guarded+`max_downtime = "1s"`, b)
	time.Sleep(time.Until(served.Add(1100 * time.Millisecond)))
}

// resumeWithNothingLost requires what queueForSnapshot left to be paid, with no approval and no repeat.
func resumeWithNothingLost(g *gateway, b *bank) {
	g.t.Helper()
	waryUntil := g.status().WaryUntil
	g.run("resume", "--yes", "--nothing-lost").exits(0, "R$ 2,03")
	g.await("cancelled", payment.Succeeded)
	g.await("queued", payment.Succeeded)
	if status := g.status(); status.Recovering || !status.WaryUntil.Equal(waryUntil) {
		g.t.Errorf("it was wary until %v, and is now %+v", waryUntil, status)
	}
	b.requirePaidOut(101, 102)
	requireSameBooks(g, b)
}

func TestResumeWithNothingLostAfterDowntime(t *testing.T) {
	t.Parallel()
	b := startBriskBank(t, "lbpay")
	g := startGuarded(t, "", b)
	queueForSnapshot(g, b)
	g.stop()
	outlastDowntime(g, time.Now(), b)
	b.start()

	// A command neither judges the downtime nor ends it.
	g.run("key", "create", "--name", "other", "--role", "read").exits(0)
	g.run("reconcile").exits(0)
	g.run("resume", "--dry-run").exits(0, "neither paused nor in recovery")
	g.start()
	g.awaitRecovery(payment.RecoveryDowntime)
	g.stop()
	g.configure(guarded, b) // so that a stall of this machine is no more downtime
	g.start()
	b.requirePaidOut()
	resumeWithNothingLost(g, b)
}

func TestResumeWithNothingLostAfterAPlannedCopy(t *testing.T) {
	t.Parallel()
	b := startBriskBank(t, "woovi")
	g := startGuarded(t, "", b)
	queueForSnapshot(g, b)
	g.stop()
	b.start()

	copied := filepath.Join(t.TempDir(), "pixonce.db")
	writeFile(t, copied, string(readFile(t, g.path("pixonce.db"))))
	g.configure(fmt.Sprintf("%sdatabase = %q\n", guarded, copied), b)
	g.start()
	g.awaitRecovery(payment.RecoveryMoved)
	b.requirePaidOut()
	resumeWithNothingLost(g, b)
}

func TestNothingLostIsRefusedAfterARestore(t *testing.T) {
	t.Parallel()
	g := startGuarded(t, "", startBriskBank(t, "lbpay"))
	g.run("backup", "backup.db").exits(0)
	g.restore()
	if objection := g.requireRefusal(payment.RewindProven, "--nothing-lost"); objection.Evidence != payment.RecoveryBackup {
		t.Errorf("the objection is %+v", objection)
	}
	g.run("resume", "--yes").exits(0)
}

// stillPaying gives a check that some event has started no recovery, and that a new withdrawal is paid.
func stillPaying(b *bank) func(g *gateway, after string) {
	var paid []pix.Amount
	return func(g *gateway, after string) {
		g.t.Helper()
		amount := pix.Amount(1000 + len(paid))
		op := g.withdraw(fmt.Sprintf("w-%d", amount), amount)
		if status := g.status(); status.Recovering {
			g.t.Fatalf("after %s it is in recovery, for %s", after, status.RecoveryCause)
		}
		g.await(op.ExternalID, payment.Succeeded)
		paid = append(paid, amount)
		b.requirePaidOut(paid...)
	}
}

func TestOrdinaryRunningIsNoSignOfARewind(t *testing.T) {
	t.Parallel()
	b := startBriskBank(t, "lbpay")
	g, check := startGuarded(t, "", b), stillPaying(b)
	check(g, "the first start")

	g.kill()
	g.start()
	check(g, "kill -9")

	g.stop()
	g.start()
	check(g, "a restart")

	g.run("pause").exits(0)
	g.run("resume", "--yes").exits(0)
	check(g, "a pause")

	g.kill()
	renamed := filepath.Join(t.TempDir(), "renamed")
	noError(t, os.Rename(g.dir, renamed))
	g.dir = renamed
	g.start()
	check(g, "a new name for the folder")

	g.kill()
	for _, command := range []string{
		"verify", "backup backup.db", "key create --name other --role read", "reconcile", "id-secret", "pause", "resume --yes",
	} {
		g.run(strings.Fields(command)...).exits(0)
	}
	g.start()
	check(g, "commands on a stopped gateway")

	_, signature, _ := strings.Cut(g.cursor(), ".")
	madeUp := fmt.Sprint("e1000-", time.Now().UnixMicro())
	g.showLostCursor(madeUp)
	g.showLostCursor(madeUp + "." + signature)
	check(g, "made-up cursors")

	old := g.snapshot()
	g.fund("bia", 100)
	lost := g.cursor()
	unsigned, _, _ := strings.Cut(lost, ".")
	g.must("GET", "/v1/events?after="+unsigned, nil, nil)
	g.putBack(old)
	g.start()
	g.showLostCursor(unsigned)
	check(g, "a lost cursor with no signature")

	g.showLostCursor(lost)
	g.awaitRecovery(payment.RecoveryCursorLost)
	g.run("resume", "--yes").exits(0)
	g.showLostCursor(lost)
	check(g, "a lost cursor that a recovery has accounted for")
}

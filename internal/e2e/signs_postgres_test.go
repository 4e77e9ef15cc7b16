//go:build unix

package e2e

import (
	"fmt"
	"testing"

	"github.com/pixonce/pixonce/internal/pgtest"
	"github.com/pixonce/pixonce/payment"
)

func onDatabase(url string) string { return fmt.Sprintf("database = %q\n", url) }

func TestPostgresThatGoesBackUnderARunningNodeIsNoticed(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		comeBack func(*pgtest.Server) error
		cause    payment.RecoveryCause
	}{
		"an old data folder": {(*pgtest.Server).Restart, payment.RecoveryCommitsLost},
		"a lagging standby":  {(*pgtest.Server).Promote, payment.RecoveryFailover},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, database := pgtest.Own(t)
			b := startBriskBank(t, "efi")
			g := startGuarded(t, onDatabase(database), b)
			queueForSnapshot(g, b)
			g.stop() // so that no send is in doubt
			noError(t, server.Snapshot())
			g.start()
			tradeAfterSnapshot(g, b)

			noError(t, server.PutSnapshotBack())
			noError(t, test.comeBack(server))
			g.awaitRecovery(test.cause)
			recoverTheTrade(g, b)
		})
	}
}

func TestADumpLoadedIntoAnotherDatabaseSendsAndPushesNothing(t *testing.T) {
	t.Parallel()
	database, b := pgtest.URL(t), startBriskBank(t, "lbpay")
	g := startGuarded(t, onDatabase(database), b)
	queueForSnapshot(g, b)
	staging := pgtest.LoadDump(t, database)
	tradeAfterSnapshot(g, b)

	subscriber, pushes := countPushes(t)
	clone := g.startBeside(guarded+onDatabase(staging)+subscriber, b)
	clone.awaitRecovery(payment.RecoveryMoved)
	requireInert(clone, b, pushes)
	if status := g.status(); status.Recovering {
		t.Errorf("the original is %+v", status)
	}
}

func TestAMoveAndSeveralNodesAreNoSignOfARewind(t *testing.T) {
	t.Parallel()
	database, b := pgtest.URL(t), startBriskBank(t, "lbpay")
	g, check := startGuarded(t, "", b), stillPaying(b)
	check(g, "the first start")
	cursor := g.cursor()

	g.kill()
	g.run("move", "--to", database).exits(0)
	g.configure(guarded+onDatabase(database), b)
	g.start()
	g.must("GET", "/v1/events?after="+cursor, nil, nil)
	check(g, "a move")

	nodes := []*gateway{g, g.startBeside(guarded+onDatabase(database), b), g.startBeside(guarded+onDatabase(database), b)}
	for i, node := range nodes {
		check(node, "another node's commits")
		nodes[(i+1)%len(nodes)].must("GET", "/v1/events?after="+node.cursor(), nil, nil)
		node.kill()
		node.start()
	}
}

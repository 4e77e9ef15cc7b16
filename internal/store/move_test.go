package store_test

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/pgtest"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/sandbox/books"
)

func move(t *testing.T, path, url string) error {
	_, err := store.Move(t.Context(), path, url, func(store.MovedTable) {})
	return err
}

func refused(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), pgtest.Password) {
		t.Fatalf("got %v, want an error with %q and no password", err, words)
	}
}

func opens(t *testing.T, database string) error {
	s, err := store.Open(t.Context(), database, store.Options{MustExist: true})
	if err != nil {
		return err
	}
	return s.Close()
}

// stoppedDatabase has ana's 300, of which the withdrawal "w" holds 100, and then runs some SQL.
func stoppedDatabase(t *testing.T, statement string) string {
	path := filepath.Join(t.TempDir(), "pixonce.db")
	n := startNode(t, path, books.New(books.Options{}), engine.Config{})
	n.fund(300)
	must(n.withdraw("w"))
	n.stop()
	onFile(path, statement)
	return path
}

func onFile(path, statement string) {
	db := must(sql.Open("sqlite", path))
	defer db.Close()
	must(db.Exec(statement))
}

func TestAMoveKeepsIdsKeysAndCursors(t *testing.T) {
	ctx, path, url, bank := t.Context(), filepath.Join(t.TempDir(), "pixonce.db"), pgtest.URL(t), books.New(books.Options{})
	old := startNode(t, path, bank, engine.Config{})
	old.fund(300)
	var transfers []core.Command
	for i := range 4100 {
		transfers = append(transfers, must(old.Store().Secret().Transfer(payment.TransferRequest{
			ExternalID: fmt.Sprint("t-", i), From: payment.Business, To: fmt.Sprint("seller-", i%9), Amount: 1, Description: `São "João" \ {💸}`})))
	}
	must(old.DoAll(ctx, transfers))
	queued := must(old.withdraw("w"))
	views := func(n node) []any {
		first := must(n.Events(ctx, payment.Paging{Limit: 3}, 0))
		return []any{first, must(n.Events(ctx, payment.Paging{After: first.Next}, 0)), must(n.Operations(ctx, payment.Filter{}, payment.Paging{})),
			must(n.Entries(ctx, "seller-3", payment.Paging{})), must(n.Timeline(ctx, "w", payment.Paging{}))}
	}
	before := views(old)

	refused(t, move(t, path, url), "in use")
	old.stop()
	moved := must(store.Move(ctx, path, url, func(store.MovedTable) {}))
	expect(t, "the operations were counted", slices.Contains(moved.Tables, store.MovedTable{Name: "operations", Rows: 4102}), true)
	source := must(sql.Open("sqlite", path))
	var tables int
	check(source.QueryRow("SELECT COUNT(*) FROM sqlite_master WHERE type = 'table' AND name <> 'migrations'").Scan(&tables))
	check(source.Close())
	expect(t, "tables", len(moved.Tables), tables)

	refused(t, opens(t, path), "was moved to PostgreSQL")
	refused(t, move(t, path, url+"&schema=second"), "was moved to PostgreSQL")

	n := startNode(t, url, bank, engine.Config{})
	expect(t, "what callers see", views(n), before)
	expect(t, "a replay", must(n.withdraw("w")), payment.Receipt{Operation: queued.Operation, Replayed: true})
	n.Dispatch()
	n.succeeds("w")
	expect(t, "the key paid", bank.Movements(0)[0].Key, queued.ProviderKey.String())
	n.has(200, 0)
}

func TestAMoveThatFailsChangesNeitherSide(t *testing.T) {
	for words, damage := range map[string]string{
		"not sound":                "UPDATE accounts SET held = 0",
		"not of its column's type": "UPDATE events SET amount = 'ana@example.com'",
	} {
		path, url := stoppedDatabase(t, damage), pgtest.URL(t)
		refused(t, move(t, path, url), words)
		check(opens(t, path))
		refused(t, opens(t, url), "not a pixonce database")
	}

	path, url := stoppedDatabase(t, "SELECT 1"), pgtest.URL(t)
	ctx, interrupt := context.WithCancel(t.Context())
	_, err := store.Move(ctx, path, url, func(done store.MovedTable) {
		if done.Name == "events" {
			interrupt()
		}
	})
	interrupt()
	expect(t, "interrupted", err != nil, true)
	check(opens(t, path))
	refused(t, opens(t, url), "not a pixonce database")

	startNode(t, url, books.New(books.Options{}), engine.Config{})
	refused(t, move(t, path, url), "already has tables")
	refused(t, move(t, path+".typo", url), "no such file")
	check(opens(t, path))
}

func TestAMoveWhoseCommitWasNotConfirmedIsFinishedByRunningItAgain(t *testing.T) {
	for _, committed := range []bool{true, false} {
		path, network := stoppedDatabase(t, "SELECT 1"), pgtest.NewProxy(t, pgtest.URL(t))
		network.DropAfterCommit()
		expect(t, "the move failed", move(t, path, network.URL) != nil, true)
		if !committed {
			db := must(sql.Open("pgx", network.URL))
			must(db.Exec("DROP SCHEMA pixonce CASCADE"))
			check(db.Close())
		}
		refused(t, opens(t, path), "cut short")
		refused(t, move(t, path, network.URL+"&schema=second"), "cut short")
		check(move(t, path, network.URL))
		refused(t, opens(t, path), "was moved")
		startNode(t, network.URL, books.New(books.Options{}), engine.Config{}).has(200, 100)
	}
}

func TestAMovePassesOnTheMarkOfALostDatabase(t *testing.T) {
	for _, guarded := range []bool{true, false} {
		path, url, bank := filepath.Join(t.TempDir(), "pixonce.db"), pgtest.URL(t), books.New(books.Options{})
		lost := startNode(t, path, bank, engine.Config{GuardHistory: guarded})
		lost.fund(300)
		created := must(lost.Store().Gateway(t.Context())).CreatedAt
		lost.stop()
		must(0, os.Remove(path))
		must(0, must(store.Open(t.Context(), path, store.Options{})).Close())
		must(0, move(t, path, url))

		moved := must(startNode(t, url, bank, engine.Config{}).Store().Gateway(t.Context()))
		expect(t, "in recovery", moved.Recovering, guarded)
		expect(t, "dated at the lost database's creation", moved.RewoundTo == created, guarded)
	}
}

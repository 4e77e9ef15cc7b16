package store

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/pgtest"
)

// together runs subtests that mostly wait for timeouts all at once, whatever -parallel allows.
func together(t *testing.T, tests map[string]func(t *testing.T)) {
	var group sync.WaitGroup
	for name, test := range tests {
		group.Go(func() { t.Run(name, test) })
	}
	group.Wait()
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatal("never saw: " + what)
		}
	}
}

// settingAtCommit gives a setting as a batch and as a plain write have it.
func settingAtCommit(t *testing.T, s *Store, name string) (found [2]string) {
	t.Helper()
	const query = "SELECT current_setting($1)"
	session, err := s.dialect.begin(t.Context(), new(core.Head), []read{{query: query, args: []any{name}, targets: []any{&found[0]}, keep: func() {}}})
	noError(t, err)
	session.rollback()
	noError(t, s.dialect.write(t.Context(), func(tx *sql.Tx) error { return tx.QueryRowContext(t.Context(), query, name).Scan(&found[1]) }))
	return found
}

func TestPostgresCommitsDurablyOrNotAtAll(t *testing.T) {
	t.Parallel()
	server, url := pgtest.Own(t, "synchronous_commit = off", "default_transaction_isolation = serializable")
	s := opened(t, url)
	same(t, "against the server's default", settingAtCommit(t, s, "synchronous_commit"), [2]string{"on", "on"})
	same(t, "isolation", settingAtCommit(t, s, "transaction_isolation"), [2]string{"read committed", "read committed"})
	noError(t, server.Exec("ALTER ROLE app SET synchronous_commit = local"))
	for suffix, want := range map[string]string{"": "on", "&synchronous_commit=remote_write": "on", "&options=-csynchronous_commit%3Doff": "on",
		"&synchronous_commit=remote_apply": "remote_apply"} {
		same(t, "against the role's default and "+suffix, settingAtCommit(t, opened(t, url+suffix), "synchronous_commit"), [2]string{want, want})
	}

	noError(t, server.Exec("ALTER SYSTEM SET fsync = off", "SELECT pg_reload_conf()"))
	eventually(t, "an open connection's refusal", func() bool { return errors.Is(tryCommit(s, core.Changes{}), errFsyncOff) })
	failsWith(t, tryCommit(s, core.Changes{}), "fsync off")
	failsWith(t, s.dialect.write(t.Context(), func(*sql.Tx) error { return nil }), "fsync off")
	failsWith(t, openError(t, url, Options{}), "fsync off")

	noError(t, server.Exec("ALTER SYSTEM RESET fsync"))
	noError(t, server.Demote())
	failsWith(t, tryCommit(s, core.Changes{}), "read-only standby")
	failsWith(t, openError(t, url, Options{}), "read-only standby")
	noError(t, openError(t, url, Options{ReadOnly: true}))

	noError(t, server.Promote())
	head, _ := loaded(t, s, core.Needs{})
	same(t, "timeline", head.Timeline, 2)
}

func TestPostgresRefusesASessionThatItDidNotSetUp(t *testing.T) {
	url := pgtest.URL(t)
	var conns [2]*pgconn.PgConn
	for i := range conns {
		var err error
		conns[i], err = pgconn.Connect(t.Context(), url)
		noError(t, err)
		defer conns[i].Close(t.Context())
	}
	noError(t, keepTheirSessions(t.Context(), conns[0], conns[1]))
	failsWith(t, keepTheirSessions(t.Context(), conns[0], conns[0]), "pooler")

	s := opened(t, url)
	// A pooler in transaction mode hands over a session that another connection set up.
	execute(t, s, "SET pixonce.session = '1'")
	failsWith(t, s.dialect.write(t.Context(), func(*sql.Tx) error { return nil }), "pooler")
}

func TestAFrozenLockHolderIsThrownOut(t *testing.T) {
	t.Parallel()
	outlast := func(t *testing.T, url string) {
		s := opened(t, url)
		noError(t, tryCommit(s, core.Changes{}))
		execute(t, s, "SELECT 1")
	}
	together(t, map[string]func(*testing.T){
		"idle in its transaction": func(t *testing.T) {
			url := pgtest.URL(t)
			frozen := opened(t, url)
			tx, head, _, err := frozen.Begin(t.Context(), core.Needs{})
			noError(t, err)
			defer tx.Rollback()
			outlast(t, url)
			if tx.Commit(t.Context(), &core.Changes{Gateway: head.Gateway, Accounts: inserted(&core.Account{ID: "ana"})}) == nil {
				t.Fatal("the holder committed what it had decided on old rows")
			}
			holds(t, frozen, accounts)
			noError(t, tryCommit(frozen, core.Changes{}))
		},
		"halfway through a pipeline": func(t *testing.T) {
			url := pgtest.URL(t)
			network := pgtest.NewProxy(t, url)
			frozen := opened(t, network.URL)
			noError(t, tryCommit(frozen, core.Changes{}))
			tx, head, _, err := frozen.Begin(t.Context(), core.Needs{})
			noError(t, err)
			tx.Rollback()
			stalled := network.StallBeforeSync()
			ctx, thaw := context.WithCancel(t.Context())
			defer thaw()
			go frozen.Begin(ctx, core.Needs{}) //nolint:errcheck // it never gets an answer
			<-stalled
			awaitHolder(t, frozen, "state = 'active' AND wait_event = 'ClientRead'", func() { outlast(t, url) }, thaw)
			after, _ := loaded(t, frozen, core.Needs{})
			same(t, "commits", after.Gateway.Commits, head.Gateway.Commits+1)
		},
		"not reading its results": func(t *testing.T) {
			url := pgtest.URL(t)
			frozen := opened(t, url)
			held, err := frozen.dialect.begin(t.Context(), new(core.Head), nil)
			noError(t, err)
			defer held.rollback()
			wire := held.(*postgresSession).pipeline.conn.Frontend()
			wire.Send(&pgproto3.Query{String: "SELECT repeat('x', 65536) FROM generate_series(1, 100000)"})
			noError(t, wire.Flush())
			awaitHolder(t, frozen, "wait_event = 'ClientWrite'", func() { outlast(t, url) })
			held.(*postgresSession).pipeline.disconnect()
		},
	})
}

// awaitHolder takes its steps once the lock's holder is in a state.
func awaitHolder(t *testing.T, s *Store, state string, steps ...func()) {
	t.Helper()
	eventually(t, state, func() (found bool) {
		noError(t, s.reads.QueryRowContext(t.Context(), `SELECT EXISTS (SELECT FROM pg_stat_activity JOIN pg_locks USING (pid)
			WHERE datname = current_database() AND locktype = 'advisory' AND granted AND `+state+")").Scan(&found))
		return found
	})
	for _, step := range steps {
		step()
	}
}

func TestAServerThatDoesNotAnswerIsGivenUp(t *testing.T) {
	t.Parallel()
	blackHoled := func(use func(*Store) error) func(*testing.T) {
		return func(t *testing.T) {
			network := pgtest.NewProxy(t, pgtest.URL(t))
			s := opened(t, network.URL)
			noError(t, use(s))
			network.BlackHole()
			if use(s) != nil {
				noError(t, use(s))
			}
		}
	}
	together(t, map[string]func(*testing.T){
		"by a batch": blackHoled(func(s *Store) error { return tryCommit(s, core.Changes{}) }),
		"by a read": blackHoled(func(s *Store) error {
			_, err := s.Gateway(context.Background())
			return err
		}),
		"by a plain write": blackHoled(func(s *Store) error {
			return s.dialect.write(context.Background(), func(*sql.Tx) error { return nil })
		}),
		"and a commit that no standby has stays unseen": func(t *testing.T) {
			server, url := pgtest.Own(t)
			s := opened(t, url)
			noError(t, server.Exec("ALTER SYSTEM SET synchronous_standby_names = 'absent'"))
			noError(t, server.Restart())
			if err := tryCommit(s, core.Changes{Accounts: inserted(&core.Account{ID: "ana"})}); err == nil || errors.Is(err, ErrRejected) {
				t.Fatalf("a commit with no standby gave %v", err)
			}
			// Had the commit been cancelled, it would now be visible, and the lock free.
			ctx, cancel := context.WithTimeout(t.Context(), lockSlice/2)
			defer cancel()
			if tx, _, _, err := s.Begin(ctx, core.Needs{}); err == nil {
				tx.Rollback()
				t.Fatal("the next batch began")
			}
			holds(t, s, accounts)
		},
	})
}

func TestRejectionQuotesNoValue(t *testing.T) {
	err := opened(t, pgtest.URL(t)).dialect.write(t.Context(), func(tx *sql.Tx) error {
		_, err := tx.ExecContext(t.Context(), "SELECT CAST(CAST($1 AS TEXT) AS BIGINT)", "ana@example.com")
		return err
	})
	if !errors.Is(err, ErrRejected) || strings.Contains(err.Error(), "ana") {
		t.Fatal(err)
	}
}

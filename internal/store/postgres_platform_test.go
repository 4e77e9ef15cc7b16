package store

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/pgtest"
)

func asSuperuser(t *testing.T, url, script string) {
	t.Helper()
	conn, err := pgconn.Connect(t.Context(), strings.Replace(url, "//app:", "//postgres:", 1))
	noError(t, err)
	defer conn.Close(t.Context())
	noError(t, conn.Exec(t.Context(), script).Close())
}

// An ordinary server is given Neon's settings. Nothing here answers as walproposer, so no batch commits.
func TestFsyncMayBeOffOnlyOnNeon(t *testing.T) {
	t.Parallel()
	server, url := pgtest.Own(t)
	noError(t, openError(t, url, Options{}))
	noError(t, server.Exec("ALTER SYSTEM SET fsync = off", "SELECT pg_reload_conf()"))
	onBranch := func(id string) string { return url + "&options=-cneon.timeline_id%3D" + id }
	eventually(t, "a refusal", func() bool { return errors.Is(openError(t, url, Options{}), errFsyncOff) })
	failsWith(t, openError(t, onBranch("a1"), Options{}), "fsync off")

	noError(t, server.Exec("ALTER SYSTEM SET synchronous_standby_names = walproposer", "SELECT pg_reload_conf()"))
	eventually(t, "an opening", func() bool { return openError(t, onBranch("a1"), Options{}) == nil })
	failsWith(t, openError(t, url, Options{}), "fsync off")
	parent, _ := loaded(t, opened(t, onBranch("a1")), core.Needs{})
	again, _ := loaded(t, opened(t, onBranch("a1")), core.Needs{})
	branch, _ := loaded(t, opened(t, onBranch("b2")), core.Needs{})
	same(t, "the place after a restart", again.Place, parent.Place)
	same(t, "a branch is another place", branch.Place != parent.Place, true)
}

func TestOnlyAuroraMayRefuseItsTimeline(t *testing.T) {
	t.Parallel()
	for _, function := range []string{"pg_current_wal_insert_lsn", "pg_walfile_name", "pg_control_system"} {
		url := pgtest.URL(t)
		asSuperuser(t, url, "REVOKE EXECUTE ON FUNCTION "+function+" FROM PUBLIC")
		failsWith(t, openError(t, url, Options{}), function)
		asSuperuser(t, url, "CREATE FUNCTION aurora_version() RETURNS text LANGUAGE sql AS 'SELECT ''16.4.0'''")
		s := opened(t, url)
		addHistory(t, s, 3, 0)
		noError(t, s.dialect.write(t.Context(), func(*sql.Tx) error { return nil }))
		head, _ := loaded(t, s, core.Needs{})
		same(t, "it has a place", strings.Contains(head.Place, " table "), true)
	}
}

func TestTheServersTransactionTimeoutEndsNoMigration(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	var hasSetting bool
	const query = "SELECT current_setting('transaction_timeout', true) IS NOT NULL"
	noError(t, opened(t, url).reads.QueryRowContext(t.Context(), query).Scan(&hasSetting))
	if !hasSetting {
		t.Log("this server is older than PostgreSQL 17, and opens without the setting")
		return
	}
	s := opened(t, url+"&transaction_timeout=1000")
	same(t, "the setting", settingAtCommit(t, s, "transaction_timeout"), [2]string{"0", "0"})
	noError(t, s.dialect.alter(t.Context(), func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "SELECT pg_sleep(1.5)")
		return err
	}))
}

// No connection is made.
func TestWhichDatabasesAreUnverified(t *testing.T) {
	t.Setenv("PGSSLMODE", "")
	for database, want := range map[string]bool{
		"pixonce.db":                                  false,
		"postgres://127.0.0.1/x":                      false,
		"postgres://[::1]/x?sslmode=disable":          false,
		"postgres://localhost/x":                      false,
		"postgres:///x?host=/var/run/pg":              false,
		"postgres://db.invalid/x?sslmode=verify-full": false,
		"postgres://db.invalid/x":                     true,
		"postgres://db.invalid/x?sslmode=disable":     true,
		"postgres://db.invalid/x?sslmode=allow":       true,
		"postgres://db.invalid/x?sslmode=require":     true,
		"postgres://db.invalid/x?sslmode=verify-ca":   true,
		"postgres://127.0.0.1,db.invalid/x":           true,
		"postgres://localhost/x?host=db.invalid":      true,
	} {
		same(t, database, IsUnverified(database), want)
	}
}

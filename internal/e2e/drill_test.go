package e2e

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pixonce/pixonce/internal/drill"
	"github.com/pixonce/pixonce/internal/pgtest"
	"github.com/pixonce/pixonce/payment"
)

// runDrill runs a short drill beside a config that it must not read, and requires a clean bill.
func runDrill(t *testing.T, args ...string) (report drill.Report) {
	t.Helper()
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "pixonce.toml"), "this is not TOML")
	run(t, dir, append([]string{"drill", "--json", "--duration", "1s", "--seed", "7"}, args...)...).exits(0).decode(&report)
	if g := report.Gateway; !report.OK || report.Seed != 7 || g.Withdrawals == 0 || g.Deposits == 0 || g.Kills == 0 || len(g.Faults) == 0 {
		t.Errorf("the drill tested too little: %+v", report)
	}
	if r := report.Rewind; r.NoticedBy != payment.RecoveryCursorLost || r.Refusal != "" {
		t.Errorf("the rewind went %+v", r)
	}
	if files, _ := os.ReadDir(dir); len(files) != 1 {
		t.Errorf("it wrote to its working directory: %v", files)
	}
	return report
}

func TestDrillOnSQLite(t *testing.T) {
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	if report := runDrill(t, "--duration", "2s"); report.Database != "sqlite" || report.Naive.PaidTwice.Amount == 0 {
		t.Errorf("want SQLite, and a naive client that pays twice: %+v", report)
	}
	if left, _ := filepath.Glob(filepath.Join(scratch, "pixonce-drill-*")); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}

func TestDrillOnPostgreSQLUsesASchemaOfItsOwn(t *testing.T) {
	database := pgtest.URL(t)
	conn, err := pgx.Connect(t.Context(), database)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(context.Background())

	if report := runDrill(t, "--database", database); report.Database != "postgres" || report.Nodes != 3 {
		t.Errorf("want three nodes on PostgreSQL: %+v", report)
	}
	var left int
	err = conn.QueryRow(t.Context(), "SELECT count(*) FROM pg_namespace WHERE nspname LIKE 'pixonce%'").Scan(&left)
	if err != nil || left != 0 {
		t.Errorf("%d schemas are left: %v", left, err)
	}
}

func TestDrillRefusesExistingData(t *testing.T) {
	dir := t.TempDir()
	run(t, dir, "drill", "--database", "pixonce.db").exits(2, "postgres://")
	run(t, dir, "drill", "--config", "pixonce.toml").exits(2, "reads no config")
	run(t, dir, "drill", "--duration", "0s").exits(2, "--duration")
	if r := run(t, dir, "drill", "--database", "postgres://ana:se%cret@127.0.0.1/x").exits(1, "not valid"); strings.Contains(r.stderr, "cret") {
		t.Errorf("it showed the password: %s", r.stderr)
	}
}

// run gives a command no input, which is what a node sees once its drill is dead.
func TestANodeEndsWithItsDrill(t *testing.T) {
	t.Setenv("PIXONCE_DRILL_DATABASE", "drill.db")
	run(t, t.TempDir(), "serve", "--sandbox", "--listen", "127.0.0.1:0").exits(1)
}

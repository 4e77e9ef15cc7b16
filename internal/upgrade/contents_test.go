package upgrade

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/pixonce/pixonce/internal/pgtest"
	"github.com/pixonce/pixonce/payment"
)

// releasedMigrations has the SHA-256 of each migration that a release has run on somebody's database.
var releasedMigrations = map[string]string{
	"0001_money.sql":          "965dd2e9f5978bb5a04d9b29c902c107a4ee2a629e5550b1285daad6a1fda807",
	"0002_access.sql":         "662b1c9974f906168c4e1af1fa2cf59770c1498643a447603eb6d2bf6c608ec7",
	"0003_reconciliation.sql": "543b983064ab2743aca492829bf5ba4442decbecd18df7313cbef5078643e8b3",
	"0004_push.sql":           "5d1fe053fc02f9801563b226a3c153495b4a3ac2cb1dc63e2cf99add425951f8",
	"0005_console.sql":        "fcab1bcd1c6aacb6b4ffe38973e2f5135e1c627535f7b76470853434c11b3019",
	"0006_payouts.sql":        "08078aa332cfd48ec1227b38d8ed79cbb5e889606f2ba990c55caeca60c4777a",
}

func TestReleasedMigrationsAreUnchanged(t *testing.T) {
	for name, released := range releasedMigrations {
		if now := sha256.Sum256(readFile(t, filepath.Join("../store/migrations", name))); fmt.Sprintf("%x", now) != released {
			t.Errorf("%s has changed since its release; undo that, and make the change in a new migration", name)
		}
	}
}

// An upgrade of an empty table proves nothing, so the fixtures themselves are checked.
func TestFixturesHaveRowsInEveryTable(t *testing.T) {
	eachFormat(t, func(t *testing.T, folder string) {
		for _, f := range []fixture{sqliteFixture, backupFixture, recoveryFixture, resumedFixture, postgresFixture} {
			t.Run(f.name, func(t *testing.T) {
				database := filepath.Join(t.TempDir(), "pixonce.db")
				tables := "SELECT name FROM sqlite_schema WHERE type = 'table'"
				if f == postgresFixture {
					database, tables = pgtest.URL(t), "SELECT tablename FROM pg_tables WHERE schemaname = 'pixonce'"
				}
				f.load(t, folder, database)
				for _, table := range column(t, database, tables) {
					if column(t, database, "SELECT count(*) FROM "+table)[0] == "0" {
						t.Errorf("the table %s is empty", table)
					}
				}
				for _, name := range column(t, database, "SELECT name FROM migrations") {
					if releasedMigrations[name] == "" {
						t.Errorf("releasedMigrations lacks %s", name)
					}
				}
			})
		}
	})
}

func column(t *testing.T, database, query string) (values []string) {
	t.Helper()
	db := openSQL(t, database)
	defer db.Close()
	rows, err := db.Query(query)
	check(t, err)
	defer rows.Close()
	for rows.Next() {
		var value string
		check(t, rows.Scan(&value))
		values = append(values, value)
	}
	check(t, rows.Err())
	if len(values) == 0 {
		t.Fatalf("%s gave no rows", query)
	}
	return values
}

func TestFixturesHaveEveryKindOfOperationAndEvent(t *testing.T) {
	wanted := []string{
		"withdrawal.succeeded", "withdrawal.failed", "withdrawal.cancelled", "withdrawal.returned",
		"deposit.succeeded", "deposit.failed", "deposit.cancelled", "deposit.expired", "deposit.returned",
		"refund.succeeded", "refund.failed", "refund.cancelled",
		"transfer.succeeded", "transfer.failed", "transfer.cancelled",
		"pix.unmatched", "pix.assigned", "case.opened", "case.resolved",
		"withdrawal queued", "withdrawal sending", "withdrawal processing", "withdrawal unknown", "withdrawal review",
		"refund queued", "deposit processing", "batch done", "batch running",
	}
	eachFormat(t, func(t *testing.T, folder string) {
		for _, f := range []fixture{sqliteFixture, postgresFixture} {
			released, found := decode[transcript](t, unpack(t, folder, f.transcript)), map[string]bool{}
			for _, event := range listed[payment.Event](t, released, allEvents) {
				found[string(event.Type)] = true
			}
			for _, op := range listed[payment.Operation](t, released, allOperations) {
				found[fmt.Sprint(op.Kind, " ", op.Stage)] = true
			}
			for _, batch := range listed[payment.Batch](t, released, "/v1/batches") {
				found["batch "+string(batch.State)] = true
			}
			for _, kind := range wanted {
				if !found[kind] {
					t.Errorf("%s has no %s", f.transcript, kind)
				}
			}
		}
	})
}

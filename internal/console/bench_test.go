package console_test

import (
	"database/sql"
	"flag"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/pgtest"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

var operationCount = flag.Int("operations", 1_000_000, "how many operations BenchmarkPages loads")

// BenchmarkPages times each page over HTTP, redirects included. Run it with -benchtime 21x.
func BenchmarkPages(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) { benchmarkPages(b, sqlite(b)) })
	b.Run("postgres", func(b *testing.B) { benchmarkPages(b, pgtest.URL(b)) })
}

func benchmarkPages(b *testing.B, database string) {
	seed := newRig(b, database)
	seed.pay(payment.WithdrawalRequest{ExternalID: "model", Amount: 100, PixKey: biasMail})
	stray, report := seed.stray(100), seed.reconcile()
	finance := seed.signIn(pixonce.RoleWrite)
	finance.confirm(finance.preview("january", payouts), "twins", "on")
	seed.until("the batch ends", func() bool { return finance.get("/batches/january").says("All paid") })
	check(seed.Close())
	loadHistory(database, *operationCount)

	r := newRig(b, database)
	check(r.Pause(b.Context()))
	admin := r.signIn(pixonce.RoleAdmin)
	old := must(r.Operations(b.Context(), payment.Filter{Wallet: "seller-7", To: time.Now().AddDate(0, -5, 0)}, payment.Paging{Limit: 1})).Data[0]
	measure := func(name, want string, request func() reply) {
		b.Run(name, func(b *testing.B) {
			request().is(http.StatusOK).has(want)
			var took []time.Duration
			for b.Loop() {
				start := time.Now()
				request().is(http.StatusOK)
				took = append(took, time.Since(start))
			}
			slices.Sort(took)
			b.ReportMetric(took[0].Seconds()*1000, "least-ms")
			b.ReportMetric(took[len(took)/2].Seconds()*1000, "median-ms")
			b.ReportMetric(took[len(took)-1].Seconds()*1000, "most-ms")
		})
	}
	const row, none = `class="row`, "Nothing matches"
	for _, search := range [][3]string{
		{"externalId", old.ExternalID, old.ExternalID}, {"providerKey", strings.ReplaceAll(old.ExternalID, "-", ""), old.ExternalID},
		{"endToEndId", string(old.EndToEndID), old.ExternalID}, {"wallet", "seller-7", row}, {"email", "seller1008@example.com", row},
		{"cpf", pix.TaxID(cpfOf(1007)).Formatted(), row}, {"payer", cpfOf(1002), row}, {"unknown-cpf", anasCPF, none}, {"unknown-id", "order-1", none},
	} {
		measure("search/"+search[0], search[2], func() reply { return admin.search(search[1]) })
	}
	day := time.Now().AddDate(0, -6, 0).Format(time.DateOnly)
	for _, page := range [][3]string{
		{"overview", "/", row}, {"resume", "/resume", row}, {"operations", "/operations", row},
		{"operations-failed", "/operations?status=FAILED", row}, {"operations-day", "/operations?from=" + day + "&to=" + day, row},
		{"operations-wallet", "/operations?wallet=seller-7", row}, {"operations-batch", "/operations?batch=payroll-0", row},
		{"operations-no-such-kind", "/operations?kind=transfer", "empty"}, {"operations-no-such-stage", "/operations?status=review", "empty"},
		{"operation", pathOf(old), "Withdrawal completed"}, {"pix", "/pix/" + string(old.EndToEndID), row},
		{"cases", "/cases", row}, {"cases-resolved", "/cases?resolved=1", row}, {"case", "/cases/" + stray.ID, "Decide"},
		{"wallets", "/wallets?after=seller-5", row}, {"wallet", "/wallet?id=seller-7", row}, {"wallet-provider", "/wallet?id=@provider:main", row},
		{"batches", "/batches", row}, {"batch", "/batches/january", "All paid"}, {"audit", "/audit", "Signed in"},
		{"reconciliations", "/reconciliations", row}, {"reconciliation", fmt.Sprint("/reconciliations/", report.ID), row},
	} {
		measure("page/"+page[0], page[2], func() reply { return admin.get(page[1]) })
	}
}

// cpfOf gives each number a valid CPF of its own.
func cpfOf(n int) string {
	digits := fmt.Sprintf("%09d", (n+1)*7919)
	for range 2 {
		sum := 0
		for i, digit := range digits {
			sum += int(digit-'0') * (len(digits) + 1 - i)
		}
		digits += fmt.Sprint(sum * 10 % 11 % 10)
	}
	return digits
}

// history copies rows that the engine wrote, changing the columns that the console's queries depend on.
type history struct {
	*sql.DB
	words *strings.Replacer
}

// loadHistory adds a year's operations, numbered n, for 10,000 wallets and 100,000 people. Three in
// ten are deposits. One in fifty did not pay: it failed or, in the last tenth of the year, is pending.
func loadHistory(database string, count int) {
	const first, people, year = 100, 100_000, 365 * 24 * time.Hour
	driver, hex, uuid := "sqlite", `printf('%08x-0000-4000-8000-%012x', n * 2654435761 % 4294967296, n)`, "unhex(replace({id}, '-', ''))"
	if store.IsPostgres(database) {
		driver, hex, uuid = "pgx", "lpad(to_hex(n * 2654435761 % 4294967296), 8, '0') || '-0000-4000-8000-' || lpad(to_hex(n), 12, '0')", "CAST({id} AS uuid)"
	}
	last := first + count - 1
	h := history{must(sql.Open(driver, database)), strings.NewReplacer(
		"{id}", hex, "{key}", strings.ReplaceAll(uuid, "{id}", hex), "{last}", fmt.Sprint(last),
		"{at}", fmt.Sprintf("%d + n * %d", time.Now().Add(-year-time.Hour).UnixMicro(), year.Microseconds()/int64(count)),
		"{wallet}", "'seller-' || (n % 10000)", "{cpf}", "(SELECT cpf FROM people WHERE id = n % 100000)", "{amount}", "1000 + n * 37 % 90000",
		"{paid}", "n % 50 <> 9", "{in}", "n % 10 < 3", "{pix}", "'E' || (n * 2654435761 % 4294967296) || 'x' || n",
		"{wallet before}", fmt.Sprintf("CASE WHEN n - 10000 >= %d THEN n - 10000 ELSE 0 END", first),
	)}
	defer h.Close()
	h.SetMaxOpenConns(1)
	if driver == "pgx" {
		h.run("SET search_path = pixonce; SET synchronous_commit = off")
	} else {
		h.run("PRAGMA synchronous = OFF; PRAGMA cache_size = -1000000; PRAGMA journal_mode = OFF")
	}
	h.run("CREATE TEMP TABLE people (id INTEGER PRIMARY KEY, cpf TEXT); CREATE TEMP TABLE numbers (n BIGINT)")
	rows := make([]string, people)
	for i := range rows {
		rows[i] = fmt.Sprintf("(%d, '%s')", i, cpfOf(i))
	}
	h.run("INSERT INTO people VALUES " + strings.Join(rows, ","))
	h.run(fmt.Sprintf("WITH RECURSIVE up (n) AS (SELECT %d UNION ALL SELECT n + 1 FROM up WHERE n < {last}) INSERT INTO numbers SELECT n FROM up", first))
	h.fill(count)
	h.run("UPDATE gateway SET last_operation = {last}, last_movement = {last}, last_event = {last}, last_case = {last}")
	h.run("UPDATE providers SET open_out = 1") // or the overview would not look for payouts that wait for approval
	h.run("UPDATE accounts SET last_entry = (SELECT MAX(seq) FROM events WHERE booked > 0) WHERE id = '@provider:main'")
	h.run("UPDATE operations SET created_at = 1 WHERE seq < 100") // numbers are in order of time
	if driver == "pgx" {
		h.run("VACUUM ANALYZE") // as autovacuum would have by now
	}
}

func (h history) fill(count int) {
	h.copy("operations", "seq = 1", "TRUE", map[string]string{
		"seq": "n", "external_id": "{id}", "provider_key": "{key}", "created_at": "{at}", "amount": "{amount}", "wallet": "{wallet}", "account": "{wallet}",
		"kind":         "CASE WHEN {in} THEN 'deposit' ELSE 'withdrawal' END",
		"pix_key_type": "CASE WHEN {in} THEN '' WHEN n % 2 = 1 THEN 'cpf' ELSE 'email' END",
		"pix_key":      "CASE WHEN {in} THEN '' WHEN n % 2 = 1 THEN {cpf} ELSE 'seller' || (n % 100000) || '@example.com' END",
		"tax_id":       "CASE WHEN n % 10 = 0 THEN {cpf} ELSE '' END",
		"batch":        "CASE WHEN n % 100000 < 5000 AND NOT {in} THEN 'payroll-' || (n / 100000) ELSE '' END",
	})
	h.copy("progress", "operation_seq = 1", "TRUE", map[string]string{
		"operation_seq": "n",
		"status":        fmt.Sprintf("CASE WHEN {paid} THEN 'SUCCEEDED' WHEN n > %d THEN 'PENDING' ELSE 'FAILED' END", count/10*9),
		"end_to_end_id": "CASE WHEN {paid} THEN {pix} ELSE '' END", "last_event": "n", "acknowledged": "{paid}", "due_at": "0",
		"in_doubt": "0",
	})
	h.copy("steps", "operation_seq = 1", "TRUE", map[string]string{"operation_seq": "n", "at": "{at}"})
	h.copy("events", "seq = 1", "TRUE", map[string]string{
		"seq": "n", "id": "{key}", "at": "{at}", "operation_seq": "n", "movement_seq": "CASE WHEN {paid} THEN n ELSE 0 END",
		"booked": "CASE WHEN {paid} THEN {amount} ELSE 0 END", "from_account": "CASE WHEN {paid} THEN {wallet} ELSE '' END",
		"to_account": "CASE WHEN {paid} THEN model.to_account ELSE '' END", "from_previous": "{wallet before}",
		"to_previous": "CASE WHEN n % 50 = 10 THEN n - 2 ELSE n - 1 END",
	})
	h.copy("movements", "seq = 1", "{paid}", map[string]string{
		"seq": "n", "end_to_end_id": "{pix}", "amount": "{amount}", "moved_at": "{at}", "provider_key": "{key}", "operation_seq": "n", "account": "{wallet}",
		"direction": "CASE WHEN {in} THEN 'in' ELSE 'out' END", "counterparty": "{cpf}",
	})
	h.copy("accounts", "id = '@business'", "n > {last} - 10000 AND {paid}", map[string]string{"id": "{wallet}", "last_entry": "n"})
	h.copy("cases", "seq = 1", "n % 200 = 1", map[string]string{
		"seq": "n", "id": "{key}", "operation_seq": "n", "movement_seq": "n", "opened_at": "{at}", "action": "'dismiss'",
		"resolved_at": "CASE WHEN n % 5000 = 1 THEN 0 ELSE {at} END",
	})
	h.copy("audit_log", "seq = 1", "n % 10 = 0", map[string]string{"seq": "n / 10 + 100", "at": "{at}"})
}

// copy inserts a table's model rows again for each number.
func (h history) copy(table, model, numbers string, changed map[string]string) {
	columns := h.columns(table)
	for i, column := range columns {
		if columns[i] = changed[column]; columns[i] == "" {
			columns[i] = "model." + column
		}
	}
	h.run(fmt.Sprintf("INSERT INTO %[1]s SELECT %s FROM numbers CROSS JOIN (SELECT * FROM %[1]s WHERE %[3]s LIMIT 10) AS model WHERE %s", table, strings.Join(columns, ", "), model, numbers))
}

func (h history) columns(table string) []string {
	rows, err := h.Query("SELECT * FROM " + table + " LIMIT 0")
	check(err)
	defer rows.Close()
	check(rows.Err())
	return must(rows.Columns())
}

func (h history) run(statement string) { must(h.Exec(h.words.Replace(statement))) }

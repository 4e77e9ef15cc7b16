package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/pgtest"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// everyRequest runs each query that a request can cause, on the rows numbered n.
func everyRequest(t *testing.T, s *Store, n int64) {
	t.Helper()
	ctx, id := t.Context(), pix.EndToEndID(fmt.Sprint("E", n))
	keys := []uuid.UUID{keyOf(n), keyOf(n + 1)}
	_, rows := loaded(t, s, core.Needs{Operations: keys, Strays: keys, Cases: keys, Accounts: []string{fmt.Sprint("wallet", n)},
		Movements: []pix.EndToEndID{id}, Due: []core.Due{{Account: "main", Limit: 5}}})
	op := newOperation(n)
	noError(t, tryCommit(s, core.Changes{Operations: updated(op), Amended: []*core.Operation{op}, Accounts: updated(&core.Account{ID: "wallet1"}),
		Movements: updated(&core.Movement{Seq: n, Key: op.Key}), Cases: updated(&core.Case{Seq: n})}))

	check := func(results ...any) {
		t.Helper()
		err, _ := results[len(results)-1].(error)
		noError(t, err)
	}
	check(s.Operation(ctx, op.Key))
	check(s.Timeline(ctx, n, 0, 5))
	check(s.Movements(ctx, id))
	check(s.Account(ctx, "wallet1"))
	check(s.Statement(ctx, "ana", n, 5))
	check(s.Events(ctx, n, 5))
	check(s.Case(ctx, op.Key))
	check(s.OpenCases(ctx, n, 5))
	check(s.ResolvedCases(ctx, math.MaxInt64, 5))
	if len(rows.Operations) > 0 {
		check(s.Publish(ctx, []core.Event{{OperationSeq: n, MovementSeq: n, CaseSeq: n}}))
	}
	for _, f := range []payment.Filter{{}, {Status: payment.Failed}, {Status: payment.Succeeded}, {Stage: payment.StageProcessing}, {Batch: "march"},
		{Wallet: "wallet100"}, {Party: "key8"}, {Wallet: "wallet100", Kind: payment.Transfer}, {Provider: "main", Wallet: payment.Business}, {To: core.Time(1100).UTC()}} {
		check(s.Operations(ctx, f, 0, 5))
	}
}

type planNode struct {
	Relation string     `json:"Relation Name"`
	Rows     float64    `json:"Actual Rows"`
	Loops    float64    `json:"Actual Loops"`
	Removed  float64    `json:"Rows Removed by Filter"`
	Plans    []planNode `json:"Plans"`
}

func (n planNode) rowsRead() (rows float64) {
	if n.Relation != "" {
		rows = (n.Rows + n.Removed) * n.Loops
	}
	for _, child := range n.Plans {
		rows += child.rowsRead()
	}
	return rows
}

// The server explains each statement as it really ran, so this also covers plans cached long before.
func TestPostgresScansNoTableWhateverItsStatisticsSay(t *testing.T) {
	t.Parallel()
	const history = 3 * run
	server, _ := pgtest.Own(t, "shared_preload_libraries = 'auto_explain'", "autovacuum = off", "auto_explain.log_min_duration = 0", "auto_explain.log_analyze = on",
		"auto_explain.log_timing = off", "auto_explain.log_level = notice", "auto_explain.log_format = json", "log_min_messages = fatal")
	for name, before := range map[string]string{"never analysed": "", "analysed when empty": "VACUUM ANALYZE", "analysed with one row": "one"} {
		t.Run(name, func(t *testing.T) {
			url, err := server.NewDatabase()
			noError(t, err)
			s, plans := opened(t, url), map[string]float64{}
			listen(t, s, url, func(_ *pgconn.PgConn, notice *pgconn.Notice) {
				var explained struct {
					Text string `json:"Query Text"`
					Plan planNode
				}
				_, plan, _ := strings.Cut(notice.Message, "plan:")
				noError(t, json.Unmarshal([]byte(plan), &explained))
				plans[explained.Text] = max(plans[explained.Text], explained.Plan.rowsRead())
			})
			analyse := func() {
				_, err := s.dialect.(*postgresDialect).writer.ExecContext(t.Context(), "VACUUM ANALYZE "+strings.Join(bigTables, ", "))
				noError(t, err)
			}
			noError(t, tryCommit(s, core.Changes{Providers: inserted(&core.Provider{Seq: 1, Account: "main"})}))
			first := int64(1)
			if before == "one" {
				addHistory(t, s, 1, 1)
				first++
			}
			if before != "" {
				analyse()
			}
			everyRequest(t, s, 1)
			addHistory(t, s, first, history)
			for _, statistics := range []string{"stale", "fresh"} {
				clear(plans)
				everyRequest(t, s, history/2)
				same(t, "many queries were explained", len(plans) > 25, true)
				for query, rows := range plans {
					if rows > 250 {
						t.Errorf("with %s statistics, %v rows were read by %s", statistics, rows, query[max(0, len(query)-400):])
					}
				}
				analyse()
			}
		})
	}
}

func listen(t *testing.T, s *Store, url string, handler pgconn.NoticeHandler) {
	config, schema, err := parsePostgresURL(url)
	noError(t, err)
	config.OnNotice = handler
	noError(t, s.reads.Close())
	s.reads = openPool(readerConfig(config, schema), 1)
	d := s.dialect.(*postgresDialect)
	p := <-d.batches
	p.config.OnNotice = handler
	d.batches <- p
}

var bigTables = []string{"operations", "steps", "movements", "accounts", "progress", "events", "cases"}

// recorder notes the text of each query.
type recorder struct {
	driver.Conn
	of      driver.Driver
	path    string
	queries map[string]bool
}

func (r recorder) Driver() driver.Driver { return r.of }

func (r recorder) Connect(context.Context) (_ driver.Conn, err error) {
	r.Conn, err = r.of.Open(r.path)
	return r, err
}

func (r recorder) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	return r.Conn.(driver.ConnBeginTx).BeginTx(ctx, options)
}

func (r recorder) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	r.queries[query] = true
	return r.Conn.(driver.QueryerContext).QueryContext(ctx, query, args)
}

func TestSQLiteScansNoTable(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pixonce.db")
	s, queries := opened(t, path), map[string]bool{}
	plain := s.reads
	defer plain.Close()
	s.reads = sql.OpenDB(struct{ driver.Connector }{recorder{of: plain.Driver(), path: path, queries: queries}})
	addHistory(t, s, 1, 400)
	everyRequest(t, s, 5)
	writer, err := s.dialect.(*sqliteDialect).writer.Conn(t.Context())
	noError(t, err)
	noError(t, errors.Join(writer.Raw(func(conn any) error {
		for key := range conn.(*writerConn).prepared {
			if text, isText := key.(string); isText {
				queries[text] = true
			} else {
				queries[sqliteText(key.(chunk))] = true
			}
		}
		return nil
	}), writer.Close()))
	same(t, "many queries were recorded", len(queries) > 30, true)

	scan := regexp.MustCompile(`^SCAN (e|v|` + strings.Join(bigTables, "|") + `)\b|AUTOMATIC`)
	for query := range queries {
		var step string
		explained := read{targets: []any{new(int), new(int), new(int), &step}, keep: func() {
			if scan.MatchString(step) {
				t.Errorf("%s in %s", step, query[max(0, len(query)-400):])
			}
		}}
		noError(t, explained.collect(plain.QueryContext(t.Context(), "EXPLAIN QUERY PLAN "+query, append(make([]any, 1000), sql.Named("now", 0))...)))
	}
}

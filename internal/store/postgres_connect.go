package store

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	defaultSchema = "pixonce"
	// answerTimeout is how long the server may take to answer before its connection is given up.
	answerTimeout  = 8 * time.Second
	connectTimeout = 5 * time.Second
	pingTimeout    = 2 * time.Second

	// readCommitted starts a script, since a standby refuses one whose default is serializable.
	readCommitted = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;"
	// The setting is new in PostgreSQL 17. It would end a migration, a move or a verify for being long.
	noTransactionTimeout = "SELECT set_config('transaction_timeout', '0', false) " +
		"WHERE current_setting('transaction_timeout', true) IS NOT NULL;"
	// Queries are planned for their own arguments and the table's present size. Bitmap scans are off
	// because they neither stop at a LIMIT nor mark dead index entries.
	queryPlanning = "SET enable_seqscan = off; SET enable_bitmapscan = off; SET plan_cache_mode = force_custom_plan;"
	// A batch's plans are made once, perhaps on empty tables, so only index lookups are left to choose.
	batchPlanning = `SET enable_seqscan = off; SET enable_bitmapscan = off; SET plan_cache_mode = force_generic_plan;
		SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_sort = off;`
)

var (
	errFsyncOff = errors.New("the PostgreSQL server runs with fsync off, so a power cut could make it forget a payment; turn fsync on")
	errStandby  = errors.New("the PostgreSQL server is a read-only standby; connect to the primary")

	validSchema = regexp.MustCompile(`^[a-z_][a-z0-9_]{0,62}$`)
)

func parsePostgresURL(url string) (config *pgx.ConnConfig, schema string, err error) {
	// An @ in the host or the name is the tail of a password that was not escaped.
	if config, err = pgx.ParseConfig(url); err != nil || strings.Contains(config.Host+config.Database, "@") {
		return nil, "", badURL(err)
	}
	schema = cmp.Or(config.RuntimeParams["schema"], defaultSchema)
	if !validSchema.MatchString(schema) {
		return nil, "", errors.New("the schema in the database's URL must be up to 63 of a-z, 0-9 and _, and not start with a digit")
	}
	delete(config.RuntimeParams, "schema")
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "pixonce")
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	config.Tracer = deadlines{}
	probes := net.KeepAliveConfig{Enable: true, Idle: 3 * time.Second, Interval: time.Second, Count: 5}
	config.DialFunc = (&net.Dialer{KeepAliveConfig: probes}).DialContext
	return config, schema, nil
}

// badURL quotes no part of the URL: in one that is malformed, any part may be the password.
func badURL(err error) error {
	if file, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("a file that the database's URL names: %w", file)
	}
	return errors.New("the database's URL is not valid; write postgres://user:password@host:5432/name?sslmode=verify-full, " +
		"and percent-encode any of @ : / ? # % in the password")
}

func readerConfig(base *pgx.ConnConfig, schema string) *pgx.ConnConfig {
	config := base.Copy()
	config.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		return setUpSession(ctx, conn, schema, queryPlanning+"SET default_transaction_read_only = on; SET idle_in_transaction_session_timeout = '1min';")
	}
	return config
}

func writerConfig(base *pgx.ConnConfig, schema, planning string) *pgx.ConnConfig {
	config := base.Copy()
	config.ValidateConnect = requirePrimary
	config.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		// The driver cancels what it gives up on. A commit that is cancelled while it waits for a
		// synchronous standby becomes visible without one, so writers forget the key to cancel with.
		clear(conn.SecretKey())
		return setUpSession(ctx, conn, schema, planning+fmt.Sprintf("SET lock_timeout = %d; SET idle_in_transaction_session_timeout = %d;",
			lockSlice.Milliseconds(), frozenAfter.Milliseconds()))
	}
	return config
}

func setUpSession(ctx context.Context, conn *pgconn.PgConn, schema, settings string) error {
	if encoding := conn.ParameterStatus("server_encoding"); encoding != "UTF8" {
		return fmt.Errorf("the PostgreSQL database's encoding is %s; create one with ENCODING 'UTF8'", encoding)
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	return conn.Exec(ctx, readCommitted+"SET search_path = "+pgx.Identifier{schema}.Sanitize()+";"+
		"SET jit = off; SET statement_timeout = 0; SET default_transaction_isolation = 'read committed';"+
		noTransactionTimeout+settings+"SELECT set_config('pixonce.session', pg_backend_pid()::text, false)").Close()
}

// requirePrimary runs for each host of the URL in turn, until one passes.
func requirePrimary(ctx context.Context, conn *pgconn.PgConn) error {
	switch row, err := queryRow(ctx, conn, readCommitted+"SELECT pg_is_in_recovery(), "+isDurable); {
	case err != nil:
		return err
	case string(row[0]) == "t":
		return errStandby
	case string(row[1]) != "t":
		return errFsyncOff
	}
	return nil
}

func openPool(config *pgx.ConnConfig, size int) *sql.DB {
	pool := sql.OpenDB(textConnector{stdlib.GetConnector(*config, stdlib.OptionShouldPing(pingIfIdle))})
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	return pool
}

// pingIfIdle replaces the driver's ping, which has no deadline. A failed one closes the connection,
// and the pool then takes another.
func pingIfIdle(ctx context.Context, use stdlib.ShouldPingParams) bool {
	if use.IdleDuration > time.Second {
		ctx, cancel := context.WithTimeout(ctx, pingTimeout)
		defer cancel()
		return use.Conn.Ping(ctx) != nil
	}
	return false
}

// textConnector makes connections whose string arguments are storable.
type textConnector struct{ driver.Connector }

type textConn struct{ *stdlib.Conn }

func (c textConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return textConn{conn.(*stdlib.Conn)}, nil
}

func (textConn) CheckNamedValue(argument *driver.NamedValue) error {
	if text, ok := argument.Value.(string); ok {
		argument.Value = storable(text)
	}
	return nil
}

// deadlines gives each statement of a pool answerTimeout, through the driver's hooks for tracing.
type deadlines struct{}

type (
	cancelKey  struct{}
	patientKey struct{}
)

// withoutDeadlines is for work that takes as long as the tables are large.
func withoutDeadlines(ctx context.Context) context.Context {
	return context.WithValue(ctx, patientKey{}, true)
}

func hasDeadlines(ctx context.Context) bool { return ctx.Value(patientKey{}) == nil }

func (deadlines) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	if !hasDeadlines(ctx) {
		return ctx
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	return context.WithValue(ctx, cancelKey{}, cancel)
}

func (deadlines) TraceQueryEnd(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryEndData) {
	if cancel, ok := ctx.Value(cancelKey{}).(context.CancelFunc); ok {
		cancel()
	}
}

package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

type postgresDialect struct {
	schemaName  string
	locks       advisoryLocks
	vitalsQuery string
	// batches holds the one connection that batches take turns on.
	batches chan *pipeline
	// writer has one connection, for plain writes.
	writer *sql.DB
}

func openPostgres(ctx context.Context, url string, options Options) (*Store, error) {
	config, schema, err := parsePostgresURL(url)
	if err != nil {
		return nil, err
	}
	if !options.ReadOnly {
		config.ValidateConnect = requirePrimary // for reads too: a standby's answers lag
	}
	if err := refuseSharedSessions(ctx, &config.Config); err != nil {
		return nil, fmt.Errorf("opening the database: %w", err)
	}
	reads := openPool(readerConfig(config, schema), maxReaders)
	if err := reads.PingContext(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("opening the database: %w", err), reads.Close())
	}
	server := ordinaryPlatform
	if !options.ReadOnly { // a standby has no current log file
		if server, err = findPlatform(ctx, reads); err != nil {
			return nil, errors.Join(fmt.Errorf("opening the database: %w", err), reads.Close())
		}
	}
	d := &postgresDialect{
		schemaName: schema, vitalsQuery: server.vitalsQuery(), locks: locksOf(schema), batches: make(chan *pipeline, 1),
		writer: openPool(writerConfig(config, schema, queryPlanning), 1),
	}
	d.batches <- &pipeline{config: &writerConfig(config, schema, server.noteDatabase()+batchPlanning).Config}
	return &Store{dialect: d, reads: reads}, nil
}

func (d *postgresDialect) close() error {
	p := <-d.batches
	p.disconnect()
	p.config = nil
	d.batches <- p
	return d.writer.Close()
}

// Text is compared by its bytes, as on SQLite. An upgrade of the server's C library then cannot
// reorder an index, and let a duplicate past a unique one.
func (d *postgresDialect) schema() *strings.Replacer {
	return strings.NewReplacer("{key}", "BIGINT PRIMARY KEY", "{uuid}", "UUID", "{nil}", "'00000000-0000-0000-0000-000000000000'",
		"{bytes}", "BYTEA", "{clustered}", "",
		" TEXT NOT NULL", ` TEXT COLLATE "C" NOT NULL`)
}

// A dump that is loaded anywhere, even over its own tables, gets other ids. A physical replica keeps them all.
func (d *postgresDialect) place() string {
	return "current_setting('pixonce.database') || ' table ' || 'gateway'::regclass::oid"
}

func (d *postgresDialect) isBareCopy(context.Context, *sql.DB) bool { return false }

func (d *postgresDialect) now() string { return "current_setting('pixonce.now')::bigint" }

func (d *postgresDialect) uuid(id uuid.UUID) any { return [16]byte(id) }

func (d *postgresDialect) among(column string, n int, _ any) string {
	return column + " = ANY($" + strconv.Itoa(n) + ")"
}

// IN would make a join, which the planner may start from the wrong side.
func (d *postgresDialect) within(column, query string) string {
	return column + " = ANY(ARRAY(" + query + "))"
}

// OFFSET keeps the planner from turning this into a join that starts from the other side.
func (d *postgresDialect) join(outer, inner string) string {
	return fmt.Sprintf("%s CROSS JOIN LATERAL (SELECT * FROM %s WHERE operation_seq = seq OFFSET 0) %[2]s", outer, inner)
}

func (d *postgresDialect) list(values any) any { return postgresList(values) }

func postgresList(values any) any {
	switch values := values.(type) {
	case []uuid.UUID:
		return mapped(values, func(id uuid.UUID) [16]byte { return id })
	case []string:
		return mapped(values, storable)
	}
	return values
}

func mapped[A, B any](values []A, convert func(A) B) []B {
	converted := make([]B, len(values))
	for i, value := range values {
		converted[i] = convert(value)
	}
	return converted
}

// write takes a lock of its own, so plain writes and batches never wait for each other.
func (d *postgresDialect) write(ctx context.Context, work func(*sql.Tx) error) error {
	return d.transact(ctx, work, d.locks.writes)
}

func (d *postgresDialect) alter(ctx context.Context, work func(context.Context, *sql.Tx) error) error {
	ctx = withoutDeadlines(ctx)
	return d.transact(ctx, func(tx *sql.Tx) error {
		// CREATE SCHEMA IF NOT EXISTS needs a privilege that the owner of an existing schema may lack.
		var exists bool
		if err := tx.QueryRowContext(ctx, "SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1)", d.schemaName).Scan(&exists); err != nil {
			return err
		}
		setUp := "SET LOCAL lock_timeout = '1min'; SET LOCAL idle_in_transaction_session_timeout = '1min';"
		if !exists {
			setUp += "CREATE SCHEMA " + pgx.Identifier{d.schemaName}.Sanitize()
		}
		if _, err := tx.ExecContext(ctx, setUp); err != nil {
			return err
		}
		if err := work(ctx, tx); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, storageSettings)
		return err
	}, d.locks.writes, d.locks.batches)
}

// Rows that change all the time get room for their next version on the same page. Each update of an
// operation leaves a dead entry where claims start to read the due index, so vacuum comes by the
// count of updates, whatever the table's size. Truncation would take a lock that stops payments.
const storageSettings = `
	ALTER TABLE gateway SET (fillfactor = 10, vacuum_truncate = off);
	ALTER TABLE providers SET (fillfactor = 10, vacuum_truncate = off);
	ALTER TABLE days SET (fillfactor = 50, vacuum_truncate = off);
	ALTER TABLE accounts SET (fillfactor = 30, vacuum_truncate = off);
	ALTER TABLE progress SET (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 50000,
		vacuum_index_cleanup = on, vacuum_truncate = off)`

func (d *postgresDialect) transact(ctx context.Context, work func(*sql.Tx) error, locks ...advisoryLock) error {
	conn, err := d.writer.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	var tx *sql.Tx
	try := func() (err error) {
		if tx, err = conn.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted}); err != nil {
			return err
		}
		var found vitals
		for _, lock := range locks {
			if err == nil {
				_, err = tx.ExecContext(ctx, lock.take)
			}
		}
		if err == nil {
			r := found.read(d.vitalsQuery)
			err = r.collect(tx.QueryContext(ctx, r.query))
		}
		if err == nil {
			err = found.check()
		}
		if err != nil {
			_ = tx.Rollback()
		}
		return err
	}
	err = awaitTurn(ctx, try, func() { _, _ = conn.ExecContext(ctx, d.locks.evictFrozen) })
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := work(tx); err != nil {
		return rejection(err)
	}
	return rejection(tx.Commit())
}

// rejection marks an error that a write's content caused. It keeps none of the server's text, which
// may quote the row.
func rejection(err error) error {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	switch refusal.Code[:2] {
	case "22", "23", "54": // bad data, a broken constraint, a value too long for an index
		where := strings.Fields(refusal.TableName + " " + refusal.ColumnName + " " + refusal.ConstraintName)
		return fmt.Errorf("%w: %s", ErrRejected, strings.Join(append([]string{"SQLSTATE", refusal.Code}, where...), " "))
	}
	return err
}

// storable replaces the bytes that PostgreSQL's text cannot hold, which a provider may still send.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

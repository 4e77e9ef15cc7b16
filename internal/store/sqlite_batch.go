package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/google/uuid"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/pixonce/pixonce/internal/core"
)

// Batches speak to the driver directly. database/sql would copy and reflect on every value, and that
// time is spent with the writer lock held.

// driverConn is what we use of the driver's connection.
type driverConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ExecerContext
	driver.QueryerContext
}

// writerConn is the writing connection, with the statements that batches have prepared on it.
type writerConn struct {
	driverConn
	// prepared holds statements by their text, or by their *statement.
	prepared map[any]driver.Stmt
	args     []driver.NamedValue
}

type writerConnector struct{ driver.Connector }

func (c writerConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &writerConn{driverConn: conn.(driverConn), prepared: map[any]driver.Stmt{}}, nil
}

func (c *writerConn) Close() (err error) {
	for _, stmt := range c.prepared {
		err = errors.Join(err, stmt.Close())
	}
	return errors.Join(err, c.driverConn.Close())
}

func (c *writerConn) statement(key any) (stmt driver.Stmt, err error) {
	if stmt = c.prepared[key]; stmt != nil {
		return stmt, nil
	}
	text, isText := key.(string)
	if !isText {
		text = sqliteText(key.(*statement))
	}
	if stmt, err = c.Prepare(text); err == nil {
		c.prepared[key] = stmt
	}
	return stmt, err
}

func (c *writerConn) bind(values []any) []driver.NamedValue {
	c.args = c.args[:0]
	for i, value := range values {
		c.args = append(c.args, driver.NamedValue{Ordinal: i + 1, Value: value})
	}
	return c.args
}

func (c *writerConn) exec(key any, values ...any) error {
	stmt, err := c.statement(key)
	if err == nil {
		_, err = stmt.(driver.StmtExecContext).ExecContext(context.Background(), c.bind(values))
	}
	return err
}

func (c *writerConn) query(r read, now core.Time) error {
	stmt, err := c.statement(r.query)
	if err != nil {
		return err
	}
	args := append(c.bind(r.args), driver.NamedValue{Name: "now", Ordinal: len(r.args) + 1, Value: int64(now)})
	rows, err := stmt.(driver.StmtQueryContext).QueryContext(context.Background(), args)
	if err != nil {
		return err
	}
	defer rows.Close()
	values := make([]driver.Value, len(r.targets))
	for err == nil {
		if err = rows.Next(values); errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = assign(values, r.targets)
			r.keep()
		}
	}
	return err
}

func assign(values []driver.Value, targets []any) error {
	for i, value := range values {
		var fits bool
		switch target := targets[i].(type) {
		case *int64:
			*target, fits = value.(int64)
		case *string:
			*target, fits = value.(string)
		case *bool:
			*target = value == int64(1)
			fits = *target || value == int64(0)
		case *uuid.UUID:
			stored, _ := value.([]byte)
			fits = target.UnmarshalBinary(stored) == nil
		case *secret:
			fits = target.Scan(value) == nil
		}
		if !fits {
			return fmt.Errorf("column %d of a stored row is not a %T", i+1, targets[i])
		}
	}
	return nil
}

type sqliteSession struct {
	dialect *sqliteDialect
	// conn is nil once the session has ended.
	conn *sql.Conn
	now  core.Time
}

func (d *sqliteDialect) begin(ctx context.Context, head *core.Head, reads []read) (session, error) {
	s := &sqliteSession{dialect: d}
	err := awaitLock(ctx, func() (err error) {
		if s.conn, err = d.writer.Conn(ctx); err != nil {
			return err
		}
		if err = s.use(func(c *writerConn) error { return c.exec("BEGIN IMMEDIATE") }); err != nil {
			s.rollback()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	s.now = core.TimeOf(d.clock())
	head.Now = s.now
	if err := s.read(ctx, reads); err != nil {
		s.rollback()
		return nil, err
	}
	return s, nil
}

func (s *sqliteSession) use(work func(*writerConn) error) error {
	if s.conn == nil {
		return sql.ErrTxDone
	}
	return s.conn.Raw(func(conn any) error { return work(conn.(*writerConn)) })
}

func (s *sqliteSession) read(_ context.Context, reads []read) error {
	return s.use(func(c *writerConn) error {
		for _, r := range reads {
			if err := c.query(r, s.now); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *sqliteSession) commit(_ context.Context, writes []write) error {
	rows := 0
	err := s.use(func(c *writerConn) error {
		var row fields
		var values []any
		for _, w := range writes {
			for i := range w.count {
				if row = w.row(row[:0], i); w.update {
					slices.Reverse(row) // the key comes last, in the WHERE
				}
				values = row.values(values[:0])
				if err := c.exec(w.statement, values...); err != nil {
					return err
				}
			}
			rows += w.count
		}
		return c.exec("COMMIT")
	})
	if err == nil {
		s.release()
		s.dialect.checkpointer.wrote(rows)
		return nil
	}
	s.rollback()
	if sqliteCode(err) == sqlite3.SQLITE_CONSTRAINT {
		return fmt.Errorf("%w: %w", ErrRejected, err)
	}
	return err
}

func (s *sqliteSession) rollback() {
	_ = s.use(func(c *writerConn) error { return c.exec("ROLLBACK") }) // it fails only if there is no transaction
	s.release()
}

func (s *sqliteSession) release() {
	if s.conn != nil {
		_ = s.conn.Close() // this only returns it to the pool
		s.conn = nil
	}
}

func sqliteText(st *statement) string {
	names := st.shape.names()
	if !st.update {
		return fmt.Sprintf("INSERT INTO %s (%s) VALUES (?%s) %s", st.table, strings.Join(names, ", "), strings.Repeat(", ?", len(names)-1), st.conflict)
	}
	slices.Reverse(names)
	last := len(names) - 1
	return fmt.Sprintf("UPDATE %s SET %s = ? WHERE %s = ?", st.table, strings.Join(names[:last], " = ?, "), names[last])
}

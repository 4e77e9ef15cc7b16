package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/google/uuid"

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
	// prepared holds statements by their text, or by their chunk.
	prepared map[any]driver.Stmt
	log      logSettings
	// These buffers serve again for each statement.
	fields fields
	values []any
	args   []driver.NamedValue
}

type writerConnector struct{ driver.Connector }

func (c writerConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &writerConn{driverConn: conn.(driverConn), prepared: map[any]driver.Stmt{}}, nil
}

func (c *writerConn) Close() error { return errors.Join(c.unprepare(), c.driverConn.Close()) }

func (c *writerConn) unprepare() (err error) {
	for _, stmt := range c.prepared {
		err = errors.Join(err, stmt.Close())
	}
	clear(c.prepared)
	return err
}

func (c *writerConn) statement(key any) (stmt driver.Stmt, err error) {
	if stmt = c.prepared[key]; stmt != nil {
		return stmt, nil
	}
	if len(c.prepared) >= maxPrepared {
		if err := c.unprepare(); err != nil {
			return nil, err
		}
	}
	text, isText := key.(string)
	if !isText {
		text = sqliteText(key.(chunk))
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

func (c *writerConn) begin(log logSettings) error {
	if log != c.log {
		pragmas := fmt.Sprintf("PRAGMA wal_autocheckpoint = %d; PRAGMA journal_size_limit = %d", log.checkpointPages, log.bytes)
		if _, err := c.ExecContext(context.Background(), pragmas, nil); err != nil {
			return err
		}
		c.log = log
	}
	return c.exec("BEGIN IMMEDIATE")
}

// chunk is a variant that takes some number of rows at once.
type chunk struct {
	variant
	rows int
}

// write inserts rows many at a time, and updates them one by one.
func (c *writerConn) write(w write) error {
	next := chunk{rows: 16}
	next.variant, c.fields = w.gather(c.fields)
	width := len(c.fields) / w.count
	for rest := c.fields; len(rest) > 0; rest = rest[next.rows*width:] {
		for next.rows > 1 && (w.update || next.rows*width > len(rest)) {
			next.rows /= 4
		}
		given := rest[:next.rows*width]
		if w.update {
			slices.Reverse(given) // the key comes last, in the WHERE
		}
		c.values = given.values(c.values[:0])
		if err := c.exec(next, c.values...); err != nil {
			return err
		}
	}
	return nil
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

func sqliteText(v chunk) string {
	names, terms := v.shape.names(), v.terms(func(int, string) string { return "?" })
	if !v.update {
		// OR FAIL spares the journal that could undo this statement alone: any error rolls the batch back.
		rows := slices.Repeat([]string{"(" + strings.Join(terms, ", ") + ")"}, v.rows)
		return fmt.Sprintf("INSERT OR FAIL INTO %s (%s) VALUES %s %s", v.table, strings.Join(names, ", "), strings.Join(rows, ", "), v.conflict)
	}
	slices.Reverse(names)
	slices.Reverse(terms)
	last := len(names) - 1
	return fmt.Sprintf("UPDATE %s SET (%s) = (%s) WHERE %s = ?", v.table, strings.Join(names[:last], ", "), strings.Join(terms[:last], ", "), names[last])
}

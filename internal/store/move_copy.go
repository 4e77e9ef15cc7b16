package store

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"database/sql"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/google/uuid"
)

// One statement of a move carries up to this many rows, and stops early past this many bytes.
const (
	moveChunkRows  = 2000
	moveChunkBytes = 4 << 20
)

// copyTables copies every table that the migrations made, and checks the copy.
func copyTables(ctx context.Context, source querier, tx *sql.Tx, progress func(MovedTable)) (copied []MovedTable, err error) {
	tables, err := discoverTables(ctx, tx)
	if err != nil {
		return nil, err
	}
	for _, t := range tables {
		sent, err := t.copy(ctx, source, tx, progress)
		if err != nil {
			return nil, fmt.Errorf("copying %s: %w", t.name, err)
		}
		arrived, err := t.scan(ctx, tx, func(int) error { return nil })
		if err != nil {
			return nil, fmt.Errorf("reading %s back: %w", t.name, err)
		} else if arrived != sent {
			return nil, fmt.Errorf("the copy of %s differs from the original", t.name)
		}
		copied = append(copied, MovedTable{t.name, sent.rows})
	}
	verdict, err := verify(ctx, tx)
	if err == nil && len(verdict.Violations) > 0 {
		err = fmt.Errorf("the books are not sound, so nothing was moved; `pixonce verify` lists why: %s", verdict.Violations[0].Message)
	}
	return copied, err
}

// movingTable is a table as PostgreSQL describes it.
type movingTable struct {
	name string
	// names are quoted, and arrays is the SQL for each one's argument.
	names, arrays []string
	columns       []movingColumn
}

func discoverTables(ctx context.Context, tx *sql.Tx) (tables []*movingTable, err error) {
	var table, column, kind string
	var unknown error
	r := read{targets: []any{&table, &column, &kind}, keep: func() {
		if len(tables) == 0 || tables[len(tables)-1].name != table {
			tables = append(tables, &movingTable{name: table})
		}
		t, values := tables[len(tables)-1], newMovingColumn(kind)
		if values == nil {
			unknown = fmt.Errorf("a move cannot copy %s.%s, which is of type %s", table, column, kind)
		}
		t.names, t.columns = append(t.names, column), append(t.columns, values)
		t.arrays = append(t.arrays, fmt.Sprintf("unnest($%d::%s[])", len(t.names), kind))
	}}
	if err := r.collect(tx.QueryContext(ctx, `SELECT quote_ident(relname), quote_ident(attname), atttypid::regtype::text
		FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
		WHERE relnamespace = current_schema()::regnamespace AND relkind = 'r' AND relname <> 'migrations' AND attnum > 0 AND NOT attisdropped
		ORDER BY pg_class.oid, attnum`)); err != nil {
		return nil, err
	}
	return tables, unknown
}

func (t *movingTable) copy(ctx context.Context, source querier, tx *sql.Tx, progress func(MovedTable)) (digest, error) {
	//nolint:gosec // the server quoted the names
	insert := fmt.Sprintf("INSERT INTO %s (%s) SELECT %s", t.name, strings.Join(t.names, ", "), strings.Join(t.arrays, ", "))
	var rows int64
	var bytes int
	flush := func() error {
		bytes = 0
		_, err := tx.ExecContext(ctx, insert, mapped(t.columns, movingColumn.take)...)
		progress(MovedTable{t.name, rows})
		return err
	}
	// A migration may have seeded the table.
	if _, err := tx.ExecContext(ctx, "DELETE FROM "+t.name); err != nil { //nolint:gosec // the server quoted the name
		return digest{}, err
	}
	sent, err := t.scan(ctx, source, func(size int) error {
		for _, c := range t.columns {
			c.keep()
		}
		if rows, bytes = rows+1, bytes+size; rows%moveChunkRows == 0 || bytes > moveChunkBytes {
			return flush()
		}
		return nil
	})
	if err == nil {
		err = flush()
	}
	if err == nil {
		_, err = tx.ExecContext(ctx, "ANALYZE "+t.name)
	}
	return sent, err
}

// digest stands for a table's rows, in whatever order. No two are equal, since every table has a key.
type digest struct {
	rows int64
	sum  [sha256.Size]byte
}

// scan reads a whole table from either database, and visits each row with its size.
func (t *movingTable) scan(ctx context.Context, from querier, visit func(size int) error) (d digest, err error) {
	rows, err := from.QueryContext(ctx, "SELECT "+strings.Join(t.names, ", ")+" FROM "+t.name)
	if err != nil {
		return d, err
	}
	defer rows.Close()
	targets := mapped(t.columns, movingColumn.target)
	var spelled []byte
	for rows.Next() {
		if rows.Scan(targets...) != nil { // its error quotes the value
			return d, fmt.Errorf("row %d holds a value that is not of its column's type", d.rows+1)
		}
		spelled = spelled[:0]
		for _, target := range targets {
			if raw, ok := target.(*[]byte); ok {
				spelled = append(binary.BigEndian.AppendUint32(spelled, uint32(len(*raw))), *raw...)
			} else {
				spelled = appendElement(spelled, target)
			}
		}
		hash := sha256.Sum256(spelled)
		subtle.XORBytes(d.sum[:], d.sum[:], hash[:])
		d.rows++
		if err := visit(len(spelled)); err != nil {
			return d, err
		}
	}
	return d, rows.Err()
}

// movingColumn gathers one column of a chunk.
type movingColumn interface {
	// target is where a row's value is scanned to, and keep adds that value to the chunk.
	target() any
	keep()
	// take empties the chunk into an argument.
	take() any
}

func newMovingColumn(kind string) movingColumn {
	return map[string]movingColumn{
		"bigint": &gathered[int64]{}, "text": &gathered[string]{}, "boolean": &gathered[bool]{}, "uuid": &gathered[uuid.UUID]{}, "bytea": &gathered[[]byte]{},
	}[kind]
}

type gathered[T any] struct {
	value  T
	values []T
}

func (c *gathered[T]) target() any { return &c.value }

func (c *gathered[T]) keep() { c.values = append(c.values, c.value) }

func (c *gathered[T]) take() any {
	values := c.values
	c.values = c.values[:0]
	return postgresList(values)
}

package store

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
)

// field is a column and where its value lives: an *int64, *string, *bool, *uuid.UUID or *secret.
type field struct {
	column string
	value  any
}

func (f field) isBlank() bool {
	switch value := f.value.(type) {
	case *int64:
		return *value == 0
	case *string:
		return *value == ""
	case *bool:
		return !*value
	}
	return false
}

// blank is the SQL for a field that isBlank.
func (f field) blank() string {
	switch f.value.(type) {
	case *string:
		return "''"
	case *bool:
		return "FALSE"
	}
	return "0"
}

type fields []field

// columns appends some of a row's fields.
type columns[R any] func(fields, *R) fields

func (f fields) names() []string {
	names := make([]string, len(f))
	for i := range f {
		names[i] = f[i].column
	}
	return names
}

// table is a set of columns of one table, or of a join.
type table[R any] struct {
	name  string
	parts []columns[R]
	// shape is the fields of an empty row, which give the columns' names and types.
	shape fields
	// selection is "SELECT every column FROM the table".
	selection string
}

func newTable[R any](name string, parts ...columns[R]) *table[R] {
	t := &table[R]{name: name, parts: parts}
	t.shape = t.fields(nil, new(R))
	t.selection = fmt.Sprintf("SELECT %s FROM %s ", strings.Join(t.shape.names(), ", "), name)
	return t
}

func (t *table[R]) fields(f fields, row *R) fields {
	for _, part := range t.parts {
		f = part(f, row)
	}
	return f
}

// read makes a query whose rows are appended to a list. The query selects the table's columns.
func (t *table[R]) read(into *[]R, query string, args ...any) read {
	return t.each(func(row *R) { *into = append(*into, *row) }, query, args)
}

// load is read for a batch, which keeps each row apart.
func (t *table[R]) load(into *[]*R, query string, args ...any) read {
	return t.each(func(row *R) { *into = append(*into, new(*row)) }, query, args)
}

func (t *table[R]) each(keep func(*R), query string, args []any) read {
	row := new(R)
	targets := make([]any, len(t.shape))
	for i, f := range t.fields(make(fields, 0, len(t.shape)), row) {
		targets[i] = f.value
	}
	return read{query: query, args: args, targets: targets, keep: func() { keep(row) }}
}

// where gives the rows that a clause such as "WHERE seq > $1 ORDER BY seq" selects.
func (t *table[R]) where(ctx context.Context, from querier, clause string, args ...any) (rows []R, err error) {
	r := t.read(&rows, t.selection+clause, args...)
	err = r.collect(from.QueryContext(ctx, r.query, r.args...))
	return rows, err
}

// one gives the row that a clause selects, or nil.
func (t *table[R]) one(ctx context.Context, from querier, clause string, args ...any) (*R, error) {
	rows, err := t.where(ctx, from, clause, args...)
	if len(rows) == 0 {
		return nil, err
	}
	return &rows[0], err
}

// querier is a pool or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// read is a query. Each of its rows is scanned into targets, and keep is then called.
type read struct {
	query   string
	args    []any
	targets []any
	keep    func()
}

func (r read) collect(rows *sql.Rows, err error) error {
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(r.targets...); err != nil {
			return err
		}
		r.keep()
	}
	return rows.Err()
}

// secret lets the gateway's secret be scanned.
type secret core.Secret

func (s *secret) Scan(value any) error {
	if stored, ok := value.([]byte); !ok || copy(s[:], stored) != len(s) {
		return fmt.Errorf("the database's secret is not %d bytes", len(s))
	}
	return nil
}

// values appends the fields' values as database/sql takes them, with a UUID as its 16 bytes.
func (f fields) values(args []any) []any {
	for _, field := range f {
		switch value := field.value.(type) {
		case *int64:
			args = append(args, *value)
		case *string:
			args = append(args, *value)
		case *bool:
			args = append(args, *value)
		case *uuid.UUID:
			args = append(args, value[:])
		case *secret:
			args = append(args, value[:])
		default:
			panic(fmt.Sprintf("store: column %s is a %T", field.column, value))
		}
	}
	return args
}

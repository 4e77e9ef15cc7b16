// Package store loads and writes rows, on SQLite or PostgreSQL. It holds no rules.
package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
)

// ErrRejected marks a write that the database refused for its content, such as a broken constraint.
// Nothing was committed. After any other error, the commit may have happened.
var ErrRejected = errors.New("the database rejected the write")

// lockTimeout is how long a writer waits for its turn.
const lockTimeout = 5 * time.Second

// Store is an open database.
type Store struct {
	dialect dialect
	// reads never waits for a writer, nor holds one up.
	reads           *sql.DB
	secret, feedKey core.Secret
	// clock dates a new database.
	clock func() time.Time
	// Both give whole operations. A query of the first is led by an index on what was asked for, and
	// one of the second by an index on progress.
	operations, byProgress *table[core.Operation]
	dueQuery               string
}

// dialect is all that differs between the two databases.
type dialect interface {
	// begin starts a batch: it takes the writer lock, notes the time and any mark, and then runs the reads.
	begin(ctx context.Context, head *core.Head, reads []read) (session, error)
	// write runs a transaction of plain SQL, one at a time across all nodes. It must not write the
	// batches' tables: nodes remember those rows, and on PostgreSQL batches go on beside it.
	write(ctx context.Context, work func(*sql.Tx) error) error
	// alter runs a transaction that shuts out every other writer, for as long as it needs.
	alter(ctx context.Context, work func(context.Context, *sql.Tx) error) error
	// schema fills a migration's {key}, {uuid}, {nil}, {bytes} and {clustered}.
	schema() *strings.Replacer
	// place is SQL for the core.Head's Place.
	place() string
	// isBareCopy reports whether the database is a backup that no pixonce has opened for writing.
	isBareCopy(ctx context.Context, reads *sql.DB) bool
	// now is SQL for the time of the batch that is open.
	now() string
	// among is SQL for "column is one of the list in $n", where element is a value of the list's type.
	// list makes that argument from an []int64, []string or []uuid.UUID.
	among(column string, n int, element any) string
	list(values any) any
	// within is SQL for "column is one of the few values that a query gives".
	within(column, query string) string
	// join is SQL for "each row of outer, with the row of inner that has the same operation".
	join(outer, inner string) string
	// uuid makes an argument for a {uuid} column.
	uuid(id uuid.UUID) any
	close() error
}

// session is a batch's open transaction.
type session interface {
	read(ctx context.Context, reads []read) error
	commit(ctx context.Context, mark core.Mark, writes []write) error
	rollback()
}

// Options adjust Open.
type Options struct {
	// MustExist refuses a database that pixonce has not made yet, where a mistyped path would
	// otherwise look like empty books.
	MustExist bool
	// ReadOnly neither creates nor migrates, and implies MustExist. Only Verify and Secret are sure to
	// work on an older format.
	ReadOnly bool
	// Older says what becomes of a database in an older format.
	Older OlderFormat
	// IDSecret is the config's, if it has one. A database takes it for as long as it holds no operation.
	IDSecret *core.Secret
	// Clock replaces SQLite's time, for tests. PostgreSQL always uses its own.
	Clock func() time.Time
}

// IsPostgres tells a PostgreSQL URL from a SQLite path.
func IsPostgres(database string) bool {
	return strings.HasPrefix(database, "postgres://") || strings.HasPrefix(database, "postgresql://")
}

// Open opens a SQLite path or a postgres:// URL, and creates or migrates its schema.
func Open(ctx context.Context, database string, options Options) (*Store, error) {
	if options.Clock == nil {
		options.Clock = time.Now
	}
	open := openSQLite
	if IsPostgres(database) {
		open = openPostgres
	}
	s, err := open(ctx, database, options)
	if err != nil {
		return nil, err
	}
	s.clock = options.Clock
	parts := slices.Concat(termsTable.parts, progressTable.parts[1:])
	s.operations = newTable(s.dialect.join("operations", "progress"), parts...)
	s.byProgress = newTable(s.dialect.join("progress", "operations"), parts...)
	s.dueQuery = s.byProgress.selection + dueClause(s.dialect)
	if err := s.prepare(ctx, options); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Secret keys the hash from ids to provider keys.
func (s *Store) Secret() *core.Secret { return &s.secret }

// FeedKey signs the feed's cursors.
func (s *Store) FeedKey() *core.Secret { return &s.feedKey }

// Close waits for queries under way.
func (s *Store) Close() error { return errors.Join(s.reads.Close(), s.dialect.close()) }

// change commits one statement, and counts the rows that it touched.
func (s *Store) change(ctx context.Context, statement string, args ...any) (rows int64, err error) {
	err = s.dialect.write(ctx, func(tx *sql.Tx) error {
		result, err := tx.ExecContext(ctx, statement, args...)
		if err == nil {
			rows, err = result.RowsAffected()
		}
		return err
	})
	return rows, err
}

// snapshot runs several reads against one state of the database.
func (s *Store) snapshot(ctx context.Context, work func(*sql.Tx) error) error {
	tx, err := s.reads.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	return work(tx)
}

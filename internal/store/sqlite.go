package store

import (
	"context"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	// A commit returns only once it is on the disk.
	// The cache is small because most commits make SQLite pass over all of it.
	writerPragmas = "?_txlock=immediate&_pragma=synchronous(FULL)&_pragma=fullfsync(1)" +
		"&_pragma=cache_size(-12288)&_pragma=temp_store(MEMORY)"
	walPragma     = "&_pragma=journal_mode(WAL)"
	readerPragmas = "?_pragma=busy_timeout(5000)&_pragma=query_only(1)"
	maxReaders    = 8
)

type sqliteDialect struct {
	// writer has one connection, for which batches and plain writes take turns.
	writer       *sql.DB
	clock        func() time.Time
	checkpointer checkpointer
	// file is the place of the database.
	file string
	mark *markFile
	// files is nil where no batch runs.
	files *openFiles
}

func openSQLite(_ context.Context, path string, options Options) (*Store, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// SQLite gives its journal files the mode of the database, so making that file first covers all.
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) && !options.MustExist && !options.ReadOnly {
		if err := createPrivate(path); err != nil {
			return nil, fmt.Errorf("creating the database: %w", err)
		}
	} else if err != nil {
		return nil, fmt.Errorf("opening the database: %w", err)
	}
	name := SQLiteURI(path)
	pragmas := writerPragmas + walPragma
	if options.Older == KeepOlder {
		pragmas = writerPragmas // or isBareCopy would no longer know a backup
	}
	writing, err := sqlite.NewConnector(name + pragmas)
	if err != nil {
		return nil, err
	}
	reading, err := sqlite.NewConnector(name + readerPragmas)
	if err != nil {
		return nil, err
	}
	writer, reads := sql.OpenDB(writerConnector{writing}), sql.OpenDB(reading)
	writer.SetMaxOpenConns(1)
	reads.SetMaxOpenConns(maxReaders)
	reads.SetMaxIdleConns(maxReaders)
	d := &sqliteDialect{writer: writer, clock: options.Clock, checkpointer: checkpointer{pool: sql.OpenDB(writing)}, mark: &markFile{}}
	s := &Store{dialect: d, reads: reads}
	if options.ReadOnly || options.Older == KeepOlder {
		return s, nil
	}
	if err = d.locate(path); err == nil {
		d.files, err = watchFiles(path)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening the database: %w", err), s.Close())
	}
	return s, nil
}

// locate reads what can show that the file is a copy, or an older self.
func (d *sqliteDialect) locate(path string) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	if d.file, err = placeOfFile(path); err != nil {
		return err
	}
	mark, err := openMark(path)
	if err == nil {
		d.mark = mark
	}
	return err
}

// The text is of our own making.
func (d *sqliteDialect) place() string { return "'" + d.file + "'" }

// VACUUM INTO writes a file that is not in WAL mode, and our writer switches every file to it.
func (d *sqliteDialect) isBareCopy(ctx context.Context, reads *sql.DB) bool {
	var mode string
	err := reads.QueryRowContext(ctx, "SELECT journal_mode FROM pragma_journal_mode, gateway").Scan(&mode)
	return err == nil && mode != "wal"
}

// SQLiteURI names an absolute path for the driver, so that no character in it reads as an option.
func SQLiteURI(path string) string {
	return "file:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()
}

// createPrivate never opens an existing file: closing one would drop the locks that SQLite holds on it.
func createPrivate(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, os.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}

func (d *sqliteDialect) close() error {
	return errors.Join(d.checkpointer.close(), d.files.closeWith(d.writer), d.mark.close())
}

func (d *sqliteDialect) schema() *strings.Replacer {
	return strings.NewReplacer("{key}", "INTEGER PRIMARY KEY", "{uuid}", "BLOB", "{nil}", "x'00000000000000000000000000000000'",
		"{bytes}", "BLOB", "{clustered}", "WITHOUT ROWID")
}

func (d *sqliteDialect) now() string { return ":now" }

func (d *sqliteDialect) uuid(id uuid.UUID) any { return id[:] }

func (d *sqliteDialect) among(column string, n int, element any) string {
	value := "value"
	if _, isUUID := element.(uuid.UUID); isUUID {
		value = "unhex(value)"
	}
	return column + " IN (SELECT " + value + " FROM json_each($" + strconv.Itoa(n) + "))"
}

func (d *sqliteDialect) within(column, query string) string { return column + " IN (" + query + ")" }

// SQLite never reorders a CROSS JOIN.
func (d *sqliteDialect) join(outer, inner string) string {
	return outer + " CROSS JOIN " + inner + " ON operation_seq = seq"
}

func (d *sqliteDialect) list(values any) any {
	if ids, ok := values.([]uuid.UUID); ok {
		texts := make([]string, len(ids))
		for i := range ids {
			texts[i] = hex.EncodeToString(ids[i][:])
		}
		values = texts
	}
	text, _ := json.Marshal(values) // strings and integers always marshal
	return string(text)
}

// awaitLock repeats a try at the writer lock. It polls, because SQLite's own wait backs off so far
// that a command would never get a turn beside a busy server.
func awaitLock(ctx context.Context, try func() error) error {
	for start := time.Now(); ; time.Sleep(500 * time.Microsecond) {
		if err := try(); sqliteCode(err) != sqlite3.SQLITE_BUSY || time.Since(start) > lockTimeout || ctx.Err() != nil {
			return err
		}
	}
}

func (d *sqliteDialect) write(ctx context.Context, work func(*sql.Tx) error) error {
	var tx *sql.Tx
	err := awaitLock(ctx, func() (err error) {
		tx, err = d.writer.BeginTx(context.WithoutCancel(ctx), nil)
		return err
	})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := d.files.check(ctx); err != nil {
		return err
	}
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}

func (d *sqliteDialect) alter(ctx context.Context, work func(context.Context, *sql.Tx) error) error {
	if err := d.write(ctx, func(tx *sql.Tx) error { return work(ctx, tx) }); err != nil {
		return err
	}
	// With the schema and the secrets in the file itself, a lost -wal file leaves this database, and not a new one.
	_, _ = d.writer.ExecContext(ctx, "PRAGMA wal_checkpoint(PASSIVE)")
	return nil
}

func sqliteCode(err error) int {
	if coded, ok := errors.AsType[*sqlite.Error](err); ok {
		return coded.Code() & 0xff
	}
	return 0
}

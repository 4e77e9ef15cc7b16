package store

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/pixonce/pixonce/internal/core"
)

type sqliteSession struct {
	*sqliteDialect
	tx *sql.Tx
	at core.Time
	// unprepared are statements to keep for later batches. That needs the connection, so it waits for the end.
	unprepared []string
}

func (d *sqliteDialect) begin(ctx context.Context, head *core.Head, reads []read) (session, error) {
	tx, err := d.lock(ctx)
	if err != nil {
		return nil, err
	}
	head.Now = core.TimeOf(d.clock())
	s := &sqliteSession{sqliteDialect: d, tx: tx, at: head.Now}
	if err := s.read(ctx, reads); err != nil {
		s.rollback()
		return nil, err
	}
	return s, nil
}

func (s *sqliteSession) statement(ctx context.Context, text string) (*sql.Stmt, error) {
	if kept, ok := s.prepared.Load(text); ok {
		return s.tx.StmtContext(ctx, kept.(*sql.Stmt)), nil
	}
	s.unprepared = append(s.unprepared, text)
	return s.tx.PrepareContext(ctx, text)
}

func (s *sqliteSession) read(ctx context.Context, reads []read) error {
	ctx = context.WithoutCancel(ctx)
	for _, r := range reads {
		stmt, err := s.statement(ctx, r.query) //nolint:sqlclosecheck // the transaction closes it
		if err != nil {
			return err
		}
		if err := r.collect(stmt.QueryContext(ctx, append(r.args, sql.Named("now", int64(s.at)))...)); err != nil {
			return err
		}
	}
	return nil
}

func (s *sqliteSession) commit(ctx context.Context, writes []write) error {
	defer s.rollback()
	ctx = context.WithoutCancel(ctx)
	var row fields
	var args []any
	for _, w := range writes {
		stmt, err := s.statement(ctx, s.text(w.statement)) //nolint:sqlclosecheck // the transaction closes it
		if err != nil {
			return err
		}
		for i := range w.count {
			row = w.row(row[:0], i)
			if args = row.values(args[:0]); w.update {
				args = append(args, args[0])[1:] // the key comes last, in the WHERE
			}
			if _, err := stmt.ExecContext(ctx, args...); sqliteCode(err) == sqlite3.SQLITE_CONSTRAINT {
				return fmt.Errorf("%w: %w", ErrRejected, err)
			} else if err != nil {
				return err
			}
		}
	}
	return s.tx.Commit()
}

func (s *sqliteSession) rollback() {
	_ = s.tx.Rollback() // a no-op after a commit; after a failure SQLite has rolled back by itself
	for _, text := range s.unprepared {
		if stmt, err := s.writer.PrepareContext(context.Background(), text); err == nil { //nolint:sqlclosecheck // kept until the pool closes
			s.prepared.Store(text, stmt)
		}
	}
	s.unprepared = nil
}

func (d *sqliteDialect) text(st *statement) string {
	if text, ok := d.texts.Load(st); ok {
		return text.(string)
	}
	names := st.shape.names()
	text := fmt.Sprintf("INSERT INTO %s (%s) VALUES (?%s) %s", st.table, strings.Join(names, ", "), strings.Repeat(", ?", len(names)-1), st.conflict)
	if st.update {
		text = fmt.Sprintf("UPDATE %s SET %s = ? WHERE %s = ?", st.table, strings.Join(names[1:], " = ?, "), names[0])
	}
	d.texts.Store(st, text)
	return text
}

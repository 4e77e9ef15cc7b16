package store

import (
	"context"
	"database/sql"
	"fmt"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/pixonce/pixonce/internal/core"
)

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
		if err = s.use(func(c *writerConn) error { return c.begin(d.checkpointer.forWriter()) }); err != nil {
			s.rollback()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := d.files.check(ctx); err != nil {
		s.rollback()
		return nil, err
	}
	s.now = core.TimeOf(d.clock())
	head.Now, head.Seen = s.now, d.mark.read()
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

func (s *sqliteSession) commit(_ context.Context, mark core.Mark, writes []write) error {
	rows := 0
	err := s.use(func(c *writerConn) error {
		for _, w := range writes {
			if err := c.write(w); err != nil {
				return err
			}
			rows += w.count
		}
		return c.exec("COMMIT")
	})
	if err == nil {
		s.dialect.mark.write(mark)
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

package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/pixonce/pixonce/internal/core"
)

type postgresSession struct {
	dialect *postgresDialect
	// pipeline is nil once the session has ended.
	pipeline *pipeline
}

func (d *postgresDialect) begin(ctx context.Context, head *core.Head, reads []read) (session, error) {
	s := &postgresSession{dialect: d}
	select {
	case s.pipeline = <-d.batches:
	case <-ctx.Done():
		return nil, ctx.Err()
	}

	var found vitals
	reads = append([]read{{query: "BEGIN ISOLATION LEVEL READ COMMITTED"}, {query: d.locks.batches.take}, found.read(d.vitalsQuery)}, reads...)
	reused := s.pipeline.connected()
	err := s.lock(ctx, reads)
	if err != nil && reused && !s.pipeline.connected() && found.now == 0 {
		// The connection died while it was idle, and nothing has been read or written.
		err = s.lock(ctx, reads)
	}
	if err == nil {
		err = found.check()
	}
	if err != nil {
		s.pipeline.disconnect()
		s.rollback()
		return nil, err
	}
	head.Now, head.Timeline = core.Time(found.now), found.timeline
	return s, nil
}

func (s *postgresSession) lock(ctx context.Context, reads []read) error {
	if err := s.pipeline.connect(ctx); err != nil {
		return err
	}
	return awaitTurn(ctx, func() error { return s.read(ctx, reads) }, func() {
		_ = s.pipeline.exec(ctx, "ROLLBACK")
		_ = s.pipeline.exec(ctx, s.dialect.locks.evictFrozen) // refused if the holder is another role's
	})
}

func (s *postgresSession) read(ctx context.Context, reads []read) error {
	if s.pipeline == nil {
		return sql.ErrTxDone
	}
	return rejection(s.pipeline.read(ctx, reads))
}

func (s *postgresSession) commit(ctx context.Context, _ core.Mark, writes []write) error {
	defer s.rollback()
	if s.pipeline == nil || s.pipeline.conn.TxStatus() != 'T' {
		return sql.ErrTxDone
	}
	err := rejection(s.pipeline.commit(context.WithoutCancel(ctx), writes))
	if err != nil && !errors.Is(err, ErrRejected) {
		s.pipeline.disconnect() // a new connection may find another primary
	}
	return err
}

func (s *postgresSession) rollback() {
	p := s.pipeline
	if p == nil {
		return
	}
	if p.connected() && p.conn.TxStatus() != 'I' && p.exec(context.Background(), "ROLLBACK") != nil {
		p.disconnect()
	}
	s.pipeline = nil
	s.dialect.batches <- p
}

// postgresText writes any number of rows, from one array for each column that is not blank.
func postgresText(v variant) string {
	names := v.shape.names()
	var arrays []string
	terms := v.terms(func(n int, column string) string {
		arrays = append(arrays, fmt.Sprintf("unnest($%d) AS %s", n, column))
		return "new." + column
	})
	rows := "FROM (SELECT " + strings.Join(arrays, ", ") + ") new"
	if !v.update {
		return fmt.Sprintf("INSERT INTO %s (%s) SELECT %s %s %s", v.table, strings.Join(names, ", "), strings.Join(terms, ", "), rows, v.conflict)
	}
	// With "=", the planner could walk the table's whole index and probe the arrays, and would if the
	// table were empty when it planned. A range can only be looked up from the arrays' side.
	return fmt.Sprintf("UPDATE %s SET (%s) = ROW(%s) %s WHERE %[1]s.%[5]s BETWEEN new.%[5]s AND new.%[5]s",
		v.table, strings.Join(names[1:], ", "), strings.Join(terms[1:], ", "), rows, names[0])
}

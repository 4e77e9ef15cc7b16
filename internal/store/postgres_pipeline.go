package store

import (
	"context"
	"database/sql"
	"errors"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// timeoutPerRow keeps a large batch on a slow server from failing each time it is tried.
const timeoutPerRow = 500 * time.Microsecond

// binaryFormat applies to every argument, or to every column.
var binaryFormat = []int16{1}

// pipeline is the batches' connection. It sends many prepared statements in one round trip.
type pipeline struct {
	// config is nil once the store is closed.
	config *pgconn.Config
	conn   *pgconn.PgConn
	// prepared holds statements by their text, or by their variant.
	prepared map[any]*pgconn.StatementDescription
	encoded  arguments
}

func (p *pipeline) connected() bool { return p.conn != nil && !p.conn.IsClosed() }

func (p *pipeline) connect(ctx context.Context) (err error) {
	if p.config == nil {
		return sql.ErrConnDone
	}
	if len(p.prepared) >= maxPrepared {
		p.disconnect()
	}
	if !p.connected() {
		p.prepared = map[any]*pgconn.StatementDescription{}
		p.conn, err = pgconn.ConnectConfig(ctx, p.config)
	}
	return err
}

func (p *pipeline) disconnect() {
	if p.connected() {
		ctx, cancel := context.WithTimeout(context.Background(), pingTimeout)
		defer cancel()
		_ = p.conn.Close(ctx) // the socket is closed in any case
	}
}

func (p *pipeline) exec(ctx context.Context, query string) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	return p.conn.Exec(ctx, query).Close()
}

// queue adds a statement with the arguments that are in p.encoded.
func (p *pipeline) queue(ctx context.Context, batch *pgconn.Batch, key any, text func() string) (err error) {
	statement := p.prepared[key]
	if statement == nil {
		if statement, err = p.conn.Prepare(ctx, "pixonce"+strconv.Itoa(len(p.prepared)), text(), p.encoded.types); err != nil {
			return err
		}
		p.prepared[key] = statement
	}
	batch.ExecStatement(statement, p.encoded.values, binaryFormat, binaryFormat)
	return nil
}

func (p *pipeline) read(ctx context.Context, reads []read) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	var batch pgconn.Batch
	for _, r := range reads {
		p.encoded.set(r.args)
		if err := p.queue(ctx, &batch, r.query, func() string { return r.query }); err != nil {
			return err
		}
	}
	results := p.conn.ExecBatch(ctx, &batch)
	var undecoded error
	done := 0
	for ; results.NextResult(); done++ {
		rows, r := results.ResultReader(), reads[done]
		for rows.NextRow() {
			if r.targets != nil && undecoded == nil {
				undecoded = decodeRow(rows.Values(), r.targets)
				r.keep()
			}
		}
		_, _ = rows.Close() // results keeps its error
	}
	if err := results.Close(); err != nil {
		return err
	} else if done != len(reads) {
		return errors.New("the database left a query unanswered")
	}
	return undecoded
}

// commit sends the writes and COMMIT together. After an error the server skips the rest.
func (p *pipeline) commit(ctx context.Context, writes []write) error {
	timeout := answerTimeout
	for _, w := range writes {
		timeout += time.Duration(w.count) * timeoutPerRow
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var batch pgconn.Batch
	for _, w := range writes {
		v := p.encoded.setColumns(w)
		if err := p.queue(ctx, &batch, v, func() string { return postgresText(v) }); err != nil {
			return err
		}
	}
	p.encoded.set(nil)
	if err := p.queue(ctx, &batch, "COMMIT", func() string { return "COMMIT" }); err != nil {
		return err
	}
	return p.conn.ExecBatch(ctx, &batch).Close()
}

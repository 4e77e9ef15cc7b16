package store

import (
	"context"
	"database/sql"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// A checkpoint starts after about so many pages. A commit dirties some pages whatever it holds,
	// and then about one for every three rows.
	checkpointPages = 4000
	pagesPerCommit  = 15
	rowsPerPage     = 3

	// Behind a long read, each try costs as much as the log is long, and copies nothing.
	heldPause = time.Second
	// catchUps checkpoints after such a read leave the writer little to copy.
	catchUps = 3
	// The log's file is then cut back a step for each checkpoint, since the writer waits for the cut.
	usualLogBytes, logStepBytes = 128 << 20, 16 << 20
	frameBytes                  = 4096 + 24
)

// checkpointer copies the log into the database beside the writer, which then finds little left to
// copy, and so seldom keeps a payment waiting. It also tells the writer when to leave the log alone.
type checkpointer struct {
	// pool has one connection, apart from the writer's and as durable.
	pool *sql.DB

	pages atomic.Int64
	// behind is positive from when a long read holds the log until it has been copied.
	behind   atomic.Int64
	logBytes atomic.Int64
	// running is held during a checkpoint, and guards notBefore.
	running   sync.Mutex
	notBefore time.Time
}

// logSettings are the writer's wal_autocheckpoint, where zero is never, and its journal_size_limit.
type logSettings struct{ checkpointPages, bytes int64 }

func (c *checkpointer) forWriter() logSettings {
	settings := logSettings{5 * checkpointPages, max(c.logBytes.Load(), usualLogBytes)}
	if c.behind.Load() > 0 {
		settings.checkpointPages = 0
	}
	return settings
}

func (c *checkpointer) wrote(rows int) {
	if c.pages.Add(int64(pagesPerCommit+rows/rowsPerPage)) < checkpointPages || !c.running.TryLock() {
		return
	}
	c.pages.Store(0)
	go func() {
		defer c.running.Unlock()
		if time.Now().After(c.notBefore) {
			c.run()
		}
	}()
}

func (c *checkpointer) run() {
	var busy, logged, copied int64
	// The writer's own checkpoint makes up for a failure.
	_ = c.pool.QueryRowContext(context.Background(), "PRAGMA wal_checkpoint(PASSIVE)").Scan(&busy, &logged, &copied)
	c.logBytes.Store(max(c.logBytes.Load()-logStepBytes, logged*frameBytes))
	if logged-copied > 2*checkpointPages {
		c.behind.Store(catchUps)
		c.notBefore = time.Now().Add(heldPause)
	} else {
		c.behind.Add(-1)
	}
}

func (c *checkpointer) close() error {
	c.running.Lock()
	defer c.running.Unlock()
	if c.pool == nil {
		return nil
	}
	return c.pool.Close()
}

package store

import (
	"context"
	"database/sql"
	"sync"
	"sync/atomic"
)

const (
	// A checkpoint starts after about a fifth of the pages at which the writer makes one itself. A
	// commit dirties some pages whatever it holds, and then about one for every three rows.
	checkpointPages = 4000
	pagesPerCommit  = 15
	rowsPerPage     = 3
)

// checkpointer copies the log into the database beside the writer, which then finds little left to
// copy, and so seldom keeps a payment waiting. Nothing depends on it but speed.
type checkpointer struct {
	// pool has one connection, apart from the writer's and as durable.
	pool *sql.DB

	pages atomic.Int64
	// running is held during a checkpoint.
	running sync.Mutex
}

func (c *checkpointer) wrote(rows int) {
	if c.pages.Add(int64(pagesPerCommit+rows/rowsPerPage)) < checkpointPages || !c.running.TryLock() {
		return
	}
	c.pages.Store(0)
	go func() {
		defer c.running.Unlock()
		_, _ = c.pool.ExecContext(context.Background(), "PRAGMA wal_checkpoint(PASSIVE)") // the writer's own makes up for a failure
	}()
}

func (c *checkpointer) close() error {
	c.running.Lock()
	defer c.running.Unlock()
	if c.pool == nil {
		return nil
	}
	return c.pool.Close()
}

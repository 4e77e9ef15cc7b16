package store

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// frozenAfter is how long a lock's holder may keep the server waiting before it is thrown out.
	frozenAfter = 5 * time.Second
	// lockSlice is how long a writer queues before it looks for a frozen holder.
	lockSlice = time.Second

	// The first half of each lock's key: "pix" and a number. The second half stands for the schema.
	batchesLock = 0x70697801
	writesLock  = 0x70697802
)

type advisoryLock struct{ take string }

// advisoryLocks is the SQL for one schema's locks.
type advisoryLocks struct {
	batches, writes advisoryLock
	// evictFrozen ends a holder that stopped halfway through a pipeline, or does not read its results.
	// The server's own timeout covers neither. Its transaction rolls back, so this is always safe.
	evictFrozen string
}

func locksOf(schema string) advisoryLocks {
	key := crc32.ChecksumIEEE([]byte(schema)) >> 1
	const take = "SELECT pg_advisory_xact_lock(%d, %d)"
	return advisoryLocks{
		batches: advisoryLock{fmt.Sprintf(take, batchesLock, key)},
		writes:  advisoryLock{fmt.Sprintf(take, writesLock, key)},
		evictFrozen: fmt.Sprintf(`SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
			WHERE locktype = 'advisory' AND granted AND classid IN (%d, %d) AND objid = %d AND objsubid = 2
			AND database = datid AND datname = current_database() AND wait_event_type = 'Client'
			AND state_change < clock_timestamp() - interval '%d ms'`, batchesLock, writesLock, key, frozenAfter.Milliseconds()),
	}
}

// awaitTurn repeats a try that timed out on a lock, for long enough to outlast a frozen holder.
func awaitTurn(ctx context.Context, try func() error, evictFrozen func()) error {
	for start := time.Now(); ; evictFrozen() {
		err := try()
		if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != "55P03" {
			return err
		}
		if hasDeadlines(ctx) && time.Since(start) > frozenAfter+3*lockSlice {
			return fmt.Errorf("another writer is holding the database: %w", err)
		}
	}
}

// vitals is what each write transaction reads once it has its lock.
type vitals struct {
	now, timeline        int64
	durable, sameSession bool
}

// A reload can change fsync and synchronous_commit under an open connection, so each transaction sees
// to them.
func (p platform) vitalsQuery() string {
	return `SELECT
	set_config('pixonce.now', (extract(epoch FROM clock_timestamp()) * 1000000)::bigint::text, true)::bigint,
	` + p.timeline + `,
	` + isDurable + ` AND set_config('synchronous_commit',
		CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, true) <> '',
	coalesce(current_setting('pixonce.session', true), '') = pg_backend_pid()::text`
}

func (v *vitals) read(query string) read {
	return read{query: query, targets: []any{&v.now, &v.timeline, &v.durable, &v.sameSession}, keep: func() {}}
}

func (v *vitals) check() error {
	switch {
	case !v.durable:
		return errFsyncOff
	case !v.sameSession:
		return errPooled
	}
	return nil
}

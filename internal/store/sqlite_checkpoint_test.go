package store

import (
	"database/sql"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestTheWriterLeavesCheckpointsAloneBehindALongRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pixonce.db")
	s := opened(t, path)
	d := s.dialect.(*sqliteDialect)
	checkpointAt := func() (pages int) {
		d.checkpointer.running.Lock()
		d.checkpointer.run()
		d.checkpointer.notBefore = time.Time{}
		d.checkpointer.running.Unlock()
		addHistory(t, s, 1, 0)
		noError(t, d.writer.QueryRowContext(t.Context(), "PRAGMA wal_autocheckpoint").Scan(&pages))
		return pages
	}
	same(t, "at first", checkpointAt(), 5*checkpointPages)
	noError(t, s.snapshot(t.Context(), func(tx *sql.Tx) error {
		if _, err := gatewayOf(t.Context(), tx); err != nil {
			return err
		}
		_, err := s.change(t.Context(), "INSERT INTO payout_fingerprints VALUES (1, zeroblob($1))", usualLogBytes+logStepBytes)
		same(t, "during the read", checkpointAt(), 0)
		return err
	}))
	for range catchUps - 1 {
		same(t, "while the log is copied", checkpointAt(), 0)
	}
	same(t, "after that", checkpointAt(), 5*checkpointPages)
	log, err := os.Stat(path + "-wal")
	noError(t, err)
	same(t, "the log's file is back to its size", log.Size() <= usualLogBytes, true)
}

-- Format 1 has no check for a newer schema, and a node of it would send payouts that now wait for approval.
-- It reads this column in every batch, so the new name stops it.
ALTER TABLE gateway RENAME COLUMN timeline TO wal_timeline;

ALTER TABLE gateway ADD COLUMN feed_key {bytes} NOT NULL DEFAULT '';
ALTER TABLE gateway ADD COLUMN created_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE gateway ADD COLUMN place TEXT NOT NULL DEFAULT '';
ALTER TABLE gateway ADD COLUMN served_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE gateway ADD COLUMN excused BIGINT NOT NULL DEFAULT 0;
ALTER TABLE gateway ADD COLUMN started_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE gateway ADD COLUMN started_from BIGINT NOT NULL DEFAULT 0;
ALTER TABLE gateway ADD COLUMN new_until BIGINT NOT NULL DEFAULT 0;
ALTER TABLE gateway ADD COLUMN noticed_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE gateway ADD COLUMN cause TEXT NOT NULL DEFAULT '';
ALTER TABLE gateway ADD COLUMN proof TEXT NOT NULL DEFAULT '';
ALTER TABLE gateway ADD COLUMN unclaimed BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE gateway ADD COLUMN movements_kept BIGINT NOT NULL DEFAULT 0;
ALTER TABLE gateway ADD COLUMN loss_epoch BIGINT NOT NULL DEFAULT 0;
ALTER TABLE gateway ADD COLUMN loss_from BIGINT NOT NULL DEFAULT 0;
ALTER TABLE gateway ADD COLUMN loss_noticed_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE gateway ADD COLUMN loss_resumed_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE gateway ADD COLUMN loss_earlier_from BIGINT NOT NULL DEFAULT 0;
ALTER TABLE gateway ADD COLUMN loss_earlier_until BIGINT NOT NULL DEFAULT 0;
ALTER TABLE gateway ADD COLUMN loss_recent_from BIGINT NOT NULL DEFAULT 0;
ALTER TABLE gateway ADD COLUMN epoch_before BIGINT NOT NULL DEFAULT 0;

-- Format 1's secret is random, so it can sign cursors, and every copy of the database agrees on it. Its
-- nodes committed once a minute, so that much of the time since may not have been downtime.
UPDATE gateway SET feed_key = secret, served_at = committed_at, excused = 60000000, movements_kept = last_movement,
    created_at = COALESCE((SELECT created_at FROM operations WHERE seq = 1), committed_at);

-- Format 1 did not record when a recovery ended. It was no later than the last resume in the audit log.
UPDATE gateway SET loss_epoch = epoch, loss_from = rewound_to, loss_recent_from = rewound_to,
    loss_resumed_at = COALESCE((SELECT MAX(at) FROM audit_log WHERE action = 'gateway.resume' AND at >= rewound_to), committed_at)
    WHERE epoch > 0 AND NOT recovering;
UPDATE gateway SET noticed_at = loss_resumed_at, loss_noticed_at = loss_resumed_at;
-- Batches and payouts that were open at such a recovery need no confirmation now, as they needed none then. A payout
-- that had not yet been looked up since is put in doubt, by format 1's rule. The two tests of status match an index.
UPDATE payouts SET epoch = (SELECT epoch FROM gateway) WHERE fed = chunks AND NOT (SELECT recovering FROM gateway);
UPDATE progress SET epoch = g.epoch, in_doubt = in_doubt + 2, claimed_at = 0, sending = FALSE, lane = 3,
    doubt_since = CASE WHEN doubt_since BETWEEN 1 AND g.rewound_to THEN doubt_since ELSE g.rewound_to END
    FROM gateway g WHERE status <> 'SUCCEEDED' AND status = 'PENDING' AND progress.epoch < g.epoch AND NOT g.recovering;

-- A recovery that is under way begins again, under the present rules.
UPDATE gateway SET epoch = epoch + 1, noticed_at = committed_at, cause = 'declared' WHERE recovering;

ALTER TABLE providers ADD COLUMN retired_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE providers ADD COLUMN first_read_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE providers ADD COLUMN surplus BIGINT NOT NULL DEFAULT 0;
UPDATE providers SET surplus = drift WHERE drift > 0;
UPDATE providers SET first_read_at = COALESCE((SELECT since FROM watermarks WHERE provider_seq = seq), read_at) WHERE read_at > 0;

ALTER TABLE operations ADD COLUMN as_given TEXT NOT NULL DEFAULT '';

ALTER TABLE progress ADD COLUMN sent_at BIGINT NOT NULL DEFAULT 0;
UPDATE progress SET sent_at = updated_at WHERE status <> 'SUCCEEDED' AND status = 'PENDING' AND in_doubt > 0;
ALTER TABLE progress ADD COLUMN draft BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE progress ADD COLUMN key_id_taken BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE progress ADD COLUMN spelling TEXT NOT NULL DEFAULT '';
ALTER TABLE progress ADD COLUMN lost_since BIGINT NOT NULL DEFAULT 0;
ALTER TABLE progress ADD COLUMN doubt_epoch BIGINT NOT NULL DEFAULT 0;
ALTER TABLE progress ADD COLUMN resent BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE progress ADD COLUMN unasked BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE progress ADD COLUMN awaits TEXT NOT NULL DEFAULT '';
ALTER TABLE progress ADD COLUMN unconfirmed_epoch BIGINT NOT NULL DEFAULT 0;
ALTER TABLE progress ADD COLUMN overdrawn BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE progress ADD COLUMN overdraft_approved BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE progress ADD COLUMN approved_by TEXT NOT NULL DEFAULT '';
ALTER TABLE progress ADD COLUMN approved_why TEXT NOT NULL DEFAULT '';
CREATE INDEX progress_awaiting ON progress (operation_seq) WHERE awaits <> '';

ALTER TABLE accounts ADD COLUMN overdrawn BIGINT NOT NULL DEFAULT 0;
ALTER TABLE accounts ADD COLUMN sunk_epoch BIGINT NOT NULL DEFAULT 0;
CREATE INDEX accounts_sunk ON accounts (sunk_epoch) WHERE sunk_epoch > 0;

ALTER TABLE movements ADD COLUMN charge_id TEXT NOT NULL DEFAULT '';
ALTER TABLE movements ADD COLUMN took_key_id BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX movements_left_in_suspense ON movements (moved_at) WHERE direction = 'out' AND account = '@suspense';

-- Format 1 reported a refund from suspense under its key's id. Its wallet's debit needs another.
UPDATE movements SET took_key_id = TRUE WHERE direction = 'out' AND account = '@suspense' AND original <> '' AND operation_seq > 0;

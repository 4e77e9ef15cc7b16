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
ALTER TABLE gateway ADD COLUMN loss_earliest_from BIGINT NOT NULL DEFAULT 0;

-- Format 1's secret is random, so it can sign cursors, and every copy of the database agrees on it. Its
-- nodes committed once a minute, so that much of the time since may not have been downtime.
UPDATE gateway SET feed_key = secret, served_at = committed_at, excused = 60000000, movements_kept = last_movement,
    created_at = COALESCE((SELECT created_at FROM operations WHERE seq = 1), committed_at);

-- Format 1 did not record when a recovery ended. One that has ended is taken to have done so at once.
UPDATE gateway SET noticed_at = rewound_to, loss_epoch = epoch, loss_from = rewound_to, loss_noticed_at = rewound_to,
    loss_resumed_at = rewound_to, loss_earliest_from = rewound_to
    WHERE epoch > 0 AND NOT recovering;
-- One that is under way begins again, under the present rules.
UPDATE gateway SET epoch = epoch + 1, noticed_at = committed_at, cause = 'declared' WHERE recovering;

ALTER TABLE providers ADD COLUMN retired_at BIGINT NOT NULL DEFAULT 0;

ALTER TABLE operations ADD COLUMN as_given TEXT NOT NULL DEFAULT '';

ALTER TABLE progress ADD COLUMN draft BOOLEAN NOT NULL DEFAULT FALSE;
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

ALTER TABLE accounts ADD COLUMN overdrawn BIGINT NOT NULL DEFAULT 0;
ALTER TABLE accounts ADD COLUMN sunk_epoch BIGINT NOT NULL DEFAULT 0;
CREATE INDEX accounts_sunk ON accounts (sunk_epoch) WHERE sunk_epoch > 0;

ALTER TABLE movements ADD COLUMN charge_id TEXT NOT NULL DEFAULT '';
ALTER TABLE movements ADD COLUMN took_key_id BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX movements_left_in_suspense ON movements (moved_at) WHERE direction = 'out' AND account = '@suspense';

-- Format 1 reported a refund from suspense under its key's id. Its wallet's debit needs another.
UPDATE movements SET took_key_id = TRUE WHERE direction = 'out' AND account = '@suspense' AND original <> '' AND operation_seq > 0;

-- A pause that is in force goes on stopping charges, as it did.
ALTER TABLE gateway ADD COLUMN charges_paused BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE gateway SET charges_paused = paused;
ALTER TABLE gateway ADD COLUMN clock_was_at BIGINT NOT NULL DEFAULT 0;

ALTER TABLE providers ADD COLUMN disproved BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE providers ADD COLUMN allowance BIGINT NOT NULL DEFAULT 0;
ALTER TABLE providers ADD COLUMN assigned_drift {uuid} NOT NULL DEFAULT {nil};
ALTER TABLE providers ADD COLUMN in_transit BIGINT NOT NULL DEFAULT 0;
UPDATE providers SET in_transit = (
    SELECT COALESCE(SUM(o.amount), 0) FROM progress p JOIN operations o ON o.seq = p.operation_seq
    WHERE p.status <> 'SUCCEEDED' AND p.status = 'PENDING' AND p.provider_seq = providers.seq
        AND o.kind <> 'deposit' AND (p.in_doubt > 0 OR p.acknowledged) AND NOT p.draft);

ALTER TABLE progress ADD COLUMN prompted_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE progress ADD COLUMN announced TEXT NOT NULL DEFAULT '';
ALTER TABLE progress ADD COLUMN notice_code TEXT NOT NULL DEFAULT '';
ALTER TABLE progress ADD COLUMN payer_unverified BOOLEAN NOT NULL DEFAULT FALSE;

-- Charges that wait to be sent get a lane of their own.
UPDATE progress SET lane = 5
    WHERE status <> 'SUCCEEDED' AND status = 'PENDING' AND lane = 1 AND (SELECT kind FROM operations WHERE seq = operation_seq) = 'deposit';

ALTER TABLE movements ADD COLUMN unconfirmed BOOLEAN NOT NULL DEFAULT FALSE;

ALTER TABLE cases ADD COLUMN related {uuid} NOT NULL DEFAULT {nil};
ALTER TABLE cases ADD COLUMN taken_back BIGINT NOT NULL DEFAULT 0;

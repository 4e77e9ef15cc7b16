-- A bulk payout. Its money is in the operations that name it; the tallies here only follow their events.
CREATE TABLE payouts (
    seq             {key},
    name            TEXT NOT NULL UNIQUE,
    digest          TEXT NOT NULL,
    row_count       BIGINT NOT NULL,
    total           BIGINT NOT NULL,
    chunks          BIGINT NOT NULL,
    created_by      TEXT NOT NULL,
    created_at      BIGINT NOT NULL,

    revision        BIGINT NOT NULL,
    epoch           BIGINT NOT NULL,
    ask_first       BOOLEAN NOT NULL,
    in_recovery     BOOLEAN NOT NULL,
    fed             BIGINT NOT NULL,
    waiting         TEXT NOT NULL,
    last_event      BIGINT NOT NULL,
    succeeded_count BIGINT NOT NULL,
    succeeded_total BIGINT NOT NULL,
    failed_count    BIGINT NOT NULL,
    failed_total    BIGINT NOT NULL,
    cancelled_count BIGINT NOT NULL,
    cancelled_total BIGINT NOT NULL,
    refused_count   BIGINT NOT NULL,
    refused_total   BIGINT NOT NULL,
    finished_at     BIGINT NOT NULL
);

CREATE INDEX payouts_open ON payouts (seq) WHERE finished_at = 0;
CREATE INDEX payouts_by_time ON payouts (created_at);

-- Rows are kept a few hundred to a chunk, so that the largest batch is stored in one short transaction.
CREATE TABLE payout_chunks (
    payout_seq BIGINT NOT NULL,
    number     BIGINT NOT NULL,
    content    {bytes} NOT NULL,
    PRIMARY KEY (payout_seq, number)
);

CREATE TABLE payout_fingerprints (
    payout_seq  {key},
    fingerprint {bytes} NOT NULL
);

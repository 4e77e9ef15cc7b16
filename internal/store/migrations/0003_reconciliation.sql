-- A lease spares nodes from doing the same background work. Nothing is unsafe when two hold one.
CREATE TABLE leases (
    name       TEXT NOT NULL PRIMARY KEY,
    holder     TEXT NOT NULL,
    expires_at BIGINT NOT NULL
) {clustered};

CREATE TABLE watermarks (
    provider_seq {key},
    since        BIGINT NOT NULL,
    through      BIGINT NOT NULL,
    deep_at      BIGINT NOT NULL,
    scheduled_at BIGINT NOT NULL
);

CREATE TABLE reconciliations (
    seq        {key},
    keep_until BIGINT NOT NULL,
    report     TEXT NOT NULL
);

CREATE INDEX reconciliations_by_expiry ON reconciliations (keep_until);

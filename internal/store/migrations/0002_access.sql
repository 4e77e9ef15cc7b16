-- A key's secret is never stored, only its SHA-256. A revoked key keeps its row, for the audit log's sake.
CREATE TABLE api_keys (
    id         TEXT NOT NULL PRIMARY KEY,
    hash       {bytes} NOT NULL,
    name       TEXT NOT NULL,
    role       TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    revoked_at BIGINT NOT NULL
);

CREATE TABLE audit_log (
    seq     {key},
    at      BIGINT NOT NULL,
    who     TEXT NOT NULL,
    action  TEXT NOT NULL,
    subject TEXT NOT NULL,
    detail  TEXT NOT NULL
);
CREATE INDEX audit_log_by_subject ON audit_log (subject);

-- A session's token is never stored, only its SHA-256.
CREATE TABLE sessions (
    hash       {bytes} NOT NULL PRIMARY KEY,
    key_id     TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE INDEX sessions_by_expiry ON sessions (expires_at);

-- Finds a Pix by the person on its other side, where no operation need name that person.
CREATE INDEX movements_by_party ON movements ((seq / 4096), counterparty)
    WHERE counterparty <> '' AND (direction = 'in' OR operation_seq = 0);

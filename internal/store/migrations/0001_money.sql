-- Times are microseconds since 1970, and amounts are centavos. No column is ever NULL: zero or the
-- empty string means "none". Sequence numbers are dense, and are given out under the writer lock.

CREATE TABLE gateway (
    id             {key} CHECK (id = 1),
    secret         {bytes} NOT NULL,
    mode           TEXT NOT NULL,
    paused         BOOLEAN NOT NULL,
    recovering     BOOLEAN NOT NULL,
    epoch          BIGINT NOT NULL,
    rewound_to     BIGINT NOT NULL,
    timeline       BIGINT NOT NULL,
    commits        BIGINT NOT NULL,
    committed_at   BIGINT NOT NULL,
    last_operation BIGINT NOT NULL,
    last_movement  BIGINT NOT NULL,
    last_event     BIGINT NOT NULL,
    last_case      BIGINT NOT NULL
);

CREATE TABLE providers (
    seq             {key},
    name            TEXT NOT NULL,
    account         TEXT NOT NULL UNIQUE,
    checked_at      BIGINT NOT NULL,
    open_operations BIGINT NOT NULL,
    starved         BIGINT NOT NULL,
    open_in         BIGINT NOT NULL,
    open_out        BIGINT NOT NULL,
    total_in        BIGINT NOT NULL,
    total_out       BIGINT NOT NULL,
    failing_since   BIGINT NOT NULL,
    recovered_at    BIGINT NOT NULL,
    balance         BIGINT NOT NULL,
    read_at         BIGINT NOT NULL,
    offset_low      BIGINT NOT NULL,
    offset_high     BIGINT NOT NULL,
    drift           BIGINT NOT NULL,
    drift_since     BIGINT NOT NULL,
    down_case       {uuid} NOT NULL,
    no_balance_case {uuid} NOT NULL,
    drift_case      {uuid} NOT NULL
);

-- What was asked for. It changes only when an id that was cancelled unseen is then created.
CREATE TABLE operations (
    seq            {key},
    external_id    TEXT NOT NULL,
    provider_key   {uuid} NOT NULL,
    created_at     BIGINT NOT NULL,

    kind           TEXT NOT NULL,
    amount         BIGINT NOT NULL,
    wallet         TEXT NOT NULL,
    to_wallet      TEXT NOT NULL,
    pix_key_type   TEXT NOT NULL,
    pix_key        TEXT NOT NULL,
    tax_id         TEXT NOT NULL,
    original       TEXT NOT NULL,
    expires_in     BIGINT NOT NULL,
    description    TEXT NOT NULL,
    metadata       TEXT NOT NULL,
    asked_provider TEXT NOT NULL,
    account        TEXT NOT NULL,
    provider       TEXT NOT NULL,
    batch          TEXT NOT NULL,
    preempted      BOOLEAN NOT NULL
);

-- One operation for each provider key, and so for each externalId that is a UUID: it is its own key.
CREATE UNIQUE INDEX operations_by_key ON operations (provider_key);
CREATE UNIQUE INDEX operations_by_id ON operations (external_id)
    WHERE external_id NOT LIKE '________-____-____-____-____________';
CREATE INDEX operations_by_batch ON operations (batch, seq) WHERE batch <> '';

-- These lead with a run of 4,096 operations, so an insert touches only recent pages however large
-- the table grows. A search probes each run in turn. Each is partial, so that no other search can
-- choose it for its first column alone.
CREATE INDEX operations_by_account ON operations ((seq / 4096), account) WHERE account <> '';
CREATE INDEX operations_by_target ON operations ((seq / 4096), to_wallet) WHERE to_wallet <> '';
CREATE INDEX operations_by_pix_key ON operations ((seq / 4096), pix_key) WHERE pix_key <> '';
CREATE INDEX operations_by_tax_id ON operations ((seq / 4096), tax_id) WHERE tax_id <> '';

-- One row for each operation. It stands apart because PostgreSQL adds each new version of a row to
-- every index of its table.
CREATE TABLE progress (
    operation_seq  {key},
    provider_seq   BIGINT NOT NULL,

    status         TEXT NOT NULL,
    end_to_end_id  TEXT NOT NULL,
    br_code        TEXT NOT NULL,
    expires_at     BIGINT NOT NULL,
    failure        TEXT NOT NULL,
    provider_code  TEXT NOT NULL,
    due_at         BIGINT NOT NULL,
    lane           BIGINT NOT NULL,
    waits          BIGINT NOT NULL,
    calls          BIGINT NOT NULL,
    claimed_at     BIGINT NOT NULL,
    sending        BOOLEAN NOT NULL,
    in_doubt       BIGINT NOT NULL,
    doubt_since    BIGINT NOT NULL,
    acknowledged   BOOLEAN NOT NULL,
    refused        BOOLEAN NOT NULL,
    starved        BOOLEAN NOT NULL,
    waiting_since  BIGINT NOT NULL,
    review         TEXT NOT NULL,
    has_cases      BOOLEAN NOT NULL,
    epoch          BIGINT NOT NULL,
    steps          BIGINT NOT NULL,
    last_event     BIGINT NOT NULL,
    updated_at     BIGINT NOT NULL
);

CREATE INDEX progress_due ON progress (provider_seq, lane, due_at) WHERE due_at > 0;
CREATE INDEX progress_by_status ON progress (status, operation_seq) WHERE status <> 'SUCCEEDED';

CREATE TABLE steps (
    operation_seq BIGINT NOT NULL,
    number        BIGINT NOT NULL,
    at            BIGINT NOT NULL,
    source        TEXT NOT NULL,
    type          TEXT NOT NULL,
    call          BIGINT NOT NULL,
    code          TEXT NOT NULL,
    detail        TEXT NOT NULL,
    PRIMARY KEY (operation_seq, number)
) {clustered};

CREATE TABLE movements (
    seq           {key},
    end_to_end_id TEXT NOT NULL,
    direction     TEXT NOT NULL,
    amount        BIGINT NOT NULL CHECK (amount > 0),
    original      TEXT NOT NULL,
    provider_seq  BIGINT NOT NULL,
    provider      TEXT NOT NULL,
    counterparty  TEXT NOT NULL,
    moved_at      BIGINT NOT NULL,

    provider_key  {uuid} NOT NULL,
    operation_seq BIGINT NOT NULL,
    account       TEXT NOT NULL,
    reserved      BIGINT NOT NULL CHECK (reserved >= 0),
    parked        BOOLEAN NOT NULL,
    placement     TEXT NOT NULL
);

-- A Pix is booked once: a second booking cannot commit, whatever the code above it believes.
CREATE UNIQUE INDEX movements_once ON movements (end_to_end_id, direction);
CREATE INDEX movements_by_original ON movements (original) WHERE original <> '';
CREATE INDEX movements_astray ON movements (provider_key) WHERE operation_seq = 0;
CREATE INDEX movements_by_time ON movements (moved_at);

CREATE TABLE accounts (
    id         TEXT NOT NULL PRIMARY KEY,
    balance    BIGINT NOT NULL,
    held       BIGINT NOT NULL CHECK (held >= 0),
    last_entry BIGINT NOT NULL
) {clustered};

-- The feed and the ledger. A row is never changed.
CREATE TABLE events (
    seq           {key},
    id            {uuid} NOT NULL,
    type          TEXT NOT NULL,
    at            BIGINT NOT NULL,
    operation_seq BIGINT NOT NULL,
    status        TEXT NOT NULL,
    stage         TEXT NOT NULL,
    previous      BIGINT NOT NULL,
    movement_seq  BIGINT NOT NULL,
    account       TEXT NOT NULL,
    amount        BIGINT NOT NULL,
    case_seq      BIGINT NOT NULL,

    -- The ledger entry that the event reports, if any. Each side points to its account's entry
    -- before, so a statement needs no index that grows in ten thousand places at once.
    booked        BIGINT NOT NULL,
    from_account  TEXT NOT NULL,
    from_balance  BIGINT NOT NULL,
    from_previous BIGINT NOT NULL,
    to_account    TEXT NOT NULL,
    to_balance    BIGINT NOT NULL,
    to_previous   BIGINT NOT NULL,
    CHECK (booked >= 0 AND (booked = 0) = (from_account = '') AND (booked = 0) = (to_account = ''))
);

CREATE TABLE cases (
    seq             {key},
    id              {uuid} NOT NULL UNIQUE,
    type            TEXT NOT NULL,
    provider_seq    BIGINT NOT NULL,
    provider        TEXT NOT NULL,
    provider_key    {uuid} NOT NULL,
    operation_seq   BIGINT NOT NULL,
    end_to_end_id   TEXT NOT NULL,
    direction       TEXT NOT NULL,
    movement_seq    BIGINT NOT NULL,
    opened_at       BIGINT NOT NULL,
    evidence        TEXT NOT NULL,

    amount          BIGINT NOT NULL,
    action          TEXT NOT NULL,
    reason          TEXT NOT NULL,
    paid_by         TEXT NOT NULL,
    assigned_wallet TEXT NOT NULL,
    resolved_by     TEXT NOT NULL,
    resolved_at     BIGINT NOT NULL
);

CREATE INDEX cases_open ON cases (seq) WHERE resolved_at = 0;
CREATE INDEX cases_by_operation ON cases (operation_seq) WHERE operation_seq > 0;
CREATE INDEX cases_by_movement ON cases (movement_seq) WHERE movement_seq > 0;

CREATE TABLE days (
    number       BIGINT NOT NULL,
    provider_seq BIGINT NOT NULL,
    total_in     BIGINT NOT NULL,
    total_out    BIGINT NOT NULL,
    count_in     BIGINT NOT NULL,
    count_out    BIGINT NOT NULL,
    PRIMARY KEY (number, provider_seq)
) {clustered};

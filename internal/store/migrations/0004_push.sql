-- Each event up to "through" has either been accepted by the subscriber, or has a row in push_failures.
CREATE TABLE subscribers (
    name    TEXT NOT NULL PRIMARY KEY,
    through BIGINT NOT NULL
) {clustered};

-- due_at is 0 once retries have ended, and 1 after an admin has asked for the event to be sent again.
CREATE TABLE push_failures (
    subscriber TEXT NOT NULL,
    event_seq  BIGINT NOT NULL,
    event_id   TEXT NOT NULL,
    attempts   BIGINT NOT NULL,
    first_at   BIGINT NOT NULL,
    due_at     BIGINT NOT NULL,
    cause      TEXT NOT NULL,
    PRIMARY KEY (subscriber, event_seq)
) {clustered};

CREATE INDEX push_failures_due ON push_failures (subscriber, due_at);
CREATE INDEX push_failures_by_event ON push_failures (event_id);

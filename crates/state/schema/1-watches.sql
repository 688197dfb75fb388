-- A repository's name is in lower case here, since GitHub ignores case. Times are milliseconds since 1970.

-- One row for each pull request that was ever watched. Its counts outlive its watches.
CREATE TABLE gates (
    repository TEXT NOT NULL,
    number INTEGER NOT NULL,
    ledger TEXT,
    poll_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    PRIMARY KEY (repository, number)
) STRICT;

CREATE TABLE watches (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    repository TEXT NOT NULL,
    number INTEGER NOT NULL,
    name TEXT,
    watcher TEXT NOT NULL,
    acknowledged INTEGER NOT NULL DEFAULT 0,
    has_ended INTEGER NOT NULL DEFAULT 0,
    idle INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT;
CREATE INDEX watches_by_pull_request ON watches (repository, number);

CREATE TABLE watch_events (
    watch INTEGER NOT NULL REFERENCES watches (id) ON DELETE CASCADE,
    event INTEGER NOT NULL REFERENCES events (id) ON DELETE CASCADE,
    PRIMARY KEY (watch, event)
) STRICT;
CREATE INDEX watch_events_by_event ON watch_events (event);

-- A settled delivery keeps its id, by which a redelivery is known, and loses its payload and due time.
CREATE TABLE deliveries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    guid TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    payload TEXT,
    received_at INTEGER NOT NULL,
    due_at INTEGER,
    tries INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX unsettled_deliveries ON deliveries (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX deliveries_by_age ON deliveries (received_at);

-- Times are milliseconds since 1970. Money is millionths of a US dollar.

CREATE TABLE tasks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    target TEXT NOT NULL,
    -- In lower case, and empty where no worker should take the task.
    repository TEXT NOT NULL,
    stage TEXT NOT NULL,
    outcome TEXT,
    checkpoint TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    -- Zero means at once.
    due_at INTEGER NOT NULL,
    -- Its place in the queue, which keeps one repository's burst from delaying the others.
    turn INTEGER NOT NULL,
    -- What its next stage takes: 'nothing', 'sandbox' or 'docker'.
    needs TEXT NOT NULL,
    fence INTEGER NOT NULL DEFAULT 0,
    leased_until INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX tasks_by_target ON tasks (target, id);
CREATE INDEX open_tasks_by_turn ON tasks (needs, turn) WHERE outcome IS NULL;
CREATE INDEX open_tasks_by_repository ON tasks (repository, turn) WHERE outcome IS NULL;

CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    task INTEGER REFERENCES tasks (id) ON DELETE CASCADE,
    at INTEGER NOT NULL,
    kind TEXT NOT NULL,
    data TEXT NOT NULL
) STRICT;
CREATE INDEX events_by_task ON events (task, id);

CREATE TABLE remembered (
    project TEXT NOT NULL,
    signature TEXT NOT NULL,
    patch TEXT NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (project, signature)
) STRICT;

CREATE TABLE spending (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    task INTEGER NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    at INTEGER NOT NULL,
    cost INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL DEFAULT 0,
    cached_tokens INTEGER NOT NULL DEFAULT 0,
    output_tokens INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX spending_by_task ON spending (task);
CREATE INDEX spending_by_time ON spending (at);

CREATE TABLE repositories (
    name TEXT PRIMARY KEY,
    due_at INTEGER NOT NULL DEFAULT 0,
    fence INTEGER NOT NULL DEFAULT 0,
    leased_until INTEGER NOT NULL DEFAULT 0,
    -- Rises with each webhook, so that one which arrives during a poll brings another.
    wakes INTEGER NOT NULL DEFAULT 0,
    polled_at INTEGER,
    failures INTEGER NOT NULL DEFAULT 0,
    error TEXT,
    notes TEXT NOT NULL DEFAULT 'null'
) STRICT;
CREATE INDEX repositories_by_due_time ON repositories (due_at);

-- The repositories of one configuration. Workers with the same list share its rows.
CREATE TABLE rosters (
    roster TEXT NOT NULL,
    repository TEXT NOT NULL,
    PRIMARY KEY (roster, repository)
) STRICT;

CREATE TABLE workers (
    name TEXT PRIMARY KEY,
    roster TEXT NOT NULL,
    has_docker INTEGER NOT NULL,
    started_at INTEGER NOT NULL,
    seen_at INTEGER NOT NULL,
    alive_until INTEGER NOT NULL,
    status TEXT NOT NULL
) STRICT;

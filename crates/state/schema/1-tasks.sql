-- Times are milliseconds since 1970. Money is millionths of a US dollar.

CREATE TABLE tasks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    target TEXT NOT NULL,
    stage TEXT NOT NULL,
    outcome TEXT,
    checkpoint TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    due_at INTEGER NOT NULL,
    fence INTEGER NOT NULL DEFAULT 0,
    leased_until INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX tasks_by_target ON tasks (target, id);
CREATE INDEX open_tasks_by_due_time ON tasks (due_at) WHERE outcome IS NULL;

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

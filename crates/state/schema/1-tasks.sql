-- Times are milliseconds since 1970. Money is millionths of a US dollar.

CREATE TABLE tasks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    target TEXT NOT NULL,
    -- In lower case, and empty where no worker should take the task.
    repository TEXT NOT NULL,
    stage TEXT NOT NULL,
    outcome TEXT,
    -- Whose move it is: 'machine', 'person' or nobody's.
    concern TEXT,
    headline TEXT NOT NULL DEFAULT '{}',
    search_text TEXT NOT NULL DEFAULT '',
    -- Its ending, as the tallies count it.
    tallied TEXT,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    -- Zero means at once.
    due_at INTEGER NOT NULL,
    -- Its place in the queue, which keeps one repository's burst from delaying the others.
    turn INTEGER NOT NULL,
    -- What its next stage takes: 'nothing', 'sandbox' or 'docker'.
    needs TEXT NOT NULL,
    fence INTEGER NOT NULL DEFAULT 0,
    leased_until INTEGER NOT NULL DEFAULT 0,
    -- Last, because SQLite reads through a long column to reach those after it.
    checkpoint TEXT NOT NULL
) STRICT;
CREATE INDEX tasks_by_target ON tasks (target, id);
CREATE INDEX open_tasks_by_turn ON tasks (needs, turn) WHERE outcome IS NULL;
CREATE INDEX open_tasks_by_repository ON tasks (repository, turn) WHERE outcome IS NULL;
CREATE INDEX tasks_by_repository ON tasks (repository, id);
CREATE INDEX tasks_by_stage ON tasks (stage, id);
CREATE INDEX ended_tasks ON tasks (outcome, id) WHERE outcome IS NOT NULL;
CREATE INDEX open_tasks ON tasks (id) WHERE outcome IS NULL;
CREATE INDEX red_tasks ON tasks (id) WHERE concern IS NOT NULL AND repository <> '';
CREATE INDEX tasks_at_work ON tasks (id) WHERE concern = 'machine';
CREATE INDEX tasks_for_a_person ON tasks (id) WHERE concern = 'person';

CREATE TABLE notes (
    task INTEGER NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    number INTEGER NOT NULL,
    at INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (task, number)
) STRICT;

-- The signatures and flaky tests of each task.
CREATE TABLE occurrences (
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    task INTEGER NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    PRIMARY KEY (kind, name, task)
) STRICT;
CREATE INDEX occurrences_by_task ON occurrences (task);

-- How many tasks have had each of them.
CREATE TABLE recurrences (
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    label TEXT NOT NULL,
    tasks INTEGER NOT NULL,
    last_task INTEGER NOT NULL,
    last_at INTEGER NOT NULL,
    PRIMARY KEY (kind, name)
) STRICT;
CREATE INDEX recurrences_by_rank ON recurrences (kind, tasks, last_at);

-- Sums for charts and metrics. Days count from 1970 in UTC, and day zero is all time.
CREATE TABLE tallies (
    day INTEGER NOT NULL,
    measure TEXT NOT NULL,
    label TEXT NOT NULL,
    amount INTEGER NOT NULL,
    PRIMARY KEY (day, measure, label)
) STRICT;

CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    task INTEGER REFERENCES tasks (id) ON DELETE CASCADE,
    at INTEGER NOT NULL,
    kind TEXT NOT NULL,
    -- The watch that its data names.
    about_watch INTEGER,
    data TEXT NOT NULL
) STRICT;
CREATE INDEX events_by_task ON events (task, id);
CREATE INDEX events_by_watch ON events (about_watch, kind, id) WHERE about_watch IS NOT NULL;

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

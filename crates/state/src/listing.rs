//! Lists and counts of tasks, at a cost that does not grow with the store.

use ci_heal_types::{Outcome, Stage, TaskId};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::backend::Access;
use crate::{Concern, Error, Headline, RecurringKind, Store};

/// The most tasks that one page looks through, for the filters that no index answers.
pub const SEARCH_WINDOW: u32 = 1000;
/// The same among the tasks that an index has picked. They lie far apart, so each costs more to read.
const PICKED_WINDOW: u32 = 250;
const MOST_WORDS: usize = 8;

type Row = (TaskId, Stage, Option<Outcome>, Option<Concern>, String, String, i64);

/// Tasks by where they stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    /// Those that have not ended.
    Open,
    /// Those on GitHub that are someone's concern.
    Red,
    /// The machine's concern.
    Working,
    /// A person's concern.
    Person,
}

impl Standing {
    /// Each has a partial index with this very condition.
    fn condition(self) -> &'static str {
        match self {
            Self::Open => "outcome IS NULL",
            Self::Red => "concern IS NOT NULL AND repository <> ''",
            Self::Working => "concern = 'machine'",
            Self::Person => "concern = 'person'",
        }
    }
}

/// Which tasks to list. All that is given must hold.
#[derive(Clone, Debug, Default)]
pub struct TaskFilter {
    /// One of their failures has this signature.
    pub signature: Option<String>,
    /// Where they stand.
    pub standing: Option<Standing>,
    /// Their repository.
    pub repository: Option<String>,
    /// Their next stage.
    pub stage: Option<Stage>,
    /// How they ended.
    pub outcome: Option<Outcome>,
    /// Words, each of which their summary holds.
    pub search: String,
    /// They are older than this one.
    pub before: Option<TaskId>,
}

/// A task in a list.
#[derive(Clone, Debug)]
pub struct ListedTask {
    /// Its number.
    pub id: TaskId,
    /// The stage that runs next.
    pub stage: Stage,
    /// How it ended.
    pub outcome: Option<Outcome>,
    /// Whose move it is.
    pub concern: Option<Concern>,
    /// What it is about.
    pub headline: Headline,
    /// When it was last saved, in milliseconds since 1970.
    pub updated_at: i64,
}

/// A page of tasks, newest first.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// The tasks. There may be few or none although `next` is set, where [`SEARCH_WINDOW`] ended the search.
    pub tasks: Vec<ListedTask>,
    /// The `before` of the next page.
    pub next: Option<TaskId>,
}

/// Something that tasks share, and how many do.
#[derive(Clone, Debug, Deserialize)]
pub struct Recurrence {
    /// What makes it the same.
    pub name: String,
    /// What a person would call it.
    pub label: String,
    /// How many tasks have had it.
    pub tasks: u64,
    /// The last of them.
    pub last_task: TaskId,
    /// When that was, in milliseconds since 1970.
    pub last_at: i64,
}

/// The workers' open tasks at one stage.
#[derive(Clone, Debug, Deserialize)]
pub struct Backlog {
    /// The stage.
    pub stage: Stage,
    /// How many there are.
    pub open: i64,
    /// How many of them are due, and held by no worker.
    pub due: i64,
    /// The age of the oldest, in milliseconds.
    pub oldest: i64,
    /// The longest that one of them has been due, in milliseconds.
    pub longest_due: i64,
}

/// A filter as SQL: the stretch of one index that is walked, and the conditions on what is found there.
struct Walk {
    stretch: String,
    stretch_parameters: usize,
    window: u32,
    conditions: Vec<String>,
    parameters: Vec<Value>,
}

impl Walk {
    fn new(filter: &TaskFilter) -> Self {
        let before = json!(filter.before.unwrap_or(TaskId(i64::MAX)));
        let (mut conditions, mut parameters) = (Vec::new(), vec![before]);
        let mut require = |condition: &str, value: Option<Value>| {
            parameters.extend(value);
            conditions.push((
                condition.replace('?', &format!("${}", parameters.len())),
                parameters.len(),
            ));
        };
        // The one that is likely to match the fewest comes first.
        let open_stage = filter.stage.filter(|stage| *stage != Stage::Outcome);
        filter.signature.iter().for_each(|name| require("name = ?", Some(json!(name))));
        filter.standing.iter().for_each(|standing| require(standing.condition(), None));
        open_stage.iter().for_each(|stage| require("stage = ?", Some(json!(stage))));
        filter
            .repository
            .iter()
            .for_each(|name| require("repository = ?", Some(json!(name.to_lowercase()))));
        filter.outcome.iter().for_each(|outcome| require("outcome = ?", Some(json!(outcome))));
        if filter.stage == Some(Stage::Outcome) {
            require("stage = ?", Some(json!(Stage::Outcome)));
        }
        let window = if conditions.is_empty() { SEARCH_WINDOW } else { PICKED_WINDOW };
        let (first, stretch_parameters) =
            if conditions.is_empty() { ("1 = 1".to_owned(), 1) } else { conditions.remove(0) };
        let mut conditions: Vec<String> = conditions.into_iter().map(|(text, _)| text).collect();
        for word in filter.search.to_lowercase().split_whitespace().take(MOST_WORDS) {
            let word = word.replace('!', "!!").replace('%', "!%").replace('_', "!_");
            parameters.push(json!(format!("%{word}%")));
            conditions.push(format!("search_text LIKE ${} ESCAPE '!'", parameters.len()));
        }
        let stretch = match filter.signature {
            Some(_) => format!(
                "occurrences JOIN tasks ON id = task WHERE kind = 'signature' AND {first} AND task < $1 ORDER BY task DESC"
            ),
            None => format!("tasks WHERE {first} AND id < $1 ORDER BY id DESC"),
        };
        Self { stretch, stretch_parameters, window, conditions, parameters }
    }
}

impl Store {
    /// Up to `limit` tasks that match.
    pub async fn list(&self, filter: &TaskFilter, limit: u32) -> Result<Listing, Error> {
        const COLUMNS: &str = "id, stage, outcome, concern, target, headline, updated_at";
        let Walk { stretch, stretch_parameters, window, conditions, parameters } =
            Walk::new(filter);
        let (limit, mut transaction) = (limit as usize, self.0.begin(Access::Read).await?);
        let sql = match conditions.as_slice() {
            [] => format!("SELECT {COLUMNS} FROM {stretch} LIMIT {}", limit + 1),
            _ => format!(
                "SELECT {COLUMNS} FROM (SELECT {COLUMNS}, repository, search_text FROM {stretch} LIMIT {window}) AS seen
                 WHERE {} ORDER BY id DESC LIMIT {}",
                conditions.join(" AND "),
                limit + 1
            ),
        };
        let mut rows: Vec<Row> = transaction.all(&sql, json!(parameters)).await?;
        let mut next = None;
        if rows.len() > limit {
            rows.truncate(limit);
            next = rows.last().map(|row| row.0);
        } else if !conditions.is_empty() {
            let sql = format!("SELECT id FROM {stretch} LIMIT 2 OFFSET {}", window - 1);
            let edge: Vec<(TaskId,)> =
                transaction.all(&sql, json!(parameters[..stretch_parameters])).await?;
            next = edge.first().filter(|_| edge.len() > 1).map(|(last_seen,)| *last_seen);
        }
        let listed = |(id, stage, outcome, concern, target, headline, updated_at): Row| {
            let mut headline: Headline = serde_json::from_str(&headline)?;
            if headline.subject.is_empty() {
                headline.subject = target;
            }
            Ok(ListedTask { id, stage, outcome, concern, headline, updated_at })
        };
        Ok(Listing { tasks: rows.into_iter().map(listed).collect::<Result<_, Error>>()?, next })
    }

    /// How many tasks stand so, counted no further than `most`.
    pub async fn count(&self, standing: Standing, most: u32) -> Result<u32, Error> {
        let sql = format!(
            "SELECT COUNT(*) FROM (SELECT id FROM tasks WHERE {} ORDER BY id DESC LIMIT $1) AS counted",
            standing.condition()
        );
        let (count,) =
            self.0.begin(Access::Read).await?.first(&sql, json!([most])).await?.unwrap_or_default();
        Ok(count)
    }

    /// Up to `limit` things of a kind, those that most tasks share first.
    pub async fn recurrences(
        &self,
        kind: RecurringKind,
        limit: u32,
    ) -> Result<Vec<Recurrence>, Error> {
        let sql = "SELECT name, label, tasks, last_task, last_at FROM recurrences WHERE kind = $1
                   ORDER BY tasks DESC, last_at DESC LIMIT $2";
        self.0.begin(Access::Read).await?.all(sql, json!([kind, limit])).await
    }

    /// The workers' queue, for each stage that has an open task. It reads every open task, and no other.
    pub async fn backlog(&self) -> Result<Vec<Backlog>, Error> {
        let mut transaction = self.0.begin(Access::Read).await?;
        let sql = "SELECT stage, COUNT(*), COUNT(due_since), $1 - MIN(created_at), $1 - COALESCE(MIN(due_since), $1) FROM (
                       SELECT stage, created_at, CASE WHEN due_at > $1 OR leased_until > $1 THEN NULL
                           WHEN due_at > updated_at THEN due_at ELSE updated_at END AS due_since
                       FROM tasks WHERE outcome IS NULL AND repository <> '' ORDER BY id DESC LIMIT $2
                   ) AS waiting GROUP BY stage";
        let parameters = json!([transaction.now(), i64::MAX]);
        transaction.all(sql, parameters).await
    }
}

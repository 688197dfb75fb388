//! What people write on a task. A note needs no lease, so it never waits for a worker.

use ci_heal_types::TaskId;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::backend::Access;
use crate::{Error, Store};

const MOST_NOTES: i64 = 200;

/// A person's note.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Note {
    /// When it was written, in milliseconds since 1970.
    pub at: i64,
    /// What it says.
    pub text: String,
}

impl Store {
    /// Adds a note, and says whether the task had room for it.
    pub async fn add_note(&self, task: TaskId, text: &str) -> Result<bool, Error> {
        let mut transaction = self.0.begin(Access::Write).await?;
        transaction.lock(&format!("notes {task}")).await?;
        let sql = "SELECT COUNT(*) FROM notes WHERE task = $1";
        let (count,): (i64,) = transaction.first(sql, json!([task])).await?.unwrap_or_default();
        if count >= MOST_NOTES {
            return Ok(false);
        }
        let sql = "INSERT INTO notes (task, number, at, body) VALUES ($1, $2, $3, $4)";
        let parameters = json!([task, count, transaction.now(), text]);
        transaction.execute(sql, parameters).await?;
        transaction.commit().await.map(|()| true)
    }

    /// A task's notes, oldest first.
    pub async fn notes(&self, task: TaskId) -> Result<Vec<Note>, Error> {
        let sql = "SELECT at, body FROM notes WHERE task = $1 ORDER BY number";
        self.0.begin(Access::Read).await?.all(sql, json!([task])).await
    }
}

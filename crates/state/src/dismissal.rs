//! Ended tasks that stop being a person's concern, because their target has gone.

use ci_heal_types::TaskId;
use serde_json::{Value, json};

use crate::backend::Access;
use crate::{Error, Store};

/// The expressions here and below keep the database to the small index of concerns, and off those of all tasks.
const IS_LEFT_RED: &str =
    "concern IS NOT NULL AND repository <> '' AND COALESCE(outcome, '') <> ''";

impl Store {
    /// The polled repositories in which an ended task has left its target red.
    pub async fn repositories_awaiting_people(&self) -> Result<Vec<String>, Error> {
        let sql = format!(
            "SELECT name FROM repositories WHERE polled_at IS NOT NULL AND name IN (SELECT repository FROM tasks WHERE {IS_LEFT_RED})"
        );
        let rows: Vec<(String,)> = self.0.begin(Access::Read).await?.all(&sql, json!([])).await?;
        Ok(rows.into_iter().map(|(name,)| name).collect())
    }

    /// When a repository was last read, in milliseconds since 1970, and what that poll noted.
    pub async fn last_poll(&self, repository: &str) -> Result<Option<(i64, Value)>, Error> {
        let sql =
            "SELECT polled_at, notes FROM repositories WHERE name = $1 AND polled_at IS NOT NULL";
        let row: Option<(i64, String)> =
            self.0.begin(Access::Read).await?.first(sql, json!([repository])).await?;
        row.map(|(at, notes)| Ok((at, serde_json::from_str(&notes)?))).transpose()
    }

    /// Makes a repository's tasks that ended before `seen_at` no longer count, but for those on these targets.
    pub async fn dismiss_all_but(
        &self,
        repository: &str,
        targets: &[String],
        seen_at: i64,
    ) -> Result<(), Error> {
        let mut transaction = self.0.begin(Access::Write).await?;
        let sql = format!(
            "SELECT id, target FROM tasks WHERE {IS_LEFT_RED} AND repository || '' = $1 ORDER BY id"
        );
        let tasks: Vec<(TaskId, String)> = transaction.all(&sql, json!([repository])).await?;
        let sql = format!(
            "UPDATE tasks SET concern = NULL WHERE id = $1 AND {IS_LEFT_RED} AND updated_at < $2"
        );
        for (id, _) in tasks.iter().filter(|(_, target)| !targets.contains(target)) {
            transaction.execute(&sql, json!([id, seen_at])).await?;
        }
        transaction.commit().await
    }
}

//! A whole store at once: a backup, or a move from SQLite to PostgreSQL.

use std::collections::BTreeMap;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use serde_json::{Value, json};

use crate::backend::Access;
use crate::{Error, Store};

const ROWS_AT_ONCE: usize = 100;

impl Store {
    /// Writes a SQLite store, as it is at one moment, into a new file. Workers can go on meanwhile.
    pub async fn back_up(source: &Path, backup: &Path) -> Result<(), Error> {
        let (source, path) = (source.to_owned(), backup.to_owned());
        let write = move || -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
            let connection = rusqlite::Connection::open_with_flags(
                source,
                rusqlite::OpenFlags::SQLITE_OPEN_READ_WRITE,
            )?;
            let file =
                std::fs::File::options().write(true).create_new(true).mode(0o600).open(&path)?;
            let written = connection.execute("VACUUM INTO ?1", [path.to_string_lossy()]);
            written.inspect_err(|_| drop(std::fs::remove_file(&path)))?;
            Ok(file.sync_all()?)
        };
        let written =
            tokio::task::spawn_blocking(write).await.unwrap_or_else(|error| Err(error.into()));
        written.map_err(|error| Error::Database {
            path: backup.to_owned(),
            message: error.to_string(),
        })
    }

    /// Copies every row of this SQLite store into an empty PostgreSQL one, all or nothing. Gives the count by table.
    pub async fn copy_into(&self, other: &Self) -> Result<BTreeMap<String, usize>, Error> {
        let (mut source, mut target) =
            (self.0.begin(Access::Read).await?, other.0.begin(Access::Write).await?);
        target.lock("copy").await?;
        let sql = "SELECT name, (SELECT seq FROM sqlite_sequence WHERE name = tables.name) FROM sqlite_master AS tables
                   WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY rowid";
        let tables: Vec<(String, Option<i64>)> = source.all(sql, json!([])).await?;
        let mut counts = BTreeMap::new();
        for (table, last_id) in tables {
            // Numbered rows are referred to by their numbers, so they cannot join others.
            let sql = format!("SELECT 1 FROM {table} LIMIT 1");
            if last_id.is_some() && target.first::<Value>(&sql, json!([])).await?.is_some() {
                return Err(Error::NotEmpty(table));
            }
            let (mut after, mut count) = (json!(i64::MIN), 0);
            let sql = format!(
                "SELECT rowid, * FROM {table} WHERE rowid > $1 ORDER BY rowid LIMIT {ROWS_AT_ONCE}"
            );
            while let rows = source.all::<Vec<Value>>(&sql, json!([after])).await?
                && let Some(last) = rows.last()
            {
                let width = last.len() - 1;
                let places = |row: usize| {
                    (1..=width)
                        .map(|column| format!("${}", row * width + column))
                        .collect::<Vec<_>>()
                        .join(", ")
                };
                let tuples: Vec<String> =
                    (0..rows.len()).map(|row| format!("({})", places(row))).collect();
                (after, count) = (last[0].clone(), count + rows.len());
                let values = rows.into_iter().flat_map(|row| row.into_iter().skip(1)).collect();
                target
                    .execute(
                        &format!(
                            "INSERT INTO {table} VALUES {} ON CONFLICT DO NOTHING",
                            tuples.join(", ")
                        ),
                        values,
                    )
                    .await?;
            }
            if let Some(last_id) = last_id {
                target
                    .execute(
                        "SELECT setval(pg_get_serial_sequence($1, 'id'), $2)",
                        json!([table, last_id]),
                    )
                    .await?;
            }
            counts.insert(table, count);
        }
        target.commit().await.map(|()| counts)
    }
}

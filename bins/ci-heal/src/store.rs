//! The `store` commands.

use std::path::PathBuf;
use std::sync::Arc;

use ci_heal_ops::{Error, Ops, Settings};
use clap::Subcommand;
use serde_json::{Value, json};

#[derive(Subcommand)]
pub(crate) enum Store {
    /// Write the SQLite store into a new file, while workers go on
    Backup {
        /// The file to create
        file: PathBuf,
    },
    /// Copy a SQLite store into an empty PostgreSQL database
    Copy {
        /// The SQLite file [default: the data folder's]
        #[arg(long, value_name = "FILE")]
        from: Option<PathBuf>,
        /// The database. A password is safer in CI_HEAL_STORE [default: the configured store]
        #[arg(long, value_name = "URL")]
        to: Option<String>,
    },
    /// Delete what is past the retention limits now
    Prune,
}

/// Gives the result as JSON, and as a sentence.
pub(crate) async fn execute(settings: Settings, command: Store) -> Result<(Value, String), Error> {
    Ok(match command {
        Store::Backup { file } => {
            settings.back_up(&file).await?;
            let file = file.display().to_string();
            (json!({"file": file}), format!("Wrote {file}."))
        }
        Store::Copy { from, to } => {
            let rows = settings.copy_store(from.as_deref(), to.as_deref()).await?;
            let (tasks, all) = (rows.get("tasks").unwrap_or(&0), rows.values().sum::<usize>());
            (
                json!({"rows": rows}),
                format!("Copied {all} rows, {tasks} of them tasks. The SQLite file is as it was."),
            )
        }
        Store::Prune => {
            let pruned = Ops::open(settings, Arc::new(drop)).await?.prune().await?;
            (
                json!(pruned),
                format!(
                    "Deleted: tasks {}, mirrors {}, caches {}.",
                    pruned.tasks, pruned.mirrors, pruned.caches
                ),
            )
        }
    })
}

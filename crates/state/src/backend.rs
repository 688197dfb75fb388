//! What a database supplies. Statements number their parameters `$1`, `$2`, and rows come back as JSON arrays.

use async_trait::async_trait;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Error;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    /// No other writer runs until the transaction ends.
    Write,
}

#[async_trait]
pub(crate) trait Backend: Send + Sync {
    async fn begin(&self, access: Access) -> Result<Box<dyn Transaction>, Error>;
}

/// Dropping a transaction rolls it back.
#[async_trait]
pub(crate) trait Transaction: Send {
    /// The database's time, in milliseconds since 1970.
    fn now(&self) -> i64;

    async fn rows(&mut self, sql: String, parameters: Vec<Value>) -> Result<Vec<Value>, Error>;

    async fn commit(self: Box<Self>) -> Result<(), Error>;
}

impl dyn Transaction {
    /// Runs a statement with a JSON array of parameters, and reads each row as a tuple.
    pub(crate) async fn all<T: DeserializeOwned>(
        &mut self,
        sql: &str,
        parameters: Value,
    ) -> Result<Vec<T>, Error> {
        let rows = self.rows(sql.to_owned(), serde_json::from_value(parameters)?).await?;
        rows.into_iter().map(|row| Ok(serde_json::from_value(row)?)).collect()
    }

    pub(crate) async fn first<T: DeserializeOwned>(
        &mut self,
        sql: &str,
        parameters: Value,
    ) -> Result<Option<T>, Error> {
        Ok(self.all(sql, parameters).await?.into_iter().next())
    }

    pub(crate) async fn execute(&mut self, sql: &str, parameters: Value) -> Result<(), Error> {
        self.all::<Value>(sql, parameters).await.map(drop)
    }
}

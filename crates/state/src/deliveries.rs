//! Webhook deliveries, kept from before the answer to GitHub until they are dealt with.

use std::time::Duration;

use serde_json::{Value, json};

use crate::backend::Access;
use crate::watches::milliseconds;
use crate::{Error, Store};

pub(crate) const SETTLE: &str = "UPDATE deliveries SET due_at = NULL, payload = NULL WHERE id = $1";

/// A delivery that has not been dealt with.
#[derive(Clone, Debug)]
pub struct Delivery {
    /// Its place in the order of arrival.
    pub id: i64,
    /// GitHub's name for its event.
    pub kind: String,
    /// Its payload.
    pub payload: Value,
    /// How often it has been claimed, this time included.
    pub tries: u32,
}

impl Store {
    /// Stores a delivery and gives its id. Nothing, if one with this GUID is there.
    pub async fn add_delivery(
        &self,
        guid: &str,
        kind: &str,
        payload: &Value,
    ) -> Result<Option<i64>, Error> {
        let mut transaction = self.0.begin(Access::Write).await?;
        let sql = "INSERT INTO deliveries (guid, kind, payload, received_at, due_at) VALUES ($1, $2, $3, $4, $4)
                   ON CONFLICT (guid) DO NOTHING RETURNING id";
        let parameters = json!([guid, kind, payload.to_string(), transaction.now()]);
        let added: Option<(i64,)> = transaction.first(sql, parameters).await?;
        transaction.commit().await.map(|()| added.map(|(id,)| id))
    }

    /// Claims up to `limit` due deliveries, oldest first. Those that are not settled come due again after `lease`.
    pub async fn claim_deliveries(
        &self,
        limit: u32,
        lease: Duration,
    ) -> Result<Vec<Delivery>, Error> {
        let mut transaction = self.0.begin(Access::Write).await?;
        let now = transaction.now();
        let sql = "UPDATE deliveries SET due_at = $3, tries = tries + 1
                   WHERE due_at <= $1 AND id IN (SELECT id FROM deliveries WHERE due_at <= $1 ORDER BY due_at, id LIMIT $2)
                   RETURNING id, kind, payload, tries";
        let mut rows: Vec<(i64, String, String, u32)> =
            transaction.all(sql, json!([now, limit, now + milliseconds(lease)])).await?;
        transaction.commit().await?;
        rows.sort_unstable_by_key(|row| row.0);
        rows.into_iter()
            .map(|(id, kind, payload, tries)| {
                Ok(Delivery { id, kind, payload: serde_json::from_str(&payload)?, tries })
            })
            .collect()
    }

    /// Marks a delivery as dealt with, and logs the event that says how.
    pub async fn settle_delivery(&self, id: i64, kind: &str, data: &Value) -> Result<(), Error> {
        let mut transaction = self.0.begin(Access::Write).await?;
        transaction.execute(SETTLE, json!([id])).await?;
        transaction.record(None, kind, data).await?;
        transaction.commit().await
    }

    /// Makes a delivery come due again after `wait`.
    pub async fn defer_delivery(&self, id: i64, wait: Duration) -> Result<(), Error> {
        let mut transaction = self.0.begin(Access::Write).await?;
        let sql = "UPDATE deliveries SET due_at = $2 WHERE id = $1 AND due_at IS NOT NULL";
        let parameters = json!([id, transaction.now() + milliseconds(wait)]);
        transaction.execute(sql, parameters).await?;
        transaction.commit().await
    }

    /// Forgets the deliveries that came longer ago than `age`.
    pub async fn forget_deliveries(&self, age: Duration) -> Result<(), Error> {
        let mut transaction = self.0.begin(Access::Write).await?;
        let parameters = json!([transaction.now() - milliseconds(age)]);
        transaction.execute("DELETE FROM deliveries WHERE received_at < $1", parameters).await?;
        transaction.commit().await
    }
}

//! Patches that were verified, by the signature of the failure that they mended.

use ci_heal_types::Signature;
use serde_json::{Value, json};

use crate::backend::Access;
use crate::{Error, Lease, Store};

impl Store {
    /// Remembers a patch for a failure in one project, in place of any earlier one.
    pub async fn remember(
        &self,
        lease: &Lease,
        project: &str,
        signature: &Signature,
        patch: &Value,
    ) -> Result<(), Error> {
        let mut transaction = self.begin_under(lease).await?;
        let sql = "INSERT INTO remembered (project, signature, patch, at) VALUES ($1, $2, $3, $4)
                   ON CONFLICT (project, signature) DO UPDATE SET patch = $3, at = $4";
        let parameters = json!([project, signature, patch.to_string(), transaction.now()]);
        transaction.execute(sql, parameters).await?;
        transaction.commit().await
    }

    /// The patch that was last verified for a failure in one project.
    pub async fn recall(
        &self,
        project: &str,
        signature: &Signature,
    ) -> Result<Option<Value>, Error> {
        let sql = "SELECT patch FROM remembered WHERE project = $1 AND signature = $2";
        let row: Option<(String,)> =
            self.0.begin(Access::Read).await?.first(sql, json!([project, signature])).await?;
        Ok(row.map(|(patch,)| serde_json::from_str(&patch)).transpose()?)
    }
}

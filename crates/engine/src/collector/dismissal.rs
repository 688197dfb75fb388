//! A pull request that was closed while red gets no further task, and must not be shown as red for ever.

use super::notes::Notes;
use crate::{Engine, Error};

impl Engine {
    /// Frees people from the ended tasks whose targets a later poll no longer found.
    pub async fn dismiss_departed(&self) -> Result<(), Error> {
        for repository in self.store.repositories_awaiting_people().await? {
            let Some((polled_at, notes)) = self.store.last_poll(&repository).await? else {
                continue;
            };
            let Ok(Notes { heads, .. }) = serde_json::from_value(notes) else { continue };
            let present: Result<Vec<String>, Error> =
                heads.iter().map(|head| self.name_of(&head.target)).collect();
            self.store.dismiss_all_but(&repository, &present?, polled_at).await?;
        }
        Ok(())
    }
}

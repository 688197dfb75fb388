//! Lists the jobs of the current folder that could be run here.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use ci_heal_ops::{Ops, Settings};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let ops = Ops::open(Settings::load(None)?, Arc::new(drop)).await?;
    for job in ops.derive(Path::new(".")).await?.jobs.iter().filter(|job| job.reproducible) {
        writeln!(std::io::stdout(), "{}", job.name)?;
    }
    Ok(())
}

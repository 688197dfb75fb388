//! Prints the diagnosis of the log on standard input.

use std::io::{self, Write};

use ci_heal_diagnose::{Limits, diagnose};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let diagnosis = diagnose(io::stdin().lock(), Limits::default())?;
    let mut out = io::stdout().lock();
    let Some(signature) = diagnosis.signature else {
        return Ok(writeln!(out, "The log shows no failure.")?);
    };
    let step = diagnosis.step.as_deref().unwrap_or("an unnamed step");
    writeln!(out, "{} failure {signature} in {step}", diagnosis.category)?;
    for line in diagnosis.excerpt {
        writeln!(out, "{:>6} {}", line.line, line.text)?;
    }
    Ok(())
}

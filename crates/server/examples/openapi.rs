//! Prints the OpenAPI description, which is how `docs/openapi.json` is made.

use std::io::Write;

fn main() -> std::io::Result<()> {
    writeln!(std::io::stdout(), "{:#}", ci_heal_server::openapi())
}

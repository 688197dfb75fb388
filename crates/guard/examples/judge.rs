//! Judges two patches for the same failing test: a fix, and one that only pleases the test.

#![expect(clippy::print_stdout, reason = "the example reports to a person")]

use ci_heal_guard::{Author, Context, Rules, judge};
use ci_heal_types::{Blob, FileChange, MemoryFiles, Patch};

const BROKEN: &str = "def add(a, b):\n    return a - b\n";
const TEST: &str = "from calc import add\n\ndef test_add():\n    assert add(2, 3) == 5\n";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let files = MemoryFiles::from_iter([("calc.py", BROKEN), ("test_calc.py", TEST)]);
    let rules = Rules::new(&[], &[])?;
    let context = Context {
        author: Author::Model,
        rules: &rules,
        files: &files,
        failed_tests: &[],
        authors_change: None,
    };
    for result in ["a + b", "5 if (a, b) == (2, 3) else a - b"] {
        let after = BROKEN.replace("a - b", result);
        let change =
            FileChange { before: Some(Blob::regular(BROKEN)), after: Some(Blob::regular(after)) };
        let judgement = judge(&Patch::from_iter([("calc.py".parse()?, change)]), &context);
        println!("return {result}: {} violations", judgement.violations.len());
        for violation in judgement.violations {
            println!("  {violation}");
        }
    }
    Ok(())
}

//! Turns a model's answer into a patch. The file keeps its line ends.

use ci_heal_repair::{Answer, EditError};
use ci_heal_types::Blob;

fn main() -> Result<(), EditError> {
    let answer = Answer::parse(
        r#"{"edits": [{"path": "sum.py", "oldText": "a - b\n", "newText": "a + b\n"}]}"#,
    )?;
    let patch = answer.patch(|_| Some(Blob::regular("def add(a, b):\r\n    return a - b\r\n")))?;
    let after = patch.get("sum.py").and_then(|change| change.after.clone());
    assert_eq!(after, Some(Blob::regular("def add(a, b):\r\n    return a + b\r\n")));
    Ok(())
}

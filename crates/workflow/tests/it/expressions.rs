use ci_heal_types::MemoryFiles;
use ci_heal_workflow::expression::{Object, Scope};
use serde_json::{Value, json};

fn evaluate(expression: &str, contexts: &Value) -> Result<Value, String> {
    let contexts: Object = contexts
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, value)| (name, value.clone()))
        .collect();
    let files = MemoryFiles::from_iter([("src/a.txt", "a")]);
    let value = Scope { contexts: &contexts, files: &files }.evaluate(expression);
    value.map(|value| value.to_json()).map_err(|error| error.to_string())
}

#[test]
fn operators_and_functions_follow_githubs_rules() {
    let contexts = json!({"matrix": {"os": "Ubuntu", "legs": [{"v": 1}, {"v": 2.5}]}});
    for (expression, expected) in [
        ("matrix.OS == 'ubuntu' && 'yes' || 'no'", json!("yes")),
        ("join(matrix.legs.*.v, '-')", json!("1-2.5")),
        ("format('{{{0}}} it''s', 0xff)", json!("{255} it's")),
        ("contains(fromJSON('[1, \"a\"]'), 'A')", json!(true)),
        ("'1' == 1 && !matrix.missing.deeper", json!(true)),
        ("hashFiles('**/*.txt') != '' && hashFiles('*.txt') == ''", json!(true)),
    ] {
        assert_eq!(evaluate(expression, &contexts), Ok(expected), "{expression}");
    }
    for expression in ["1 <", "nothing.here", "nothing()", "'open", &"(".repeat(10_000)] {
        assert!(evaluate(expression, &contexts).is_err(), "{expression}");
    }
}

#[test]
#[ignore = "needs GitHub's vectors, in the folder named by CI_HEAL_SHARED"]
fn githubs_own_vectors_pass() {
    let folder =
        std::path::Path::new(&std::env::var("CI_HEAL_SHARED").unwrap()).join("corpus/expressions");
    let (mut total, mut wrong) = (0, Vec::new());
    for path in folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some())
    {
        let groups: Value =
            serde_json::from_str(&ci_heal_types::decode_text(&std::fs::read(&path).unwrap()))
                .unwrap();
        for case in groups.as_object().unwrap().values().flat_map(|cases| cases.as_array().unwrap())
        {
            let actual = evaluate(case["expr"].as_str().unwrap(), &case["contexts"]);
            let expected =
                ci_heal_workflow::expression::Value::from(case["result"]["value"].clone())
                    .to_json();
            total += 1;
            if actual.as_ref().ok() != case.get("err").is_none().then_some(&expected) {
                wrong.push(format!(
                    "{} gave {actual:?}, not {expected} {}",
                    case["expr"], case["err"]
                ));
            }
        }
    }
    assert!(total > 1000 && wrong.is_empty(), "{} of {total}:\n{}", wrong.len(), wrong.join("\n"));
}

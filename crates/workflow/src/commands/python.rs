//! The Python interpreter, and pytest.

use super::{Call, Effect, Reading, is_publishing_program, raw_text};
use crate::shell::{Word, quote};

pub(super) fn read(call: &Call<'_>) -> Reading {
    let module =
        call.arguments.iter().position(|word| matches!(word.text.as_str(), "-m" | "-Im" | "-um"));
    let operands = call.operands(&["-W", "-X", "-c"]);
    match (module, operands.first()) {
        (Some(flag), Some((at, "venv" | "virtualenv" | "ensurepip"))) if *at == flag + 1 => {
            Reading::Does(Effect::Fetch)
        }
        (Some(flag), Some((at, _))) if *at == flag + 1 => {
            Reading::Launches { at: *at, fetches: false }
        }
        (_, Some((_, "setup.py"))) if call.has(&["upload", "register"]) => {
            Reading::Does(Effect::Publish)
        }
        (_, Some((_, script))) if is_publishing_program(script) => Reading::Does(Effect::Publish),
        _ => Reading::Does(Effect::Check),
    }
}

pub(super) fn narrow_pytest(arguments: &[Word], tests: &[String]) -> Option<String> {
    let function = |test: &String| Some(test.split('[').next()?.rsplit_once("::")?.1.to_owned());
    let functions: Vec<String> = tests.iter().map(function).collect::<Option<_>>()?;
    Some(format!("{} -k {}", raw_text(arguments), quote(&functions.join(" or "))))
}

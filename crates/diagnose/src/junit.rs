//! Lists the tests in a JUnit XML report.

use std::io::BufRead;

use ci_heal_types::{Inventory, TestResult};
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::inventory::merge;
use crate::{Error, redact};

/// Reads a JUnit XML report. A test is named `classname.name`.
pub fn junit_inventory(input: impl BufRead) -> Result<Inventory, Error> {
    let mut reader = Reader::from_reader(input);
    reader.config_mut().expand_empty_elements = true;
    let mut inventory = Inventory::default();
    let mut case: Option<(String, TestResult)> = None;
    let (mut has_suite, mut depth) = (false, 0_usize);
    let mut buffer = Vec::new();
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer)? {
            Event::Start(element) => {
                depth += 1;
                match (element.local_name().as_ref(), &mut case) {
                    ("testsuite" | "testsuites", _) => has_suite = true,
                    ("testcase", _) => case = Some((name_of(&element)?, TestResult::Passed)),
                    ("error", _) if attribute(&element, "message")? == "collection failure" => {
                        case = None
                    }
                    ("failure" | "error", Some((_, result))) => *result = TestResult::Failed,
                    ("skipped", Some((_, result @ TestResult::Passed))) => {
                        *result = TestResult::Skipped
                    }
                    _ => {}
                }
            }
            Event::End(element) => {
                depth = depth.saturating_sub(1);
                if element.local_name().as_ref() == "testcase"
                    && let Some((name, result)) = case.take()
                {
                    record(&mut inventory, name, result);
                }
            }
            Event::Eof if has_suite && depth == 0 => return Ok(inventory),
            Event::Eof => return Err(Error::NotJunit),
            _ => {}
        }
    }
}

fn record(inventory: &mut Inventory, name: String, result: TestResult) {
    *match result {
        TestResult::Passed => &mut inventory.counts.passed,
        TestResult::Failed => &mut inventory.counts.failed,
        TestResult::Skipped => &mut inventory.counts.skipped,
    } += 1;
    merge(&mut inventory.tests, name, result);
}

fn name_of(case: &BytesStart) -> Result<String, Error> {
    let (class, name) = (attribute(case, "classname")?, attribute(case, "name")?);
    let full = if class.is_empty() || class == name { name } else { format!("{class}.{name}") };
    Ok(redact(&crate::clean::printable(full.as_bytes())).into_owned())
}

fn attribute(element: &BytesStart, name: &str) -> Result<String, quick_xml::Error> {
    match element.try_get_attribute(name)? {
        Some(found) => Ok(found.normalized_value(XmlVersion::Implicit1_0)?.into_owned()),
        None => Ok(String::new()),
    }
}

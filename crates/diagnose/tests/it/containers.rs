//! A log gives the same diagnosis however it was saved.

use std::io::{Cursor, Write};

use ci_heal_diagnose::{Error, Limits, diagnose, diagnose_file};
use flate2::Compression;
use flate2::write::GzEncoder;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::support::*;

fn log() -> String {
    job(&[failed_step("jest", &fixture("jest/assertion"))])
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zip(method: CompressionMethod, entries: &[(&str, &str)]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in entries {
        writer.start_file(*name, SimpleFileOptions::default().compression_method(method)).unwrap();
        writer.write_all(text.as_bytes()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

#[test]
fn every_form_gives_the_same_diagnosis() {
    let log = log();
    let windows = log.replace('\n', "\r\n");
    let little_endian: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let passing = job(&[passed_step("true", "")]);
    let cancelled = job(&[passed_step("jest", "##[error]The operation was canceled.")]);
    let entries = [
        ("0_lint.txt", passing.as_str()),
        ("1_old.txt", &cancelled),
        ("test/2_Run jest.txt", &failed_step("jest", "Error: x")),
        ("2_test.txt", &log),
    ];
    let forms = [
        ("plain", log.clone().into_bytes()),
        ("without timestamps", log.replace(&format!("{STAMP} "), "").into_bytes()),
        ("carriage returns alone", log.replace('\n', "\r").into_bytes()),
        ("no-break spaces", log.replace(' ', "\u{a0}").into_bytes()),
        ("gzip", gzip(log.as_bytes())),
        ("gzipped UTF-16", gzip(&little_endian)),
        ("UTF-16LE", little_endian),
        ("UTF-16BE", log.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("zip", zip(CompressionMethod::Deflated, &entries)),
    ];
    for (form, bytes) in forms {
        assert_eq!(diagnose(bytes.as_slice(), Limits::default()).unwrap(), of_log(&log), "{form}");
        assert_eq!(
            diagnose_file(Cursor::new(bytes), Limits::default()).unwrap(),
            of_log(&log),
            "{form}"
        );
    }
}

#[test]
fn a_large_archive_must_be_a_file() {
    let archive =
        zip(CompressionMethod::Stored, &[("a.txt", &" ".repeat(9 << 20)), ("b.txt", &log())]);
    assert!(matches!(
        diagnose(archive.as_slice(), Limits::default()),
        Err(Error::ArchiveTooLarge { .. })
    ));
    assert_eq!(diagnose_file(Cursor::new(archive), Limits::default()).unwrap(), of_log(log()));
}

#[test]
fn a_damaged_container_is_an_error() {
    let gzipped = gzip(log().as_bytes());
    assert!(matches!(diagnose(&gzipped[..100], Limits::default()), Err(Error::Read(_))));
    assert!(matches!(
        diagnose(&b"PK\x03\x04 and no more"[..], Limits::default()),
        Err(Error::Archive(_))
    ));
}

//! Times the diagnosis of 100 MB logs beside `grep | tail`, and reports its peak memory.
//!
//! `benchmark [LOG]` also measures that file, repeated to 100 MB. Each log is diagnosed in a child
//! process, so that the peak is that run's alone; it is read from `/proc`, so it needs Linux.

use std::error::Error;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use ci_heal_diagnose::{Limits, diagnose_file};

const LOG_BYTES: usize = 100_000_000;
const RUNS: usize = 5;
const MEMORY_BOUND_MIB: f64 = 32.0;
const GREP: &str =
    "LC_ALL=C grep -iE 'error|fail|panic|exception|traceback|fatal' \"$0\" | tail -80";
const STAMP: &str = "2027-01-02T03:04:05.1234567Z";

/// Makes the piece of a log that has the given number.
type Shape = fn(u64) -> Vec<u8>;

const SHAPES: [(&str, Shape); 9] = [
    ("build and test output", |n| stamped(&ordinary_line(n))),
    ("many failing steps", |n| match n % 40_000 {
        0 => stamped(&format!("##[group]Run make\nmake\nshell: bash\n{STAMP} ##[endgroup]")),
        39_999 if n / 40_000 % 5 != 1 => stamped("##[error]Process completed with exit code 1."),
        _ => stamped(&format!("src/{}.c:{n}:1: error: no member named {}", word(n), word(n + 1))),
    }),
    ("a million distinct errors", |n| {
        stamped(&format!("src/{}.c:{n}:1: error: `{}` is undeclared", word(n), word(n + 1)))
    }),
    ("a million failed tests", |n| {
        stamped(&format!("test {}::{}::{} ... FAILED", word(n), word(n + 1), word(n + 2)))
    }),
    ("distinct mentions of errors", |n| {
        stamped(&format!("handled the error of request {} in {}", word(n), word(n + 1)))
    }),
    ("very short lines", |n| format!("{}\n", word(n)).into_bytes()),
    ("one line", |n| format!("error {} ", word(n)).into_bytes()),
    ("binary bytes", |n| scramble(n).to_le_bytes().to_vec()),
    ("invalid UTF-8 after errors", |n| {
        [b"error: ", word(n).as_bytes(), &[0xff; 200], b"\n"].concat()
    }),
];

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if let [flag, path] = arguments.as_slice()
        && flag == "--child"
    {
        return diagnose_and_report_peak(path);
    }
    let log = tempfile::NamedTempFile::new()?;
    let mut out = io::stdout().lock();
    writeln!(out, "{:30}{:>12}{:>12}{:>12}", "100 MB of", "diagnose", "grep | tail", "peak")?;
    let mut measure = |name: &str, shape: &dyn Fn(u64) -> Vec<u8>| -> Result<(), Box<dyn Error>> {
        write_log(log.path(), shape)?;
        let (ours, peak) =
            fastest(Command::new(std::env::current_exe()?).arg("--child").arg(log.path()))?;
        let (grep, _) = fastest(Command::new("sh").args(["-c", GREP]).arg(log.path()))?;
        let peak = peak.trim().parse::<f64>()? / 1024.0;
        writeln!(
            out,
            "{name:30}{:>9} ms{:>9} ms{peak:>8.1} MiB",
            ours.as_millis(),
            grep.as_millis()
        )?;
        if peak > MEMORY_BOUND_MIB {
            Err(format!("{name} needs too much memory").into())
        } else {
            Ok(())
        }
    };
    if let Some(path) = arguments.first() {
        let own = fs::read(path)?;
        measure("the given log", &|_| [&own, b"\n".as_slice()].concat())?;
    }
    SHAPES.iter().try_for_each(|(name, shape)| measure(name, shape))
}

fn diagnose_and_report_peak(path: &str) -> Result<(), Box<dyn Error>> {
    std::hint::black_box(diagnose_file(File::open(path)?, Limits::default())?);
    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).ok_or("no peak")?;
    Ok(write!(io::stdout(), "{}", peak.trim_end_matches("kB"))?)
}

fn fastest(command: &mut Command) -> io::Result<(Duration, String)> {
    let mut best = (Duration::MAX, String::new());
    for _ in 0..RUNS {
        let start = Instant::now();
        let output = command.output()?;
        best = best.min((start.elapsed(), String::from_utf8_lossy(&output.stdout).into_owned()));
    }
    Ok(best)
}

fn write_log(path: &Path, shape: &dyn Fn(u64) -> Vec<u8>) -> io::Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    let (mut written, mut number) = (0, 0);
    while written < LOG_BYTES {
        let piece = shape(number);
        file.write_all(&piece)?;
        written += piece.len();
        number += 1;
    }
    file.write_all(&stamped("##[error]Process completed with exit code 1."))?;
    file.flush()
}

fn ordinary_line(n: u64) -> String {
    let (first, second) = (word(n), word(n + 1));
    match scramble(n) % 100 {
        0 => format!("test {first}::reports_error_for_{second} ... ok"),
        1 => format!("warning: unused variable: `{first}`"),
        2..=30 => format!("\x1b[1m\x1b[32m   Compiling\x1b[0m {first} v1.{}.0", n % 40),
        31..=60 => format!("[{n}/900000] Building CXX object src/{first}/{second}.cpp.o"),
        _ => format!("tests/test_{first}.py::test_{second} PASSED                    [ 42%]"),
    }
}

fn stamped(text: &str) -> Vec<u8> {
    format!("{STAMP} {text}\n").into_bytes()
}

fn word(n: u64) -> String {
    scramble(n).to_le_bytes().iter().map(|byte| char::from(b'a' + byte % 26)).collect()
}

fn scramble(n: u64) -> u64 {
    let mixed = n.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ (mixed >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9).rotate_right(32)
}

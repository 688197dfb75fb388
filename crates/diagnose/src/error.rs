//! What can go wrong while reading a log or a report.

use std::io;

/// A log or a test report could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input failed, or its compression is damaged.
    #[error("cannot read the log: {0}")]
    Read(#[from] io::Error),
    /// The input starts like a zip archive, but is not a sound one.
    #[error("cannot read the zip archive: {0}")]
    Archive(#[from] zip::result::ZipError),
    /// A zip archive's index is at its end, so one that arrives as a stream must fit in memory.
    #[error("a zip archive over {limit_mib} MiB cannot be read from a pipe; pass it as a file")]
    ArchiveTooLarge {
        /// The most that is buffered.
        limit_mib: u64,
    },
    /// The report is not well-formed XML.
    #[error("cannot read the JUnit report: {0}")]
    Xml(#[from] quick_xml::Error),
    /// The report is XML, but holds no test suite or stops in the middle of one.
    #[error("the file is not a complete JUnit report")]
    NotJunit,
}

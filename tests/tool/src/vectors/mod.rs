//! Runs files of test vectors. `tests/vectors/README.md` describes them.
//!
//! To support another `op`, write a module with a `Runner` and add it to `RUNNERS`.

mod elements;
mod files;
mod global_trace;
mod msm;
mod ntt;
mod permutation;

use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use provium::Device;
use serde_json::Value;

/// Runs one case, and fails unless the result is the expected one.
type Runner = fn(&Device, &Value) -> Result<()>;

const RUNNERS: &[(&str, Runner)] = &[
    ("ntt", ntt::run),
    ("intt", ntt::run),
    ("lde", ntt::run),
    ("global-trace", global_trace::run),
    ("msm", msm::run),
    ("permutation", permutation::run),
];

/// The count of the cases that ran. A file that cannot be read counts as one that failed.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    passed: usize,
    failed: usize,
}

impl Tally {
    /// Whether something ran, and nothing failed.
    pub fn is_success(self) -> bool {
        self.passed > 0 && self.failed == 0
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} passed, {} failed", self.passed, self.failed)
    }
}

/// Runs the files and folders in `paths`, and prints a line for each failure and each file.
pub(crate) fn run(device: &Device, paths: &[PathBuf]) -> Tally {
    let mut total = Tally::default();
    for file in paths.iter().flat_map(|path| files::list(path)) {
        match file.and_then(|path| Ok((files::read(&path)?, path))) {
            Err(error) => {
                println!("FAILED {error:#}");
                total.failed += 1;
            }
            Ok((cases, path)) => {
                let mut report = |line| println!("{}: {line}", path.display());
                let tally = run_cases(device, &cases, &mut report);
                report(tally.to_string());
                total.passed += tally.passed;
                total.failed += tally.failed;
            }
        }
    }
    total
}

/// Runs the cases of a file that is in memory, and fails with a line for each that does.
pub fn check_file(device: &Device, file: &[u8]) -> Result<()> {
    let mut lines = Vec::new();
    let tally = run_cases(device, &files::parse(file)?, &mut |line| lines.push(line));
    anyhow::ensure!(tally.is_success(), "{tally}:\n{}", lines.join("\n"));
    Ok(())
}

fn run_cases(device: &Device, cases: &[Value], report: &mut dyn FnMut(String)) -> Tally {
    let mut tally = Tally::default();
    for (number, case) in (1..).zip(cases) {
        match op(case).and_then(runner).and_then(|run| run(device, case)) {
            Ok(()) => tally.passed += 1,
            Err(error) => {
                report(format!("case {number} FAILED: {error:#}"));
                tally.failed += 1;
            }
        }
    }
    tally
}

fn op(case: &Value) -> Result<&str> {
    case["op"].as_str().context("the case has no \"op\"")
}

fn runner(op: &str) -> Result<Runner> {
    let found = RUNNERS.iter().find(|(name, _)| *name == op).map(|&(_, runner)| runner);
    found.with_context(|| {
        let known: Vec<_> = RUNNERS.iter().map(|(name, _)| name).collect();
        format!("the operation {op:?} is not supported; these are: {known:?}")
    })
}

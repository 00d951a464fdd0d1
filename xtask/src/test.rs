//! `test`: the whole workspace or one subject, with the CUDA backend if nvcc can be had.

use std::io::{BufRead, BufReader};
use std::process::{ExitCode, Stdio};

use anyhow::{Context, Result};

use crate::cargo::{self, Backends, Profile};
use crate::{Forwarded, toolkit};

pub fn run(mut forwarded: Forwarded) -> Result<ExitCode> {
    let profile = if forwarded.take_flag("--release") { Profile::Release } else { Profile::Test };
    let subject = forwarded.take_value("--only")?;
    forwarded.take_flag("--");
    let mut not_run = Vec::new();
    let mut cargo = match toolkit::ensure_nvcc() {
        Ok(_) => cargo::workspace("test", profile, Backends::CpuAndCuda)?,
        Err(error) => {
            not_run.push(format!("everything that needs the kernels: {error:#}"));
            let mut cargo = cargo::workspace("test", profile, Backends::Cpu)?;
            cargo.args(["--exclude", "provium-kernels", "--exclude", "provium-cuda"]);
            cargo
        }
    };
    if let Some(subject) = subject {
        cargo.arg("--test").arg(subject);
    }
    cargo.args(["--no-fail-fast", "--"]).args(&forwarded.arguments);

    let mut child = cargo.stdout(Stdio::piped()).spawn().context("Cargo cannot be run")?;
    let output = child.stdout.take().context("Cargo has no output")?;
    for line in BufReader::new(output).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        println!("{line}");
        not_run.extend(ignored(&line));
    }
    let has_passed = child.wait()?.success();
    if !not_run.is_empty() {
        println!("Not run on this machine:\n  {}", not_run.join("\n  "));
    }
    println!("{}", if has_passed { "All tests that ran passed." } else { "The tests FAILED." });
    Ok(if has_passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The test and the reason, if `line` reports one as ignored.
fn ignored(line: &str) -> Option<String> {
    let (name, reason) = line.strip_prefix("test ")?.split_once(" ... ignored")?;
    Some(format!("{}{reason}", name.trim_end()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_subject_is_taken_from_any_place() {
        let take = |line: &str| {
            let mut forwarded = Forwarded { arguments: line.split(' ').map(Into::into).collect() };
            let subject = forwarded.take_value("--only").map_err(|error| error.to_string())?;
            Ok((subject, forwarded.arguments))
        };
        for line in ["--only starks keccak", "keccak --only starks", "keccak --only=starks"] {
            assert_eq!(take(line), Ok((Some("starks".into()), vec!["keccak".into()])));
        }
        assert_eq!(take("--only-this"), Ok((None, vec!["--only-this".into()])));
        assert_eq!(take("keccak --only"), Err("--only needs a value".to_owned()));
    }

    #[test]
    fn only_ignored_tests_are_listed() {
        assert_eq!(ignored("test cuda/*    ... ignored, no driver").unwrap(), "cuda/*, no driver");
        assert_eq!(ignored("test a ... ok"), None);
        assert_eq!(ignored("test result: ok. 1 passed; 2 ignored"), None);
    }
}

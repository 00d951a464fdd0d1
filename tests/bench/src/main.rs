//! The program behind `cargo xtask bench`. To add cases, see [`cases`].

mod cases;
mod circom;
mod commitments;
// A link to the demo's, since a package cannot name files outside itself.
mod configurations;
mod cpu;
#[cfg(feature = "cuda")]
mod from_inputs;
mod global_trace;
mod gpu;
mod groth16;
mod host;
mod machine;
mod msm;
mod openvm;
mod results;
mod runner;
mod schemes;
mod service;
mod shard;
mod sppark;
mod starks;
mod stock;
mod table;
mod targets;
mod transpose;
mod vector;
mod work;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use regex::Regex;

use cases::{Case, Needs};
use results::Results;
use runner::{Pace, Runner};

#[derive(Parser)]
#[command(about = "Times Provium and its peers")]
struct Arguments {
    /// A regular expression for the names of the cases to run, such as '^(ntt|lde)/babybear'
    filter: Option<Regex>,
    /// Writes the medians
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// The milliseconds of measurement for each case; at least ten calls are timed
    #[arg(long, value_name = "MS", default_value_t = 80, value_parser = clap::value_parser!(u64).range(1..))]
    time: u64,
    /// Prints the names of the cases
    #[arg(long)]
    list: bool,
    /// Runs each case once at a small size on whatever backend there is, to check its output
    #[arg(long, conflicts_with = "json")]
    smoke: bool,
    /// A CSV file of bars
    #[arg(long, value_name = "FILE", env = "PROVIUM_BENCH_TARGETS")]
    targets: Option<PathBuf>,
    /// The folder of the peers' libraries and programs
    #[arg(long, value_name = "FOLDER", env = "PROVIUM_BENCH_PEERS")]
    peers_in: Option<PathBuf>,
    /// The commit to name in the JSON
    #[arg(long, env = "PROVIUM_BENCH_COMMIT", default_value = "unknown")]
    commit: String,
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &Arguments) -> Result<()> {
    let mut cases = cases::all();
    cases.retain(|case| arguments.filter.as_ref().is_none_or(|filter| filter.is_match(&case.name)));
    ensure!(!cases.is_empty(), "no case matches the filter; --list shows their names");
    if arguments.list {
        cases.iter().for_each(|case| println!("{}", case.name));
        return Ok(());
    }
    let targets = targets::Targets::read(arguments.targets.as_deref())?;
    let pace = match arguments.smoke {
        true => Pace::Smoke,
        false => Pace::Measure(Duration::from_millis(arguments.time)),
    };
    let skipped = drop_cases_without_a_gpu(&mut cases, arguments.smoke)?;
    let mut runner = Runner::new(pace, arguments.peers_in.clone());
    let mut results = Results {
        commit: arguments.commit.clone(),
        device: machine::device(),
        processor: machine::processor(),
        cases: Default::default(),
    };
    // Saving after each case keeps what was measured if the run is cut short.
    let checkpoint =
        |results: &Results| arguments.json.as_ref().map_or(Ok(()), |path| save(results, path));
    checkpoint(&results)?;

    let start = Instant::now();
    let mut failures = Vec::new();
    for case in &cases {
        match runner.run(case) {
            Ok(mut record) => {
                targets.annotate(&case.name, &mut record);
                results.cases.insert(case.name.clone(), record);
                checkpoint(&results)?;
            }
            Err(error) => failures.push(format!("{}: {error:#}", case.name)),
        }
    }
    if !arguments.smoke {
        table::print(&cases, &results);
    }
    skipped.inspect(|skipped| println!("{skipped}"));
    println!("{} cases checked in {:.1} s", results.cases.len(), start.elapsed().as_secs_f64());
    ensure!(failures.is_empty(), "these cases failed:\n{}", failures.join("\n"));
    Ok(())
}

fn save(results: &Results, path: &Path) -> Result<()> {
    let json = serde_json::to_string_pretty(results)? + "\n";
    std::fs::write(path, json).with_context(|| format!("{} cannot be written", path.display()))
}

/// Says what was dropped. It is an error if nothing is left, or if the environment requires a GPU.
fn drop_cases_without_a_gpu(cases: &mut Vec<Case>, is_smoke: bool) -> Result<Option<String>> {
    let needs_gpu = |case: &Case| match case.needs {
        Needs::Nothing => false,
        Needs::GpuToMeasure => !is_smoke,
        Needs::Gpu => true,
    };
    let count = cases.iter().filter(|case| needs_gpu(case)).count();
    let Some(error) = provium::devices().err().filter(|_| count > 0) else { return Ok(None) };
    cases.retain(|case| !needs_gpu(case));
    let required = std::env::var("PROVIUM_REQUIRE_GPU").unwrap_or_default();
    if cases.is_empty() || !matches!(required.trim(), "" | "0") {
        return Err(error).context(format!("{count} cases need a GPU"));
    }
    Ok(Some(format!("{count} cases were skipped: {error}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_case_has_its_own_name_and_the_right_output() {
        let cases = cases::all();
        let names: std::collections::BTreeSet<_> = cases.iter().map(|case| &case.name).collect();
        assert_eq!(names.len(), cases.len());
        run(&Arguments::parse_from(["bench", "--smoke"])).unwrap();
    }
}

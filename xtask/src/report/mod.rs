//! `report`: the table and the plot of the documentation, from the benchmarks' JSON.

mod plot;
mod results;
mod table;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::root;
use results::Results;

const START: &str = "<!-- benchmarks:start -->";
const END: &str = "<!-- benchmarks:end -->";

#[derive(Args)]
pub struct Options {
    /// Files from `bench --json`. A case in a later file replaces the same case in an earlier one
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The folder of performance.md and sweep.svg [default: docs]
    #[arg(long, value_name = "FOLDER")]
    docs: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let mut runs = Vec::new();
    for path in &options.files {
        runs.push(read(path).with_context(|| format!("{} cannot be read", path.display()))?);
    }
    let latest: BTreeMap<_, _> = runs.iter().flat_map(|run| &run.cases).collect();
    ensure!(!latest.is_empty(), "the files have no cases");

    let docs = options.docs.clone().unwrap_or(root().join("docs"));
    let page = docs.join("performance.md");
    let old =
        fs::read_to_string(&page).with_context(|| format!("{} cannot be read", page.display()))?;
    let new = splice(&old, &table::render(&runs)).with_context(|| {
        format!("{} needs the lines {START} and {END} around the table", page.display())
    })?;
    write(&page, &new)?;
    plot::render(&latest).map_or(Ok(()), |plot| write(&docs.join("sweep.svg"), &plot))
}

fn read(path: &Path) -> Result<Results> {
    let results: Results =
        serde_json::from_str(fs::read_to_string(path)?.trim_start_matches('\u{feff}'))?;
    for (name, record) in &results.cases {
        let mut times = record.peers.values().chain([&record.us]);
        ensure!(times.all(|&us| us > 0.0), "a time of {name} is not positive");
    }
    Ok(results)
}

fn write(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text).with_context(|| format!("{} cannot be written", path.display()))?;
    println!("wrote {}", path.display());
    Ok(())
}

/// `page` with `table` between its markers.
fn splice(page: &str, table: &str) -> Option<String> {
    let (before, rest) = page.split_once(START)?;
    let (_, after) = rest.split_once(END)?;
    Some(format!("{before}{START}\n{table}{END}{after}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_text_between_the_markers_changes() {
        let page = splice(&format!("a\n{START}\nold\n{END}\nb\n"), "new\n").unwrap();
        assert_eq!(page, format!("a\n{START}\nnew\n{END}\nb\n"));
        assert_eq!(splice(&page, "new\n").unwrap(), page);
        assert_eq!(splice(&format!("{END}{START}"), "new\n"), None);
    }
}

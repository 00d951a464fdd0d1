//! Finds vector files and reads their cases.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value;

/// A file of constants that lies among the vectors and holds no case.
const NOT_A_CASE: &str = "primitives.json";

/// `path` itself, or the `.json` files in it and its subfolders, in order.
pub fn list(path: &Path) -> Vec<Result<PathBuf>> {
    if !path.is_dir() {
        return vec![Ok(path.into())];
    }
    let mut files = Vec::new();
    match walk(path, &mut HashSet::new(), &mut files) {
        Err(error) => vec![Err(error)],
        Ok(()) if files.is_empty() => vec![Err(anyhow!("{} has no .json files", path.display()))],
        Ok(()) => files.into_iter().map(Ok).collect(),
    }
}

/// `seen` keeps a link to an outer folder from being followed for ever.
fn walk(folder: &Path, seen: &mut HashSet<PathBuf>, files: &mut Vec<PathBuf>) -> Result<()> {
    let unreadable = || format!("{} cannot be read", folder.display());
    if !seen.insert(folder.canonicalize().with_context(unreadable)?) {
        return Ok(());
    }
    let entries = fs::read_dir(folder).with_context(unreadable)?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<Result<Vec<_>>>().with_context(unreadable)?;
    paths.sort();
    for path in paths {
        let is_json =
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
        if path.is_dir() {
            walk(&path, seen, files)?;
        } else if is_json && !path.ends_with(NOT_A_CASE) {
            files.push(path);
        }
    }
    Ok(())
}

pub fn read(path: &Path) -> Result<Vec<Value>> {
    let bytes = fs::read(path).with_context(|| format!("{} cannot be read", path.display()))?;
    parse(&bytes).with_context(|| path.display().to_string())
}

pub fn parse(bytes: &[u8]) -> Result<Vec<Value>> {
    ensure!(
        !matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]),
        "it is UTF-16; save it as UTF-8"
    );
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    ensure!(!bytes.trim_ascii().is_empty(), "it is empty");
    let mut file: Value = serde_json::from_slice(bytes).context("it is not JSON")?;
    match file.get_mut("cases").map(Value::take) {
        Some(Value::Array(cases)) if cases.is_empty() => bail!("it has no cases"),
        Some(Value::Array(cases)) => Ok(cases),
        // A file of SP1's Global trace is a single case, and does not name its operation.
        None if file.get("num_events").is_some() => {
            file["op"] = "global-trace".into();
            Ok(vec![file])
        }
        _ => bail!("it is not an object with a list of \"cases\""),
    }
}

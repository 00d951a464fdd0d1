//! `api`: compares the public interface of the libraries with its listing in `tests/api`.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::cargo::{self, Backends, Profile};
use crate::{LIBRARIES, check, root};

/// Traits that the compiler implements, and on which no program of ours is meant to rely.
const UNLISTED_TRAITS: [&str; 6] = [
    "::Freeze ",
    "::Unpin ",
    "::UnsafeUnpin ",
    "::UnwindSafe ",
    "::RefUnwindSafe ",
    "::StructuralPartialEq ",
];

/// The crates that only Provium's own use, and that have no stable interface.
const INTERNAL: [&str; 2] = ["provium-kernels", "provium-stark"];

const PLONKY3_09: &str = "provium-plonky3-09";

#[derive(Args)]
pub struct Options {
    /// Writes the listing instead of comparing with it
    #[arg(long)]
    write: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let mut doc = cargo::workspace("doc", Profile::Test, Backends::CpuAndCuda)?;
    doc.args(["--quiet", "--no-deps", "--lib"])
        .env("RUSTDOC", root().join("xtask/rustdoc-unstable"));
    check(doc.env("RUSTDOCFLAGS", "-Zunstable-options --output-format=json --cap-lints=allow"))?;
    let target = env::var_os("CARGO_TARGET_DIR").map_or(root().join("target"), PathBuf::from);

    let mut changes = Vec::new();
    for name in LIBRARIES.into_iter().filter(|name| !INTERNAL.contains(name)).chain([PLONKY3_09]) {
        let library = name.replace('-', "_");
        let found = list(&library, &target.join(format!("doc/{library}.json")))?;
        let path = root().join(format!("tests/api/{name}.txt"));
        if options.write {
            fs::write(&path, &found).with_context(|| path.display().to_string())?;
        }
        let listed = fs::read_to_string(&path).with_context(|| path.display().to_string())?;
        changes.extend(differences(&listed, &found));
    }
    ensure!(
        changes.is_empty(),
        "the public interface is not as listed:\n{}\nA line with a minus breaks a released program, \
         unless its successor accepts all that it did. To list additions, run `cargo xtask api --write`.",
        changes.join("\n")
    );
    println!("The public interface is as listed.");
    Ok(())
}

/// A line for each item, without the methods of trait implementations, which the trait's lines give.
fn list(name: &str, json: &Path) -> Result<String> {
    let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build();
    let api = api.with_context(|| {
        format!("{} cannot be read; `public-api` must match this rustdoc's format", json.display())
    })?;
    let is_trait_impl = |line: &str| line.starts_with("impl") && line.contains(" for ");
    let impls = api.items().filter(|item| is_trait_impl(&item.to_string()));
    let impls: HashSet<_> = impls.map(public_api::PublicItem::id).collect();
    let mut seen = HashSet::new();
    let lines = api.items().filter_map(|item| {
        let line = shorten(&format!("{item}\n"), name);
        let is_implied =
            !line.starts_with("pub type") && item.parent_id().is_some_and(|id| impls.contains(&id));
        let is_unlisted =
            is_trait_impl(&line) && UNLISTED_TRAITS.iter().any(|name| line.contains(name));
        (!is_implied && !is_unlisted && seen.insert(line.clone())).then_some(line)
    });
    Ok(lines.collect())
}

/// Drops the modules from paths into other crates than `library`. They are private, and may change.
fn shorten(line: &str, library: &str) -> String {
    let is_break = |character: char| !character.is_alphanumeric() && !"_:".contains(character);
    let shorten = |path: &str| {
        let segments: Vec<_> = path.split("::").collect();
        let item = segments.iter().position(|segment| segment.starts_with(char::is_uppercase));
        match item {
            Some(item) if item > 1 && segments[0] != library => {
                format!("{}::{}", segments[0], segments[item..].join("::"))
            }
            _ => path.into(),
        }
    };
    line.split_inclusive(is_break).map(shorten).collect()
}

fn differences(listed: &str, found: &str) -> Vec<String> {
    let [listed, found] = [listed, found].map(|text| text.lines().collect::<BTreeSet<_>>());
    let removed = listed.difference(&found).map(|line| format!("- {line}"));
    removed.chain(found.difference(&listed).map(|line| format!("+ {line}"))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_other_crates_paths_are_shortened() {
        let line = "pub fn ours::hal::Job::run(&core::fmt::Debug) -> other::a::B<T>";
        assert_eq!(
            shorten(line, "ours"),
            "pub fn ours::hal::Job::run(&core::Debug) -> other::B<T>"
        );
    }

    #[test]
    fn only_lines_that_come_or_go_are_differences() {
        assert_eq!(differences("a\r\nb\r\nc\r\n", "d\nb\na\n"), ["- c", "+ d"]);
    }
}

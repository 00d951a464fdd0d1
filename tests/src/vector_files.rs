//! The project's own vectors on every backend, and the tool on odd files.

use std::fs;

use anyhow::{Result, ensure};

use crate::harness::{Rig, Target, Trial};

const NTT: &[&[u8]] = &[include_bytes!("../vectors/ntt.json")];
const MSM: &[&[u8]] = &[include_bytes!("../vectors/msm.json")];
const PERMUTATION: &[&[u8]] = &[include_bytes!("../vectors/permutation.json")];
const GLOBAL_TRACE: &[&[u8]] = &[
    include_bytes!("../vectors/global/global-0.json"),
    include_bytes!("../vectors/global/global-1.json"),
    include_bytes!("../vectors/global/global-2.json"),
    include_bytes!("../vectors/global/global-17.json"),
    include_bytes!("../vectors/global/global-33.json"),
    include_bytes!("../vectors/global/global-1000.json"),
];

/// A file with one case that passes.
pub const ONE_CASE: &str = r#"{"cases": [
{"op": "ntt", "field": "babybear", "rows": 4, "columns": 1, "input": {"cycle": ["1", "2", "3", "4"]},
 "sha256": "87b47857cb482c2cad0dc3166749bc3be5e40eb14c4afd559346b4bcf1acd584", "head": ["10"]}
]}
"#;

pub fn trials() -> Vec<Trial> {
    let trial = |name, targets, files: &'static [&[u8]]| {
        Trial::new(format!("vector-files/{name}"), targets, move |rig| {
            let device = rig.device()?;
            files.iter().try_for_each(|file| provium_tool::vectors::check_file(&device, file))
        })
    };
    vec![
        trial("ntt", Target::SIMD_LEVELS, NTT),
        trial("ntt", Target::DRIVERS, NTT),
        trial("msm", Target::BACKENDS, MSM),
        trial("permutation", Target::BACKENDS, PERMUTATION),
        trial("global-trace", Target::BACKENDS, GLOBAL_TRACE),
        Trial::new("vector-files/odd-files", &[Target::Host], odd_files),
        Trial::new("vector-files/folders", &[Target::Host], folders),
    ]
}

fn odd_files(rig: &Rig) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("a file.json");
    let run = || rig.output(rig.tool("vectors").args(["--backend", "CPU"]).arg(&path));
    let ensure_fails = |cause: &str| {
        let (succeeded, output) = run()?;
        let is_clear = output.contains(cause) && output.ends_with("\n0 passed, 1 failed\n");
        ensure!(!succeeded && is_clear, "the tool should fail with {cause:?}:\n{output}");
        Ok(())
    };
    ensure_fails("a file.json cannot be read")?;
    fs::write(&path, b"\xff\xfe{\0}\0")?;
    ensure_fails("UTF-16")?;
    let with = |old, new| ONE_CASE.replace(old, new);
    for (text, cause) in [
        (" \n".into(), "it is empty"),
        (ONE_CASE[..40].into(), "it is not JSON"),
        ("[1]".into(), "a list of \"cases\""),
        (r#"{"cases": []}"#.into(), "no cases"),
        (r#"{"cases": [7]}"#.into(), "no \"op\""),
        (with("\"ntt\"", "\"fft\""), "\"fft\" is not supported"),
        (with("\"ntt\"", "\"lde\""), "log_blowup"),
        (with("babybear", "mersenne"), "\"mersenne\" is unknown"),
        (with("\"rows\": 4,", ""), "missing field `rows`"),
        (with("\"rows\": 4", "\"rows\": 3"), "not a power of two"),
        (with("\"rows\": 4", "\"rows\": 1152921504606846976"), "do not fit"),
        (with("\"2\"", "\"2013265921\""), "no decimal element"),
        (with("\"2\"", "\"0x2\""), "no decimal element"),
        (with("\"10\"", "\"11\""), "starts with [10]"),
        (with("87b4", "87b5"), "the SHA-256 is 87b4"),
        (with("sha256", "sha"), "neither"),
        (with("\"head\"", "\"error\": true, \"head\""), "should be refused"),
    ] {
        fs::write(&path, text)?;
        ensure_fails(cause)?;
    }

    fs::write(&path, format!("\u{feff}{}", with("\n", "\r\n")))?;
    let (succeeded, output) = run()?;
    ensure!(
        succeeded && output.ends_with("\n1 passed, 0 failed\n"),
        "a BOM and CRLF gave:\n{output}"
    );
    Ok(())
}

fn folders(rig: &Rig) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let root = folder.path();
    let ensure_ends = |success: bool, last_line: &str| {
        let mut tool = rig.tool("vectors");
        let (succeeded, output) = rig.output(tool.args(["--backend", "cpu"]).arg(root))?;
        let ends_well = succeeded == success && output.lines().last() == Some(last_line);
        ensure!(ends_well, "the tool should end with {last_line:?}:\n{output}");
        Ok(())
    };
    ensure_ends(false, "0 passed, 1 failed")?;

    fs::create_dir(root.join("inner"))?;
    #[cfg(unix)]
    std::os::unix::fs::symlink(root, root.join("inner/loop"))?;
    for name in ["a.json", "inner/b.JSON", "inner/primitives.json", "README.md"] {
        fs::write(root.join(name), ONE_CASE)?;
    }
    ensure_ends(true, "2 passed, 0 failed")?;
    fs::write(root.join("other.json"), ONE_CASE.replace("\"ntt\"", "\"fft\""))?;
    ensure_ends(false, "2 passed, 1 failed")
}

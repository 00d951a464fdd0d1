//! Writes the one header that other crates' kernels may include.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// Writes `provium/fields.cuh` with the private headers inside it, so that their names stay off a dependant's
/// include path. Gives the folder for that path.
pub fn write(package: &Path, out: &Path) -> io::Result<PathBuf> {
    let public = fs::read_to_string(package.join("include/fields.cuh"))?;
    let whole = with_includes(&public, &package.join("cuda"), &mut BTreeSet::new())?;
    let folder = out.join("include");
    fs::create_dir_all(folder.join("provium"))?;
    fs::write(folder.join("provium/fields.cuh"), whole)?;
    Ok(folder)
}

fn with_includes(text: &str, root: &Path, seen: &mut BTreeSet<String>) -> io::Result<String> {
    let mut whole = String::new();
    for line in text.lines() {
        match line.strip_prefix("#include \"").and_then(|rest| rest.strip_suffix('"')) {
            Some(header) if seen.insert(header.into()) => {
                whole += &with_includes(&fs::read_to_string(root.join(header))?, root, seen)?;
            }
            Some(_) => {}
            None => whole.extend([line, "\n"]),
        }
    }
    Ok(whole)
}

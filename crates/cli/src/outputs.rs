//! Where the outputs go. Files are replaced together or not at all.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use same_file::{Handle, is_same_file};

use crate::replacement::{Replacement, commit_all, successor, unwritable};

/// The system's own limit on links in a path.
const MAX_LINKS: usize = 40;

/// How the files start that no output replaces: they got there by a slip in the arguments.
const PRECIOUS: [&str; 4] = ["zkey", "wtns", "r1cs", "ptau"];

/// The folders that name the files which the caller holds open.
const DESCRIPTORS: [&str; 2] = ["/dev/fd", "/proc/self/fd"];

/// Two outputs that could be written when they were planned.
pub struct Outputs<'a>([(&'a Path, Target); 2]);

enum Target {
    /// A regular file, which need not exist yet. Its path has no links.
    File(PathBuf),
    /// Standard output, wherever that leads.
    Standard,
    /// A device, a pipe, or a file that the caller holds open.
    Special,
}

impl<'a> Outputs<'a> {
    /// Checks the `paths`, and leaves no trace.
    pub fn plan(paths: [&'a Path; 2], inputs: &[&Path]) -> Result<Self> {
        let plan = |path| Target::plan(path, inputs).with_context(|| unwritable(path));
        let outputs = [(paths[0], plan(paths[0])?), (paths[1], plan(paths[1])?)];
        if let [(_, Target::File(first)), (path, Target::File(second))] = &outputs {
            ensure!(first != second, "{}: both outputs are this one file", path.display());
        }
        Ok(Self(outputs))
    }

    /// The files are renamed into place only once everything else has been written.
    pub fn write(&self, texts: [String; 2]) -> Result<()> {
        let mut staged = Vec::new();
        for ((path, target), text) in self.0.iter().zip(&texts) {
            if let Target::File(file) = target {
                let replacement = Replacement::stage(file, text.as_bytes());
                staged.push((*path, replacement.with_context(|| unwritable(path))?));
            }
        }
        for ((path, target), text) in self.0.iter().zip(&texts) {
            let written = match target {
                Target::File(_) => Ok(()),
                Target::Standard => io::stdout().write_all(text.as_bytes()),
                Target::Special => File::options()
                    .append(true)
                    .open(path)
                    .and_then(|mut to| to.write_all(text.as_bytes())),
            };
            written.with_context(|| unwritable(path))?;
        }
        commit_all(staged)
    }
}

impl Target {
    fn plan(path: &Path, inputs: &[&Path]) -> Result<Self> {
        if path == "-" {
            return Ok(Self::Standard);
        }
        match fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(error.into()),
            Ok(found) if found.is_dir() => bail!("it is a folder"),
            // A socket cannot be opened by this name.
            Ok(found) if !found.is_file() && path == "/dev/stdout" => return Ok(Self::Standard),
            Ok(found) if !found.is_file() => return Ok(Self::Special),
            Ok(_) => {
                // Opening a pipe again could block.
                let is_input =
                    |input: &&Path| input.is_file() && is_same_file(input, path).unwrap_or(false);
                ensure!(!inputs.iter().any(is_input), "it is also an input");
                let mut file = File::options().read(true).write(true).open(path)?;
                if Handle::stdout().ok() == Some(Handle::from_file(file.try_clone()?)?) {
                    return Ok(Self::Standard);
                }
                let mut start = [0; 4];
                let is_long = file.read_exact(&mut start).is_ok();
                if let Some(kind) = PRECIOUS.iter().find(|kind| is_long && kind.as_bytes() == start)
                {
                    bail!("it holds a .{kind} file, which would be lost");
                }
                if path == "/dev/stderr" || DESCRIPTORS.iter().any(|it| path.starts_with(it)) {
                    return Ok(Self::Special);
                }
            }
        }
        let file = without_links(path)?;
        successor(&file).context("its folder takes no new file")?;
        Ok(Self::File(file))
    }
}

/// Follows links, also to a file that does not exist yet.
fn without_links(path: &Path) -> Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { break };
        path.pop();
        path.push(target);
    }
    let text = path.as_os_str().as_encoded_bytes();
    let name = path.file_name().filter(|name| text.ends_with(name.as_encoded_bytes()));
    let name = name.context("it names a folder")?;
    let folder = Path::new(".").join(path.parent().unwrap_or(&path));
    Ok(folder.canonicalize().context("its folder cannot be found")?.join(name))
}

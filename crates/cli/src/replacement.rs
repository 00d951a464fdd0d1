//! Replaces files by renaming, and puts back the first if the second fails.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::{NamedTempFile, TempPath};

/// Each replacement comes with the name that the user gave its file.
pub fn commit_all(staged: Vec<(&Path, Replacement<'_>)>) -> Result<()> {
    let mut done = Vec::new();
    for (path, replacement) in staged {
        match replacement.commit() {
            Ok(undo) => done.push(undo),
            Err(error) => {
                done.into_iter().try_for_each(Undo::run)?;
                return Err(error).with_context(|| unwritable(path));
            }
        }
    }
    Ok(())
}

pub fn unwritable(path: &Path) -> String {
    format!("{}: it cannot be written", path.display())
}

/// What `make` creates at a new hidden name in the folder of `file`.
fn hidden<T>(
    file: &Path,
    make: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    tempfile::Builder::new().prefix(".provium-").make_in(file.parent().unwrap_or(file), make)
}

/// An empty file in the folder of `file`, with its permissions or those of any new file.
pub fn beside(file: &Path) -> io::Result<NamedTempFile> {
    let new = hidden(file, |path| File::create_new(path))?;
    if let Ok(earlier) = fs::metadata(file) {
        new.as_file().set_permissions(earlier.permissions())?;
    }
    Ok(new)
}

/// Another name for `file`, or a copy where the file system has no hard links.
fn spare(file: &Path) -> io::Result<TempPath> {
    if let Ok(link) = hidden(file, |path| fs::hard_link(file, path)) {
        return Ok(link.into_temp_path());
    }
    let (mut earlier, copy) = (File::open(file)?, beside(file)?);
    io::copy(&mut earlier, &mut copy.as_file())?;
    copy.as_file().sync_all().map(|()| copy.into_temp_path())
}

/// The new contents of a file and the earlier ones, both in its folder.
pub struct Replacement<'a> {
    new: NamedTempFile,
    undo: Undo<'a>,
}

struct Undo<'a> {
    file: &'a Path,
    earlier: Option<TempPath>,
}

impl<'a> Replacement<'a> {
    pub fn stage(file: &'a Path, bytes: &[u8]) -> io::Result<Self> {
        let earlier = match spare(file) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            earlier => Some(earlier?),
        };
        let new = beside(file)?;
        new.as_file().write_all(bytes)?;
        new.as_file().sync_all()?;
        Ok(Self { new, undo: Undo { file, earlier } })
    }

    fn commit(self) -> io::Result<Undo<'a>> {
        self.new.persist(self.undo.file)?;
        Ok(self.undo)
    }
}

impl Undo<'_> {
    fn run(self) -> Result<()> {
        let Some(mut earlier) = self.earlier else { return Ok(fs::remove_file(self.file)?) };
        earlier.disable_cleanup(true);
        fs::rename(&earlier, self.file).with_context(|| {
            let (file, copy) = (self.file.display(), earlier.display());
            format!("{file}: it was replaced alone, and its earlier contents are in {copy}")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_file_is_restored_if_the_second_cannot_be_replaced() {
        for earlier in [None, Some("earlier")] {
            let folder = tempfile::tempdir().unwrap();
            let (first, second) = (folder.path().join("first"), folder.path().join("second"));
            earlier.inspect(|earlier| fs::write(&first, earlier).unwrap());
            let identity = same_file::Handle::from_path(&first).ok();
            let stage = |file| (file, Replacement::stage(file, b"new").unwrap());
            let staged = vec![stage(&*first), stage(&*second)];
            fs::create_dir(&second).unwrap();
            let error = commit_all(staged).unwrap_err().to_string();
            assert!(error.ends_with("second: it cannot be written"), "{error}");
            assert_eq!(fs::read_to_string(&first).ok().as_deref(), earlier);
            assert!(same_file::Handle::from_path(&first).ok() == identity, "it is only a copy");
            assert_eq!(fs::read_dir(&folder).unwrap().count(), 1 + earlier.iter().len());
        }
    }
}

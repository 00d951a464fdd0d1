//! Replaces files by renaming, and puts back the first if the second fails. A file that cannot be
//! renamed over, but may be written, is overwritten where it is.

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
fn beside(file: &Path) -> io::Result<NamedTempFile> {
    let new = hidden(file, |path| File::create_new(path))?;
    if let Ok(earlier) = fs::metadata(file) {
        new.as_file().set_permissions(earlier.permissions())?;
    }
    Ok(new)
}

/// The file that is to be renamed to `file`, or `None` if that must be overwritten instead.
pub fn successor(file: &Path) -> io::Result<Option<NamedTempFile>> {
    match beside(file) {
        Err(error) if must_overwrite(file, &error) => Ok(None),
        new => new.map(Some),
    }
}

/// Whether `error` says that the folder of `file` cannot be changed, or that it is a mount point.
fn must_overwrite(file: &Path, error: &io::Error) -> bool {
    use ErrorKind::{PermissionDenied, ReadOnlyFilesystem, ResourceBusy};
    matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem | ResourceBusy) && file.is_file()
}

/// Another name for `file`, or a copy where the file system has no hard links.
fn spare(file: &Path) -> io::Result<TempPath> {
    if let Ok(link) = hidden(file, |path| fs::hard_link(file, path)) {
        return Ok(link.into_temp_path());
    }
    let mut earlier = File::open(file)?;
    let copy = beside(file)?;
    io::copy(&mut earlier, &mut copy.as_file())?;
    copy.as_file().sync_all().map(|()| copy.into_temp_path())
}

/// Truncating comes last, so that a full disk still has room for the earlier contents.
fn overwrite(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::options().write(true).open(file)?;
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)?;
    file.sync_all()
}

/// The new contents of a file, ready to take its place.
pub struct Replacement<'a> {
    file: &'a Path,
    bytes: &'a [u8],
    /// The new contents and any earlier ones in the file's folder, if that takes them.
    beside: Option<(NamedTempFile, Option<TempPath>)>,
}

enum Undo<'a> {
    Remove(&'a Path),
    RenameBack(&'a Path, TempPath),
    Overwrite(&'a Path, Vec<u8>),
}

impl<'a> Replacement<'a> {
    pub fn stage(file: &'a Path, bytes: &'a [u8]) -> io::Result<Self> {
        let Some(new) = successor(file)? else { return Ok(Self { file, bytes, beside: None }) };
        let earlier = match spare(file) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            earlier => Some(earlier?),
        };
        new.as_file().write_all(bytes)?;
        new.as_file().sync_all()?;
        Ok(Self { file, bytes, beside: Some((new, earlier)) })
    }

    fn commit(self) -> Result<Undo<'a>> {
        let Self { file, bytes, beside } = self;
        if let Some((new, earlier)) = beside {
            match new.persist(file).map_err(|failure| failure.error) {
                Ok(_) => {
                    return Ok(earlier.map_or(Undo::Remove(file), |it| Undo::RenameBack(file, it)));
                }
                Err(error) if must_overwrite(file, &error) => {}
                Err(error) => return Err(error.into()),
            }
        }
        let undo = Undo::Overwrite(file, fs::read(file)?);
        match overwrite(file, bytes) {
            Ok(()) => Ok(undo),
            Err(error) => undo.run().and(Err(error.into())),
        }
    }
}

impl Undo<'_> {
    fn run(self) -> Result<()> {
        match self {
            Self::Remove(file) => Ok(fs::remove_file(file)?),
            Self::RenameBack(file, mut earlier) => {
                earlier.disable_cleanup(true);
                fs::rename(&earlier, file).with_context(|| {
                    format!(
                        "{}: it was replaced alone, and its earlier contents are in {}",
                        file.display(),
                        earlier.display()
                    )
                })
            }
            Self::Overwrite(file, earlier) => overwrite(file, &earlier).with_context(|| {
                format!("{}: its earlier contents could not be put back", file.display())
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_file_is_restored_if_the_second_cannot_be_replaced() {
        for (earlier, is_renamed) in [(None, true), (Some("earlier"), true), (Some("x"), false)] {
            let folder = tempfile::tempdir().unwrap();
            let [first, second] = ["first", "second"].map(|name| folder.path().join(name));
            earlier.inspect(|earlier| fs::write(&first, earlier).unwrap());
            let identity = same_file::Handle::from_path(&first).ok();
            let stage = |file| (file, Replacement::stage(file, b"new").unwrap());
            let mut staged = vec![stage(&*first), stage(&*second)];
            staged[0].1.beside.take_if(|_| !is_renamed);
            fs::create_dir(&second).unwrap();
            let error = commit_all(staged).unwrap_err().to_string();
            assert!(error.ends_with("second: it cannot be written"), "{error}");
            assert_eq!(fs::read_to_string(&first).ok().as_deref(), earlier);
            assert!(same_file::Handle::from_path(&first).ok() == identity, "it is only a copy");
            assert_eq!(fs::read_dir(&folder).unwrap().count(), 1 + earlier.iter().len());
        }
    }
}

//! The server's keys: their names, and how they share the device's memory.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Result, ensure};
use provium::{Backend, Buffer, Device, ErrorKind};
use provium_arkworks::__private::AnyProver;
use provium_arkworks::ProverOptions;
use provium_arkworks::circom::KeyFile;

pub type Keys = BTreeMap<String, Arc<AnyProver>>;

/// An argument `NAME=KEY`.
#[derive(Clone)]
pub struct NamedPath {
    name: String,
    path: PathBuf,
}

impl FromStr for NamedPath {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, path) = text
            .split_once('=')
            .filter(|(_, path)| !path.is_empty())
            .ok_or("give a name and a path, such as transfer=transfer.zkey")?;
        // These need no escaping in a URL.
        let is_plain =
            |character: char| character.is_ascii_alphanumeric() || "-_.".contains(character);
        if !name.chars().all(is_plain) || name.chars().all(|character| character == '.') {
            return Err("a name is made of letters, digits, '-', '_' and '.'");
        }
        Ok(Self { name: name.into(), path: path.into() })
    }
}

/// Checks every name and header before any key is read.
pub fn open(paths: &[NamedPath]) -> Result<Vec<(String, KeyFile)>> {
    let mut files: Vec<(String, KeyFile)> = Vec::new();
    for NamedPath { name, path } in paths {
        ensure!(files.iter().all(|(other, _)| other != name), "two keys have the name {name}");
        files.push((name.clone(), KeyFile::open(path)?));
    }
    Ok(files)
}

/// Each key in turn takes the multiples that leave room for the later keys and for any proof.
pub fn load(device: &Device, files: Vec<(String, KeyFile)>) -> Result<Keys> {
    let headers: Vec<_> = files.iter().map(|(_, file)| file.header()).collect();
    let for_a_proof = headers.iter().map(|header| header.proof_memory()).max().unwrap_or(0);
    let mut keys = Keys::new();
    for (index, (name, file)) in files.into_iter().enumerate() {
        let load = |options: ProverOptions| {
            AnyProver::load(&file, Box::new(|| Ok(device.clone())), &options, &|_, _| {})
        };
        let for_later: usize = headers[index + 1..].iter().map(|it| it.key_memory()).sum();
        // SAFETY: it is dropped unread.
        let room =
            unsafe { Buffer::<u8>::uninit(device, for_later + for_a_proof, "serve reserve") };
        let prover = match room.and_then(|_held| load(ProverOptions::new().precompute(usize::MAX)))
        {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => load(ProverOptions::new()),
            outcome => outcome,
        };
        keys.insert(name, Arc::new(prover?));
    }
    // The multiples are computed behind the uploads.
    device.synchronize()?;
    Ok(keys)
}

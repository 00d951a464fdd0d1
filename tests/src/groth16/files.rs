//! The keys and witnesses of `crates/cli/tests/circom`, whole and damaged.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ark_bls12_381::Bls12_381;
use ark_bn254::Bn254;
use ark_groth16::{Groth16, prepare_verifying_key};
use ark_std::rand::SeedableRng;
use ark_std::rand::rngs::StdRng;
use parking_lot::{Condvar, Mutex};
use provium_arkworks::circom::{self, KeyFile, WitnessFile};
use provium_arkworks::{Curve, Prover, ProverOptions};
use provium_testkit::ensure_invalid;
use tempfile::TempDir;

use crate::harness::{Rig, Target, Trial};

const KEY: &[u8] = include_bytes!("../../../crates/cli/tests/circom/bn254.zkey");
const WITNESS: &[u8] = include_bytes!("../../../crates/cli/tests/circom/bn254.wtns");
const BLS_KEY: &[u8] = include_bytes!("../../../crates/cli/tests/circom/bls12-381.zkey");
const BLS_WITNESS: &[u8] = include_bytes!("../../../crates/cli/tests/circom/bls12-381.wtns");

pub fn trials() -> Vec<Trial> {
    let on_host = |name, body: fn() -> Result<()>| {
        Trial::new(format!("groth16/files/{name}"), &[Target::Host], move |_| body())
    };
    vec![
        Trial::new("groth16/bn254/3x11", Target::BACKENDS, |rig| prove::<Bn254>(rig, KEY, WITNESS)),
        Trial::new("groth16/bls12-381/3x11", Target::BACKENDS, |rig| {
            prove::<Bls12_381>(rig, BLS_KEY, BLS_WITNESS)
        }),
        Trial::new("groth16/files/sections-in-any-order", &[Target::Cpu], |rig| {
            let shuffle = |sections: &mut Sections| {
                sections.reverse();
                sections.insert(1, (99, vec![1, 2, 3]));
            };
            prove::<Bn254>(rig, &edited(KEY, shuffle), &edited(WITNESS, shuffle))
        }),
        on_host("parallel-and-reported", parallel_and_reported),
        on_host("zero-in-json", zero_in_json),
        on_host("foreign", foreign),
        on_host("damaged", damaged),
        on_host("any-cut-or-count", any_cut_or_count),
    ]
}

/// A key and a witness on disk.
struct Files {
    key: PathBuf,
    witness: PathBuf,
    _folder: TempDir,
}

impl Files {
    fn new(key: &[u8], witness: &[u8]) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let paths = ["the.zkey", "the.wtns"].map(|name| folder.path().join(name));
        paths
            .iter()
            .zip([key, witness])
            .try_for_each(|(path, bytes)| std::fs::write(path, bytes))?;
        let [key, witness] = paths;
        Ok(Self { key, witness, _folder: folder })
    }

    fn read(&self) -> provium::Result<()> {
        let (key, witness) = (KeyFile::open(&self.key)?, WitnessFile::open(&self.witness)?);
        key.check_witness(&witness)?;
        key.read::<Bn254>().and(witness.read::<Bn254>()).map(drop)
    }
}

type Sections = Vec<(u32, Vec<u8>)>;

/// `file` after an edit of its sections, which are given in order.
fn edited(file: &[u8], edit: impl FnOnce(&mut Sections)) -> Vec<u8> {
    let word = |bytes: &[u8]| u32::from_le_bytes(bytes.as_chunks().0[0]);
    let (mut sections, mut rest) = (Sections::new(), &file[12..]);
    while !rest.is_empty() {
        let (contents, after) = rest[12..].split_at(word(&rest[4..]) as usize);
        sections.push((word(rest), contents.into()));
        rest = after;
    }
    sections.sort();
    edit(&mut sections);
    let mut file = [&file[..8], &(sections.len() as u32).to_le_bytes()].concat();
    for (id, contents) in sections {
        file.extend(
            [&id.to_le_bytes()[..], &(contents.len() as u64).to_le_bytes(), &contents].concat(),
        );
    }
    file
}

fn with_word(bytes: &[u8], offset: usize, word: u32) -> Vec<u8> {
    [&bytes[..offset], &word.to_le_bytes(), &bytes[offset + 4..]].concat()
}

/// `file` with another word at `offset` in the section `id`.
fn patched(file: &[u8], id: usize, offset: usize, word: u32) -> Vec<u8> {
    edited(file, |sections| sections[id - 1].1 = with_word(&sections[id - 1].1, offset, word))
}

/// The files are read once and deleted, and then serve several proofs.
fn prove<E: Curve>(rig: &Rig, key: &[u8], witness: &[u8]) -> Result<()> {
    let (files, rng) = (Files::new(key, witness)?, &mut StdRng::seed_from_u64(rig.seed()));
    let key = KeyFile::open(&files.key)?.read::<E>()?;
    let witness = WitnessFile::open(&files.witness)?.read::<E>()?;
    let prover = Prover::for_circom(rig.device()?, &key, &ProverOptions::new())?;
    drop((files, key));
    let public = circom::public_json(prover.public_inputs(&witness)?);
    ensure!(serde_json::from_str::<Vec<String>>(&public)? == ["33"], "the inputs are {public}");
    let (key, mut earlier) = (prepare_verifying_key(prover.verifying_key()), None);
    for _ in 0..if rig.target.is_emulated() { 1 } else { 3 } {
        let proof = prover.prove_assignment(&witness, rng)?;
        ensure!(Groth16::<E>::verify_proof(&key, &proof, &[33u64.into()])?, "33 is refused");
        ensure!(earlier.replace(proof.a) != Some(proof.a), "two proofs are the same");
    }
    Ok(())
}

/// The first worker to report waits for a second one, which only parallel work brings.
fn parallel_and_reported() -> Result<()> {
    let (files, pool) = (Files::new(KEY, WITNESS)?, rayon::ThreadPoolBuilder::new().num_threads(2));
    let (reports, workers, arrived) =
        (Mutex::new(Vec::new()), Mutex::new(HashSet::new()), Condvar::new());
    // The five queries have 12, 12, 2 × 12, 10 and 16 times 64 bytes, and are checked last.
    let report = |done, total| {
        reports.lock().push((done, total));
        if total - done < 74 * 64 {
            let mut workers = workers.lock();
            workers.insert(rayon::current_thread_index());
            arrived.notify_all();
            arrived.wait_while_for(&mut workers, |seen| seen.len() < 2, Duration::from_secs(5));
        }
    };
    pool.build()?.install(|| KeyFile::open(&files.key)?.read_with_progress::<Bn254>(report))?;
    ensure!(workers.lock().len() == 2, "one thread did all the work");
    let reports = reports.into_inner();
    let &(done, total) = reports.iter().max().context("nothing was reported")?;
    ensure!(done == total && reports.iter().all(|report| report.1 == total), "{reports:?}");
    ensure!(reports[0].0 < total / 2, "{reports:?}");
    Ok(())
}

/// Zero and the point at infinity are written as snarkjs writes them.
fn zero_in_json() -> Result<()> {
    let parse = |text: String| serde_json::from_str::<serde_json::Value>(&text);
    let public = parse(circom::public_json(&[ark_bn254::Fr::from(0)]))?;
    ensure!(public == serde_json::json!(["0"]), "zero is {public}");
    let proof = parse(circom::proof_json::<Bn254>(&Default::default()))?;
    ensure!(proof["pi_a"] == serde_json::json!(["0", "1", "0"]), "infinity is {proof}");
    Ok(())
}

fn refuse(key: &[u8], witness: &[u8], message: &str) -> Result<()> {
    ensure_invalid(Files::new(key, witness)?.read(), message)
}

fn foreign() -> Result<()> {
    for (key, cause) in [
        (WITNESS, "this is a witness (.wtns), not a proving key (.zkey)"),
        (b"", "the file is empty"),
        (b"r1cs\x01\0\0\0", "this is a constraint system (.r1cs)"),
        (b"{\"protocol\": \"groth16\"}", "this is JSON"),
        (b"version https://git-lfs", "this is a Git LFS pointer"),
        (b"\xff\xfe\xfd\xfc", "this is not a proving key (.zkey)"),
        (&with_word(KEY, 4, 2), "version 2 of the format"),
        (&patched(KEY, 1, 0, 2), "this is a key for PLONK"),
        (&patched(KEY, 2, 80, 1 << 28), "its domain has 268435456 points, and the limit"),
        (&patched(KEY, 2, 40, 7), "its field is that of neither"),
    ] {
        refuse(key, WITNESS, &format!("the.zkey: {cause}"))?;
    }
    let longer = edited(&patched(WITNESS, 1, 36, 13), |sections| sections[1].1.extend([0; 32]));
    for (witness, cause) in [
        (KEY, "this is a proving key (.zkey), not a witness (.wtns)"),
        (BLS_WITNESS, "it is a witness for BLS12-381, and "),
        (&longer, "it is a witness for another circuit: it has 13 values"),
        (&patched(WITNESS, 1, 0, 8), "its field is that of neither"),
    ] {
        refuse(KEY, witness, &format!("the.wtns: {cause}"))?;
    }
    refuse(BLS_KEY, BLS_WITNESS, "the.zkey: it is for BLS12-381, not for BN254")?;
    ensure_invalid(KeyFile::open(tempfile::tempdir()?.path()), "it cannot be read")
}

/// Adds the modulus to a coordinate, with which the point still satisfies the curve's equation.
fn unreduced(sections: &mut Sections) {
    let (modulus, mut sum) = (sections[1].1[4..36].to_vec(), 0);
    for (byte, addend) in sections[8].1.iter_mut().zip(modulus) {
        sum = (sum >> 8) + u16::from(*byte) + u16::from(addend);
        *byte = sum as u8;
    }
}

fn damaged() -> Result<()> {
    let no_terms = edited(KEY, |sections| sections[3].1 = vec![0; 4]);
    for (key, cause) in [
        (with_word(KEY, 8, u32::MAX), "it claims 4294967295 sections"),
        (edited(KEY, |sections| drop(sections.remove(6))), "it has no section 7"),
        (edited(KEY, |sections| sections[9].0 = 5), "it has section 5 twice"),
        (edited(KEY, |sections| sections[1].1.truncate(80)), "section 2 ends too early"),
        (patched(KEY, 2, 4, 7), "its coordinates are not those of BN254"),
        (patched(KEY, 2, 72, u32::MAX), "section 5 has 768 bytes, and 274877906880 are needed"),
        (patched(KEY, 2, 76, 12), "it claims 12 variables, 12 public inputs"),
        (patched(KEY, 2, 80, 0), "it claims 12 variables, 1 public inputs and a domain of 0"),
        (patched(KEY, 2, 80, 1 << 27), "section 9 has 1024 bytes"),
        (patched(KEY, 4, 0, u32::MAX), "section 4 has"),
        (patched(KEY, 4, 4, 2), "term 0 claims matrix 2"),
        (patched(KEY, 4, 8, 16), "term 0 claims matrix 0, row 16"),
        (patched(KEY, 4, 12, 12), "term 0 claims matrix 0, row 0 and column 12"),
        (no_terms, "its matrices lack the rows"),
        (patched(KEY, 4, 44, u32::MAX), "term 0 is not below the modulus"),
        (patched(KEY, 2, 84 + 64, 7), "point 1 of section 2 is not on the curve"),
        (edited(KEY, unreduced), "point 0 of section 9 is not on the curve"),
        (patched(KEY, 7, 128, 7), "point 1 of section 7 is not on the curve"),
        (patched(KEY, 9, 15 * 64, 7), "point 15 of section 9 is not on the curve"),
    ] {
        refuse(&key, WITNESS, &format!("the.zkey: the file is damaged: {cause}"))?;
    }
    refuse(&with_word(KEY, 20, 1 << 31), WITNESS, "section 1 claims 9223372036854775812 from")?;
    refuse(KEY, &patched(WITNESS, 2, 3 * 32 + 28, u32::MAX), "value 3 is not below the modulus")?;
    refuse(KEY, &patched(WITNESS, 1, 36, u32::MAX), "the.wtns: the file is damaged: section 2 has")
}

/// No cut is accepted, and no word makes the reader panic or allocate what the file cannot fill.
fn any_cut_or_count() -> Result<()> {
    for len in (4..KEY.len()).step_by(7) {
        refuse(&KEY[..len], WITNESS, "the.zkey: the file is cut short")?;
    }
    for len in 4..WITNESS.len() {
        refuse(KEY, &WITNESS[..len], "the.wtns: the file is cut short")?;
    }
    for word in [0, u32::MAX] {
        let keys =
            (0..KEY.len() - 4).step_by(4).map(|at| Files::new(&with_word(KEY, at, word), WITNESS));
        let witnesses = (0..80).step_by(4).map(|at| Files::new(KEY, &with_word(WITNESS, at, word)));
        for files in keys.chain(witnesses) {
            if let Err(error) = files?.read() {
                ensure_invalid::<()>(Err(error), "the.")?;
            }
        }
    }
    Ok(())
}

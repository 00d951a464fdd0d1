//! The reader of circom's files, on the CPU backend. The suites load them on the others.

mod any_bytes;
#[path = "../../../cli/tests/support/sections.rs"]
mod sections;

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::path::Path;

use ark_bls12_381::Bls12_381;
use ark_bn254::{Bn254, Fr};
use ark_ff::{BigInteger, Field, PrimeField, UniformRand};
use ark_groth16::{Proof, ProvingKey};
use ark_serialize::{CanonicalSerialize, Compress};
use ark_std::rand::rngs::StdRng;
use ark_std::rand::seq::SliceRandom;
use ark_std::rand::{Rng, SeedableRng};
use provium_arkworks::circom::{Key, KeyFile, WitnessFile};
use provium_arkworks::provium::{Config, Cpu, Sharing};
use provium_arkworks::{Curve, ErrorKind, Prover, ProverOptions, Result};
use sections::{edited, patched, widened, with_word, word};
use taceo_circom_types::CheckElement;
use taceo_circom_types::groth16::Zkey;

fn fixture(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../cli/tests/circom").join(name)).unwrap()
}

fn seeded() -> StdRng {
    let seed = std::env::var("PROVIUM_TEST_SEED").map_or(0, |seed| seed.trim().parse().unwrap());
    StdRng::seed_from_u64(seed)
}

fn in_memory(key: &[u8]) -> KeyFile {
    KeyFile::from_bytes("key", key.to_vec()).unwrap()
}

fn load<E: Curve>(key: &KeyFile) -> Result<Prover<E>> {
    Prover::load(Cpu::new()?.into(), key, &ProverOptions::new())
}

fn upload<E: Curve>(key: &Key<E>) -> Prover<E> {
    Prover::for_circom(Cpu::new().unwrap().into(), key, &ProverOptions::new()).unwrap()
}

/// The proof with fixed randomness, which depends on every term and base that counts.
fn fixed_proof<E: Curve>(prover: &Prover<E>, witness: &[u8]) -> Proof<E> {
    let witness =
        WitnessFile::from_bytes("witness", witness.to_vec()).unwrap().read::<E>().unwrap();
    prover.prove_unchecked(&witness, 3u64.into(), 4u64.into()).unwrap()
}

/// The key as `taceo-circom-types` reads it.
fn read_by_peer(key: &[u8]) -> (Key<Bn254>, ProvingKey<Bn254>) {
    let zkey = Zkey::<Bn254>::from_reader(key, CheckElement::No).unwrap();
    let (matrices, points): (_, ProvingKey<Bn254>) = zkey.into();
    (Key::from_arkworks(points.clone(), matrices.a, matrices.b), points)
}

/// Over several chunks and batches, with rows that are empty, long, or spread over the whole file.
#[test]
fn terms_in_any_order_give_the_proof_that_another_reader_gives() {
    const DOMAIN: u32 = 1 << 16;
    let rng = &mut seeded();
    let r_squared = Fr::from(2).pow([512]);
    let mut term = |row: Option<u32>| {
        let row = row.unwrap_or_else(|| rng.gen_range(0..DOMAIN - 9));
        let place = [rng.gen_range(0..2), row, rng.gen_range(0..64)].map(u32::to_le_bytes);
        let value = *[Fr::from(1), Fr::from(-1), Fr::from(0), Fr::rand(rng)].choose(rng).unwrap();
        (row, [place.as_flattened(), &(value * r_squared).into_bigint().to_bytes_le()].concat())
    };
    let rows = [(None, 70_000), (Some(20_000), 40_000), (Some(DOMAIN - 1), 1)];
    let rows = rows.into_iter().flat_map(|(row, count)| vec![row; count]);
    let mut terms: Vec<_> = rows.map(&mut term).collect();
    let witness = fixture("chain62.wtns");
    for is_sorted in [false, true] {
        terms.sort_by_cached_key(|&(row, _)| if is_sorted { row } else { rng.r#gen() });
        let key = edited(&patched(&fixture("chain62.zkey"), 2, 80, DOMAIN), |sections| {
            sections[3].1 = (terms.len() as u32).to_le_bytes().into();
            sections[3].1.extend(terms.iter().flat_map(|(_, bytes)| bytes));
            sections[8].1 = sections[8].1.repeat(DOMAIN as usize * 64 / sections[8].1.len());
        });
        let wanted = fixed_proof(&upload(&read_by_peer(&key).0), &witness);
        assert_eq!(fixed_proof(&load(&in_memory(&key)).unwrap(), &witness), wanted);
        assert_eq!(fixed_proof(&upload(&in_memory(&key).read().unwrap()), &witness), wanted);
    }
}

#[test]
fn a_key_and_a_witness_from_memory_prove() {
    fn prove<E: Curve>(name: &str) {
        let prover = load::<E>(&in_memory(&fixture(&format!("{name}.zkey")))).unwrap();
        let witness = WitnessFile::from_bytes(name, fixture(&format!("{name}.wtns"))).unwrap();
        let witness = witness.read::<E>().unwrap();
        prover.prove_assignment(&witness, &mut seeded()).unwrap();
        assert_eq!(prover.public_inputs(&witness).unwrap(), [33u64.into()]);
    }
    prove::<Bn254>("bn254");
    prove::<Bls12_381>("bls12-381");
}

#[test]
fn the_first_damage_is_named_however_far_in_it_lies() {
    let [key, witness] = widened(&fixture("bn254.zkey"), &fixture("bn254.wtns"), 50_000);
    for (id, bytes) in [(5, 64), (6, 64), (7, 128), (8, 64)] {
        let key = patched(&patched(&key, id, 49_999 * bytes, 1), id, 40_000 * bytes, 1);
        let wanted =
            format!("key: the file is damaged: point 40000 of section {id} is not on the curve");
        assert_eq!(load::<Bn254>(&in_memory(&key)).unwrap_err().to_string(), wanted);
        assert_eq!(in_memory(&key).read::<Bn254>().unwrap_err().to_string(), wanted);
    }
    let witness = patched(&patched(&witness, 2, 49_999 * 32 + 28, !0), 2, 40_000 * 32 + 28, !0);
    let error = WitnessFile::from_bytes("witness", witness).unwrap().read::<Bn254>().unwrap_err();
    assert!(error.to_string().contains("value 40000 is not below"), "{error}");
}

#[test]
fn a_file_that_shrinks_after_it_was_opened_is_an_error() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, fixture("chain62.zkey")).unwrap();
    let key = KeyFile::open(&file).unwrap();
    file.as_file().set_len(20_000).unwrap();
    let error = load::<Bn254>(&key).unwrap_err();
    assert!(error.to_string().ends_with("the file was cut short while it was read"), "{error}");
}

/// The terms start with a hole, which is terms of zero. The real ones and all bases lie behind it.
#[test]
fn a_section_over_4_gib_is_read() {
    const ZERO_TERMS: u32 = 100_000_000;
    let key = fixture("bn254.zkey");
    let mut terms = Vec::new();
    let others = edited(&key, |sections| terms = sections.remove(3).1);
    let file = tempfile::NamedTempFile::new().unwrap();
    let write = |mut file: &File| {
        let hole = 44 * u64::from(ZERO_TERMS);
        file.write_all(&[&key[..12], &4u32.to_le_bytes()].concat())?;
        file.write_all(&(terms.len() as u64 + hole).to_le_bytes())?;
        file.write_all(&(word(&terms) + ZERO_TERMS).to_le_bytes())?;
        file.seek(SeekFrom::Current(hole.cast_signed()))?;
        file.write_all(&[&terms[4..], &others[12..]].concat())
    };
    write(file.as_file()).unwrap();
    let witness = fixture("bn254.wtns");
    let found = fixed_proof(&load::<Bn254>(&KeyFile::open(&file).unwrap()).unwrap(), &witness);
    assert_eq!(found, fixed_proof(&load(&in_memory(&key)).unwrap(), &witness));
}

#[test]
fn the_memory_that_a_refusal_asks_for_is_enough() {
    let [key, witness] = widened(&fixture("bn254.zkey"), &fixture("bn254.wtns"), 1 << 14);
    let key = in_memory(&key);
    let under = |cap: usize| {
        let cpu = Cpu::open(&Config::new().sharing(Sharing::Private).max_memory(cap))?;
        Prover::<Bn254>::load(cpu.into(), &key, &ProverOptions::new())
    };
    let error = under(1 << 20).unwrap_err();
    assert_eq!((error.kind(), error.bytes_free()), (ErrorKind::OutOfMemory, Some(1 << 20)));
    let needed = error.bytes_needed().unwrap();
    // The bases take 5 MiB. A cap that may be enough is tried.
    for cap in [needed, 8 << 20] {
        let witness = WitnessFile::from_bytes("witness", witness.clone()).unwrap();
        let witness = witness.read::<Bn254>().unwrap();
        under(cap).unwrap().prove_assignment(&witness, &mut seeded()).unwrap();
    }
}

#[test]
fn a_key_in_the_format_of_arkworks_is_named_whatever_it_is_called() {
    for compress in [Compress::Yes, Compress::No] {
        let mut bytes = Vec::new();
        read_by_peer(&fixture("bn254.zkey")).1.serialize_with_mode(&mut bytes, compress).unwrap();
        let error = KeyFile::from_bytes("key", bytes).unwrap_err();
        assert!(error.to_string().contains("a key in arkworks' format"), "{error}");
    }
}

/// `read` and `load` also agree on whether a key is damaged, unless only `load` can know.
#[test]
fn no_mutation_makes_a_reader_panic() {
    let rng = &mut seeded();
    let names = ["bn254", "bls12-381"].map(|name| ["zkey", "wtns", "json"].map(|end| [name, end]));
    let files: Vec<_> = names.as_flattened().iter().map(|name| fixture(&name.join("."))).collect();
    let mut accepted = 0;
    for _ in 0..3000 {
        let mut bytes = files.choose(rng).unwrap().clone();
        for _ in 0..rng.gen_range(1..4) {
            // Most of the structure is at the start.
            let end = *[200, 2000, usize::MAX].choose(rng).unwrap();
            let at = rng.gen_range(0..end.min(bytes.len() - 4));
            let edge = *[0, 1, 2, 15, 16, 1 << 27, 1 << 31, u32::MAX].choose(rng).unwrap();
            match rng.gen_range(0..8) {
                0..3 => bytes[at] ^= 1 << rng.gen_range(0..8),
                3..6 => bytes = with_word(&bytes, at / 4 * 4, edge),
                6 => bytes.truncate(at + 5),
                _ => bytes.insert(at, rng.r#gen()),
            }
        }
        let is_read = any_bytes::read(&bytes);
        accepted += usize::from(is_read);
        if let Ok(key) = KeyFile::from_bytes("file", bytes)
            && key.curve() == Bn254::KIND
        {
            match load::<Bn254>(&key) {
                Ok(_) => assert!(is_read),
                Err(error) => assert!(!is_read || error.to_string().contains("file: groth16: ")),
            }
        }
    }
    assert!((30..1500).contains(&accepted), "{accepted} mutations were accepted");
}

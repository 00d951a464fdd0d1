//! Checks of the trees and proofs of work of Keccak, BLAKE3 and SHA-256.

use anyhow::{Context, Result, ensure};
use provium_core::__private::ByteGrindBackend;
use provium_core::{ByteHash, ByteHashKind, MerkleBackend, Poseidon2Field};

use super::definitions::{hash_bytes, serialize};
use super::oracle::{Rows, Tree};
use super::{bad_trees, below, compare_tree, elements, trees};
use crate::suite::{Check, checks};
use crate::{SplitMix64, Suite, ensure_invalid};

/// Each kind, and the hash that its challenger has.
const KINDS: [(ByteHashKind, ByteHashKind); 5] = [
    (ByteHashKind::KeccakSponge, ByteHashKind::Keccak256),
    (ByteHashKind::Keccak256, ByteHashKind::Keccak256),
    (ByteHashKind::Blake3, ByteHashKind::Blake3),
    (ByteHashKind::Sha256, ByteHashKind::Sha256),
    (ByteHashKind::Sha256RawNodes, ByteHashKind::Sha256),
];

impl<B> Suite<B> {
    /// The checks of the Merkle trees of Keccak, BLAKE3 and SHA-256 over `F`.
    pub fn byte_hash_checks<F: Poseidon2Field>() -> Vec<Check<B>>
    where
        B: MerkleBackend<ByteHash<F>>,
    {
        checks(
            &format!("merkle/{}/bytes", F::NAME),
            &[
                ("trees", |suite| trees(suite, |_, case| Ok(hash::<F>(case)))),
                ("block-ends", block_ends::<F, B>),
                ("chunks", chunks::<F, B>),
                ("bad-trees", |suite| bad_trees(suite, &hash::<F>(0))),
            ],
        )
    }

    /// The checks of their proofs of work.
    #[doc(hidden)]
    pub fn byte_grind_checks<F: Poseidon2Field>() -> Vec<Check<B>>
    where
        B: ByteGrindBackend<F>,
    {
        checks(
            &format!("merkle/{}/bytes", F::NAME),
            &[("witnesses", witnesses::<F, B>), ("bad-witnesses", bad_witnesses::<F, B>)],
        )
    }
}

fn hash<F: Poseidon2Field>(turn: usize) -> ByteHash<F> {
    ByteHash::new(KINDS[turn % KINDS.len()].0)
}

/// Compares the leaves of a few rows that come in pieces of `widths`.
fn compare_rows<F: Poseidon2Field, B: MerkleBackend<ByteHash<F>>>(
    suite: &Suite<B>,
    hash: &ByteHash<F>,
    widths: &[usize],
    random: &mut SplitMix64,
) -> Result<()> {
    let rows = [1, 2, 19][below(random, 3)];
    let piece = |&width: &usize| (rows, Rows { width, cells: elements(random, rows * width) });
    let matrices: Vec<_> = widths.iter().map(piece).collect();
    compare_tree(&suite.backend, &Tree::new(hash, &matrices, usize::MAX), hash, random)
        .with_context(|| format!("{:?} of {rows} rows in pieces of {widths:?}", hash.kind()))
}

/// Rows of every length up to two of the longest blocks, whole and in two pieces.
fn block_ends<F: Poseidon2Field, B: MerkleBackend<ByteHash<F>>>(suite: &Suite<B>) -> Result<()> {
    let random = &mut SplitMix64(suite.seed);
    for hash in (0..KINDS.len()).map(hash::<F>) {
        for width in 0..=2 * 136 / size_of::<F>() + 1 {
            let cut = below(random, width + 1);
            compare_rows(suite, &hash, &[width], random)?;
            compare_rows(suite, &hash, &[cut, width - cut], random)?;
        }
    }
    Ok(())
}

/// BLAKE3's rows that end next to a chunk's end, whole and cut at chunks or anywhere.
fn chunks<F: Poseidon2Field, B: MerkleBackend<ByteHash<F>>>(suite: &Suite<B>) -> Result<()> {
    let random = &mut SplitMix64(suite.seed);
    let hash = ByteHash::<F>::new(ByteHashKind::Blake3);
    let chunk = 1024 / size_of::<F>();
    for count in [1, 2, 3, 4, 5, 7, 8, 11, 16] {
        for width in count * chunk - 1..=count * chunk + 1 {
            let whole_chunks = chunk * below(random, width / chunk + 1);
            let first = below(random, width);
            let second = below(random, width - first);
            compare_rows(suite, &hash, &[width], random)?;
            compare_rows(suite, &hash, &[whole_chunks, width - whole_chunks], random)?;
            compare_rows(suite, &hash, &[first, 1, second, width - first - second - 1], random)?;
        }
    }
    Ok(())
}

fn witnesses<F: Poseidon2Field, B: ByteGrindBackend<F>>(suite: &Suite<B>) -> Result<()> {
    let backend = &suite.backend;
    let random = &mut SplitMix64(suite.seed);
    let most_bits = suite.budget.random_bytes.ilog2() / 2 + 2;
    for (kind, standard) in KINDS {
        // Among so many searches, some pass their first batch of candidates.
        for case in 0..2 * suite.budget.random_cases {
            let bits = if case <= most_bits { case } else { 4 };
            let seed = std::array::from_fn(|_| random.draw() as u8);
            let passes = |&witness: &F| {
                let digest = hash_bytes(standard, &[&seed[..], &serialize(&[witness])].concat());
                u64::from_be_bytes(digest.as_chunks().0[3]).is_multiple_of(1 << bits)
            };
            let found = backend.grind_bytes(&backend.stream(), kind, &seed, bits)?;
            let wanted = (0..).map(F::from).find(passes);
            ensure!(
                Some(found) == wanted,
                "{kind:?}, case {case}: {found} is not the smallest witness, {wanted:?}"
            );
        }
    }
    Ok(())
}

fn bad_witnesses<F: Poseidon2Field, B: ByteGrindBackend<F>>(suite: &Suite<B>) -> Result<()> {
    let backend = &suite.backend;
    let grind = |backend: &B, stream: &B::Stream, bits| {
        backend.grind_bytes(stream, ByteHashKind::Blake3, &[7; 32], bits)
    };
    let too_many = if size_of::<F>() == 4 { 31 } else { 64 };
    ensure_invalid(grind(backend, &backend.stream(), too_many), "bits are more than")?;
    if let Ok(dry) = backend.dry_run() {
        ensure_invalid(grind(backend, &dry.stream(), 1), "stream belongs")?;
        let witness = grind(&dry, &dry.stream(), too_many - 1)?;
        ensure!(witness.is_zero(), "a dry run found {witness}");
    }
    Ok(())
}

//! Checks of Poseidon2 and Merkle trees, against their definitions over the scalar permutation.

mod bytes;
mod definitions;
mod oracle;

use anyhow::{Context, Result, ensure};
use provium_core::{
    Matrix, MatrixMut, MerkleBackend, MerkleQuery, Poseidon2, Poseidon2Backend, Poseidon2Field,
    Poseidon2Hash, ProofOfWork, Slice, Stream,
};

use super::bad_input::stranger;
use super::{Check, checks};
use crate::strategies::LAYOUTS;
use crate::{SplitMix64, Suite, edge_values, ensure_invalid, ensure_same_words, random_elements};
use definitions::Definition;
use oracle::{Rows, Tree};

impl<B> Suite<B> {
    /// The checks of Poseidon2 and its Merkle trees over `F`.
    pub fn merkle_checks<F: Poseidon2Field>() -> Vec<Check<B>>
    where
        B: Poseidon2Backend<F> + MerkleBackend<Poseidon2Hash<F>>,
    {
        checks(
            &format!("merkle/{}", F::NAME),
            &[
                ("permutations", permutations::<F, B>),
                ("witnesses", witnesses::<F, B>),
                ("trees", |suite| trees(suite, |random, case| hash::<F>(random, case / 2))),
                ("bad-permutations", bad_permutations::<F, B>),
                ("bad-trees", |suite| bad_trees(suite, &hash::<F>(&mut SplitMix64(1), 0)?)),
            ],
        )
    }
}

fn below(random: &mut SplitMix64, limit: usize) -> usize {
    random.draw() as usize % limit
}

/// Random elements, of which a share, or all, are the field's edge values.
fn elements<F: Poseidon2Field>(random: &mut SplitMix64, len: usize) -> Vec<F> {
    let edges = edge_values::<F>();
    let share = [0, 0, 1, 4][below(random, 4)];
    let element = |_| match below(random, 4) < share {
        true => edges[below(random, edges.len())],
        false => random.element(),
    };
    (0..len).map(element).collect()
}

fn permutation<F: Poseidon2Field>(random: &mut SplitMix64, width: usize) -> Result<Poseidon2<F>> {
    let full = width * [8, 8, 8, 6, 2][below(random, 5)];
    let partial = [13, 20, 23, 22, 0, 1, 64][below(random, 7)];
    Ok(Poseidon2::new(width, &elements(random, full), &elements(random, partial))?)
}

fn hash<F: Poseidon2Field>(random: &mut SplitMix64, turn: usize) -> Result<Poseidon2Hash<F>> {
    let widths = F::POSEIDON2_WIDTHS;
    let rows = permutation(random, widths[turn % widths.len()])?;
    Ok(Poseidon2Hash::new(rows, permutation(random, widths[0])?)?)
}

fn permutations<F: Poseidon2Field, B: Poseidon2Backend<F>>(suite: &Suite<B>) -> Result<()> {
    let backend = &suite.backend;
    let stream = suite.backend.stream();
    let random = &mut SplitMix64(suite.seed);
    for case in 0..suite.budget.random_cases as usize {
        let permutation = hash::<F>(random, case)?.rows().clone();
        let width = permutation.width();
        let layout = LAYOUTS[below(random, 2)];
        let mut states = Rows { width, cells: elements(random, width * (case * 17 % 300)) };
        let mut found = states.laid_out(layout);
        if case % 3 == 0 {
            let matrix = MatrixMut::new(&mut found, states.height(), width, layout)?;
            backend.permute(&stream, &permutation, matrix)?;
        } else {
            let mut resident = stream.upload(&found)?;
            let matrix = MatrixMut::new(&mut resident, states.height(), width, layout)?;
            backend.permute(&stream, &permutation, matrix)?;
            found = stream.download(&resident)?;
        }
        states.cells.chunks_mut(width).for_each(|state| permutation.permute(state));
        ensure_same_words("the states", &found, &states.laid_out(layout))
            .with_context(|| format!("case {case}, width {width}, {layout:?}"))?;
    }
    Ok(())
}

fn witnesses<F: Poseidon2Field, B: Poseidon2Backend<F>>(suite: &Suite<B>) -> Result<()> {
    let backend = &suite.backend;
    let random = &mut SplitMix64(suite.seed);
    let most_bits = suite.budget.random_bytes.ilog2() / 2 + 2;
    // Among so many searches, some pass their first batch of candidates.
    for case in 0..8 * suite.budget.random_cases {
        let permutation = hash::<F>(random, case as usize)?.rows().clone();
        let width = permutation.width();
        let bits = if case <= most_bits { case } else { 4 };
        let state = elements(random, width);
        let slot = below(random, width);
        let sample = below(random, width);
        let passes = |&witness: &F| {
            let mut state = state.clone();
            state[slot] = witness;
            permutation.permute(&mut state);
            state[sample].to_limbs()[0].is_multiple_of(1 << bits)
        };
        let work = ProofOfWork { state: &state, slot, sample, bits };
        let found = backend.grind(&backend.stream(), &permutation, work)?;
        let wanted = (0..).map(F::from).find(passes);
        ensure!(
            Some(found) == wanted,
            "case {case}: {found} is not the smallest witness, {wanted:?}"
        );
    }
    Ok(())
}

/// Trees of random shapes, each with the hash that `hash` gives for its case.
fn trees<H: Definition, B: MerkleBackend<H>>(
    suite: &Suite<B>,
    hash: fn(&mut SplitMix64, usize) -> Result<H>,
) -> Result<()> {
    let random = &mut SplitMix64(suite.seed);
    let deepest = (suite.budget.random_bytes.ilog2() as usize).min(18) - 5;
    for case in 0..suite.budget.random_cases as usize {
        let depth = if case == 0 { deepest } else { case % (deepest - 1) };
        let leaves = match below(random, 3) {
            0 => (1 << depth) - below(random, (1usize << depth).div_ceil(2)),
            _ => 1 << depth,
        };
        let matrix = |index| {
            let level =
                if index == 0 { 0 } else { below(random, 2 * depth + 1).saturating_sub(depth) };
            let width = [0, 1, 3, 4, 8, 9, 16, 37][below(random, 8)];
            let rows = usize::div_ceil(leaves, 1 << level);
            (rows, Rows { width, cells: elements(random, rows * width) })
        };
        let mut matrices: Vec<_> = (0..1 + case % 4).map(matrix).collect();
        matrices.rotate_left(below(random, 1 + case % 4));
        let hash = hash(random, case)?;
        let cap_height = [0, 0, 1, 3, 99][below(random, 5)];
        let shapes: Vec<_> = matrices.iter().map(|(rows, matrix)| (*rows, matrix.width)).collect();
        compare_tree(&suite.backend, &Tree::new(&hash, &matrices, cap_height), &hash, random)
            .with_context(|| format!("case {case}: {shapes:?} with a cap of {cap_height}"))?;
    }
    Ok(())
}

fn compare_tree<H: Definition, B: MerkleBackend<H>>(
    backend: &B,
    wanted: &Tree<'_, H::Field>,
    hash: &H,
    random: &mut SplitMix64,
) -> Result<()> {
    let stream = backend.stream();
    let mut stored = Vec::new();
    for (rows, matrix) in wanted.matrices {
        let layout = LAYOUTS[below(random, 2)];
        let cells = matrix.laid_out(layout);
        let resident = (below(random, 4) > 0).then(|| stream.upload(&cells)).transpose()?;
        stored.push((cells, resident, *rows, matrix.width, layout));
    }
    let mut views = Vec::new();
    for (cells, resident, rows, columns, layout) in &stored {
        let cells = resident.as_ref().map_or(cells.into(), Slice::from);
        views.push(Matrix::new(cells, *rows, *columns, *layout)?);
    }
    let tree = backend.merkle_tree(&stream, hash, &views, wanted.cap_height)?;
    ensure_same_words("the cap", &stream.download(tree.cap())?, &wanted.cap())?;

    let lists =
        [0, 1, 9].map(|len| (0..len).map(|_| below(random, tree.leaves())).collect::<Vec<_>>());
    let queries = lists.each_ref().map(|indices| MerkleQuery::new(&tree, &views, indices));
    for (opening, indices) in backend.open_trees(&stream, &queries)?.iter().zip(&lists) {
        let rows: Vec<_> = indices.iter().map(|&index| wanted.rows(index)).collect();
        ensure!(opening.rows == rows, "the rows at {indices:?} differ");
        ensure_same_words("the siblings", &opening.siblings, &wanted.siblings(indices))?;
    }
    Ok(())
}

fn bad_permutations<F: Poseidon2Field, B: Poseidon2Backend<F>>(suite: &Suite<B>) -> Result<()> {
    let backend = &suite.backend;
    let stream = suite.backend.stream();
    let width = F::POSEIDON2_WIDTHS[0];
    let mut cells = random_elements::<F>(1, 10 * width);
    ensure_invalid(Poseidon2::new(20, &cells[..40], &[]), "not 20")?;
    for len in [0, width, 2 * width + 1, 10 * width] {
        ensure_invalid(Poseidon2::new(width, &cells[..len], &[]), "full rounds")?;
    }
    ensure_invalid(Poseidon2::new(width, &cells[..2 * width], &cells[..65]), "partial rounds")?;

    let ours = permutation(&mut SplitMix64(1), width)?;
    let narrow = MatrixMut::row_major(&mut cells, 2, width - 1)?;
    ensure_invalid(backend.permute(&stream, &ours, narrow), "width")?;
    let mut foreign = stranger()?.upload(&cells)?;
    let foreign = MatrixMut::row_major(&mut foreign, 2, width)?;
    ensure_invalid(backend.permute(&stream, &ours, foreign), "another backend")?;
    let work = ProofOfWork { state: &cells[..width], slot: 0, sample: 0, bits: 1 };
    for (work, cause) in [
        (ProofOfWork { state: &cells, ..work }, "width"),
        (ProofOfWork { slot: width, ..work }, "outside"),
        (ProofOfWork { sample: usize::MAX, ..work }, "outside"),
        (ProofOfWork { bits: 64, ..work }, "64 bits"),
    ] {
        ensure_invalid(backend.grind(&stream, &ours, work), cause)?;
    }
    if let Ok(dry) = backend.dry_run() {
        ensure_invalid(backend.grind(&dry.stream(), &ours, work), "stream belongs")?;
        let witness = dry.grind(&dry.stream(), &ours, ProofOfWork { bits: 30, ..work })?;
        ensure!(witness.is_zero(), "a dry run found {witness}");
    }
    Ok(())
}

fn bad_trees<H: Definition, B: MerkleBackend<H>>(suite: &Suite<B>, hash: &H) -> Result<()> {
    let backend = &suite.backend;
    let stream = suite.backend.stream();
    let cells = random_elements::<H::Field>(1, 64);
    let start = |shapes: &[_]| backend.merkle_builder(&stream, hash, shapes, 0);
    for (shapes, cause) in [
        (&[][..], "no matrix"),
        (&[(4, 1), (0, 1)], "no rows"),
        (&[(8, 1), (3, 1)], "has 3 nodes"),
        (&[(8, 1), (7, 1)], "has 7 nodes"),
        (&[(usize::MAX, 1)], "too many"),
        (&[(1 << 62, 1)], "overflows"),
    ] {
        ensure_invalid(start(shapes), cause)?;
    }

    let matrix = |rows, columns| Matrix::row_major(&cells, rows, columns);
    let mut builder = start(&[(8, 3)])?;
    ensure_invalid(builder.absorb(matrix(8, 4)?), "than were announced")?;
    ensure_invalid(builder.absorb(matrix(4, 1)?), "than were announced")?;
    ensure_invalid(builder.absorb(matrix(16, 1)?), "has 16 nodes")?;
    builder.absorb(matrix(8, 2)?)?;
    let foreign = stranger()?.upload(&cells)?;
    let foreign = [Matrix::row_major(&foreign, 8, 1)?];
    ensure_invalid(builder.absorb(foreign[0]), "another backend")?;
    ensure_invalid(builder.absorb(matrix(8, 1)?), "not absorbed")?;
    ensure_invalid(builder.finish(), "not absorbed")?;

    let tree = backend.merkle_tree(&stream, hash, &[matrix(8, 2)?], 0)?;
    let odd = [matrix(3, 1)?];
    let open = |matrices, indices| {
        backend.open_trees(&stream, &[MerkleQuery::new(&tree, matrices, indices)])
    };
    ensure_invalid(open(&[], &[8]), "no index 8")?;
    ensure_invalid(open(&odd, &[0]), "has 3 nodes")?;
    ensure_invalid(open(&foreign, &[0]), "another backend")?;
    if let Ok(dry) = backend.dry_run() {
        ensure_invalid(backend.merkle_tree(&dry.stream(), hash, &odd, 0), "stream belongs")?;
        let path = dry.open_trees(&dry.stream(), &[MerkleQuery::new(&tree, &[], &[5])])?;
        ensure!(path[0].siblings.len() == 3 * H::DIGEST_LEN, "a dry path is short");
    }
    Ok(())
}

//! Poseidon2, proofs of work, and Merkle trees of every hash.

use provium::prelude::*;
use provium::{
    ByteHash, ByteHashKind, Device, MerkleBackend, MerkleHash, MerkleQuery, Poseidon2,
    Poseidon2Field, Poseidon2Hash, ProofOfWork,
};

use crate::harness::{Case, Cells, Expect, Target, modulus_of};

/// A permutation that is short, so that the emulator is quick.
fn permutation<F: Poseidon2Field>(case: &Case<'_>) -> Option<Poseidon2<F>> {
    let width = case.pick(F::POSEIDON2_WIDTHS);
    let constants = |len| case.words::<F>(len, &modulus_of::<F>());
    Poseidon2::new(width, &constants(2 * width), &constants(case.below(2))).ok()
}

pub fn permutes(case: &Case<'_>) -> Option<()> {
    with_field!(case, permute, [KoalaBear, Goldilocks])
}

fn permute<F: Poseidon2Field>(case: &Case<'_>) -> Option<()> {
    let device = &case.device;
    let stream = &case.stream;
    let widths = F::POSEIDON2_WIDTHS;
    let width = case.like(case.pick(widths));
    let rounds = case.like(2 * case.below(6));
    let full = width.wrapping_mul(rounds) % 512;
    let partial = case.pick(&[0, 1, 64, 65]);
    let is_valid = widths.contains(&width) && [2, 4, 6, 8].map(|n| n * width).contains(&full);
    case.check(
        "Poseidon2::new",
        &(F::NAME, width, full, partial),
        is_valid && partial < 65,
        || Poseidon2::new(width, &vec![F::one(); full], &vec![F::zero(); partial]),
    );

    let permutation = permutation::<F>(case)?;
    let width = permutation.width();
    let order = (-F::one()).to_limbs()[0];
    let state = case.words::<F>(case.like(width) % 64, &modulus_of::<F>());
    let index = || case.like(case.pick(&[0, width - 1]));
    let bits = case.log(2) as u32;
    let work = ProofOfWork { state: &state, slot: index(), sample: index(), bits };
    let is_valid = state.len() == width && work.slot.max(work.sample) < width;
    // A search takes as long as its caller asks for.
    if bits <= 2 || bits > order.ilog2() || case.target.is_dry() {
        let is_valid = is_valid && bits <= order.ilog2();
        case.check("grind", &work, is_valid, || device.grind(stream, &permutation, work));
    }
    let shape = if case.once_in(4) { case.shape() } else { (case.len(), width) };
    let mut states = case.matrix::<F>(shape, case.layout())?;
    case.check("permute", &format!("{states:?}"), shape.0 == 0 || shape.1 == width, || {
        device.permute(stream, &permutation, states.write())
    })
}

pub fn trees(case: &Case<'_>) -> Option<()> {
    with_field!(case, tree, [KoalaBear, Goldilocks])
}

/// Whether matrices of these heights make a tree.
pub fn is_tree(mut heights: impl Iterator<Item = usize> + Clone) -> bool {
    let leaves = heights.clone().max().unwrap_or(0);
    let is_level = |rows| (0..usize::BITS).any(|level| leaves.div_ceil(1 << level) == rows);
    leaves > 0 && heights.all(is_level)
}

fn tree<F: Poseidon2Field>(case: &Case<'_>) -> Option<()> {
    if case.once_in(2) {
        use ByteHashKind::{Blake3, Keccak256, KeccakSponge, Sha256, Sha256RawNodes};
        let kind = case.pick(&[KeccakSponge, Keccak256, Blake3, Sha256, Sha256RawNodes]);
        return tree_of(case, ByteHash::<F>::new(kind));
    }
    let rows = permutation::<F>(case)?;
    let nodes = permutation::<F>(case)?;
    let hash = case.check("Poseidon2Hash::new", &(), true, || Poseidon2Hash::new(rows, nodes))?;
    tree_of(case, hash)
}

fn tree_of<F: Poseidon2Field, H: MerkleHash<Field = F>>(case: &Case<'_>, hash: H) -> Option<()>
where
    Device: MerkleBackend<H>,
{
    let device = &case.device;
    let stream = &case.stream;
    let first = case.shape();
    let cap_height = case.log(4);
    let shorter = |_| (case.like(first.0.div_ceil(1 << case.below(4))), case.shape().1);
    let mut shapes: Vec<_> = [first].into_iter().chain((0..2).map(shorter)).collect();
    shapes.truncate(case.pick(&[0, 1, 1, 2, 2, 3]));
    let leaves = first.0;
    let heights = shapes.iter().map(|&(rows, _)| rows);
    if case.target == Target::Cuda && heights.clone().any(|rows| (34..1 << 20).contains(&rows)) {
        return None;
    }
    // The size of a tree that is this tall overflows.
    let expect = match heights.clone().any(|rows| rows > 1 << 56) {
        true => Expect::Either,
        false => is_tree(heights).into(),
    };
    let builder = case.check("merkle_builder", &(&shapes, cap_height), expect, || {
        device.merkle_builder(stream, &hash, &shapes, cap_height)
    });
    if let Some(mut builder) = builder {
        let pieces = shapes.iter().map(|&shape| case.shape_like(shape));
        for piece in pieces.filter_map(|shape| case.matrix::<F>(shape, case.layout())) {
            case.check("absorb", &(&shapes, &piece), Expect::Either, || {
                builder.absorb(piece.read())
            });
        }
        case.check("finish", &shapes, Expect::Either, || builder.finish());
    }

    let cells = shapes.iter().map(|&shape| case.matrix::<F>(shape, case.layout()));
    let mut cells: Vec<_> = cells.collect::<Option<_>>()?;
    let tree = case.check("merkle_tree", &(&cells, cap_height), expect, || {
        device.merkle_tree(
            stream,
            &hash,
            &Vec::from_iter(cells.iter().map(Cells::read)),
            cap_height,
        )
    })?;
    cells.extend(case.once_in(4).then(|| case.matrix(case.shape(), case.layout())).flatten());
    // The rows that are asked for come back on the heap.
    cells.retain(|cells| cells.shape.1 < 1 << 16 || cells.shape.0 == 0);
    let matrices: Vec<_> = cells.iter().map(Cells::read).collect();
    let index = |_| case.like(case.pick(&[0, leaves / 2, leaves.wrapping_sub(1)]));
    let indices: Vec<_> = (0..case.below(4)).map(index).collect();
    let queries = vec![MerkleQuery::new(&tree, &matrices, &indices); case.below(3)];
    let heights = cells.iter().map(|cells| cells.shape.0);
    let are_levels = heights.clone().all(|rows| rows <= tree.leaves());
    let is_valid = are_levels
        && is_tree(heights.chain([tree.leaves()]))
        && indices.iter().all(|&index| index < tree.leaves());
    case.check("open_trees", &(&shapes, &cells, &indices), is_valid || queries.is_empty(), || {
        device.open_trees(stream, &queries).map(drop)
    })
}

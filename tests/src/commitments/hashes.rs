//! The permutations and the `Mmcs`.

use anyhow::{Context, Result, ensure};
use p3_baby_bear::{BabyBear, Poseidon2BabyBear};
use p3_commit::Mmcs as _;
use p3_goldilocks::{Goldilocks, Poseidon2Goldilocks};
use p3_koala_bear::{KoalaBear, Poseidon2KoalaBear};
use p3_matrix::Matrix as _;
use p3_poseidon2::ExternalLayerConstants;
use p3_symmetric::Permutation;
use provium::prelude::*;
use provium::{
    Device, Matrix, MatrixMut, MerkleHash, Poseidon2, Poseidon2Field, Poseidon2Hash, ProofOfWork,
};
use provium_plonky3::{Mmcs, Plonky3Field};
use provium_testkit::{SplitMix64, ensure_same_words, random_elements};

use super::setups::{Setup, Val, below, bytes, constants, matrix};
use crate::harness::{Rig, Target};

pub fn permutations(rig: &Rig) -> Result<()> {
    let device = rig.device()?;
    permutation::<BabyBear, _, 16>(&device, Poseidon2BabyBear::new)?;
    permutation::<BabyBear, _, 24>(&device, Poseidon2BabyBear::new)?;
    permutation::<KoalaBear, _, 16>(&device, Poseidon2KoalaBear::new)?;
    permutation::<KoalaBear, _, 24>(&device, Poseidon2KoalaBear::new)?;
    permutation::<Goldilocks, _, 8>(&device, Poseidon2Goldilocks::new)?;
    permutation::<Goldilocks, _, 12>(&device, Poseidon2Goldilocks::new)
}

fn permutation<F: Plonky3Field, P: Permutation<[F; WIDTH]>, const WIDTH: usize>(
    device: &Device,
    new: fn(ExternalLayerConstants<F, WIDTH>, Vec<F>) -> P,
) -> Result<()> {
    let (external, internal) = constants::<F, WIDTH>(2, 21);
    let full = [external.get_initial_constants(), external.get_terminal_constants()].concat();
    let ours = Poseidon2::new(WIDTH, F::as_native(full.as_flattened()), F::as_native(&internal))?;
    let stock = new(external, internal);
    let stream = device.stream();
    let mut found = matrix::<F>(&mut SplitMix64(3), 33, WIDTH).values;
    let wanted: Vec<_> = found.as_chunks().0.iter().map(|&state| stock.permute(state)).collect();
    device.permute(
        &stream,
        &ours,
        MatrixMut::row_major(F::as_native_mut(&mut found), 33, WIDTH)?,
    )?;
    ensure!(found == wanted.as_flattened(), "{} of width {WIDTH} differs", F::Native::NAME);

    let passes = |witness: &F| {
        let state = std::array::from_fn(|i| if i == 1 { *witness } else { wanted[0][i] });
        stock.permute(state)[2].as_canonical_u64().is_multiple_of(16)
    };
    let work = ProofOfWork { state: F::as_native(&wanted[0]), slot: 1, sample: 2, bits: 4 };
    let witness = F::from_native(device.grind(&stream, &ours, work)?);
    ensure!(Some(witness) == (0..).map(F::from_u64).find(passes), "{witness} is not the smallest");
    Ok(())
}

pub fn mmcs<S: Setup>(rig: &Rig) -> Result<()> {
    let device = rig.device()?;
    let random = &mut SplitMix64(rig.seed());
    let deepest = if rig.target == Target::Cuda { 18 } else { 9 };
    for case in 0..24 {
        let depth = case % (deepest + 1);
        // Plonky3 has no cap for most heights that are no power of two.
        let (leaves, cap_height) = match case % 3 {
            0 => ((1 << depth) - below(random, (1usize << depth).div_ceil(2)), below(random, 3)),
            _ => (1 << depth, below(random, 5)),
        };
        let of_level = |index| {
            let level = if index == case % 2 {
                0
            } else {
                below(random, 2 * depth + 1).saturating_sub(depth)
            };
            let columns = 1 + below(random, 20);
            matrix::<Val<S>>(random, usize::div_ceil(leaves, 1 << level), columns)
        };
        let matrices: Vec<_> = (0..2 + case % 3).map(of_level).collect();
        let shapes: Vec<_> = matrices.iter().map(|matrix| matrix.dimensions()).collect();
        let indices: Vec<_> = (0..7).map(|_| below(random, leaves)).collect();
        let compare = || {
            let stock = S::mmcs(cap_height);
            let ours = Mmcs::with_constants(device.clone(), stock.clone(), &S::constants())?;
            let (cap, data) = ours.commit(matrices.clone());
            let (stock_cap, stock_data) = stock.commit(matrices.clone());
            ensure!(bytes(&cap) == bytes(&stock_cap), "the caps differ");
            ensure!(ours.get_matrices(&data).into_iter().eq(&matrices), "the matrices differ");

            let one = ours.open_batch(indices[0], &data);
            ensure!(
                bytes(&one) == bytes(&stock.open_batch(indices[0], &stock_data)),
                "a path differs"
            );
            ours.verify_batch(&cap, &shapes, indices[0], (&one).into())?;
            let many = ours.open_multi_batch(&indices, &data);
            let wanted = stock.open_multi_batch(&indices, &stock_data);
            ensure!(bytes(&many) == bytes(&wanted), "the pruned paths differ");
            Ok(ours.verify_multi_batch(&cap, &shapes, &indices, &many.0, &many.1)?)
        };
        compare().with_context(|| format!("{shapes:?} with a cap of {cap_height}"))?;
    }
    Ok(())
}

/// Nodes of the wider permutation, with a shorter matrix that enters among them.
pub fn wide_nodes(rig: &Rig) -> Result<()> {
    let device = &rig.device()?;
    root_of_wide_nodes::<provium::BabyBear>(device)?;
    root_of_wide_nodes::<provium::KoalaBear>(device)?;
    root_of_wide_nodes::<provium::Goldilocks>(device)
}

fn root_of_wide_nodes<F: Poseidon2Field>(device: &Device) -> Result<()> {
    let width = F::POSEIDON2_WIDTHS[1];
    let constants = random_elements::<F>(1, 8 * width);
    let permutation = Poseidon2::new(width, &constants, &constants[..20])?;
    let hash = Poseidon2Hash::new(permutation.clone(), permutation.clone())?;
    let digest = |input: &[F]| {
        let mut state = input.to_vec();
        state.resize(width, F::zero());
        permutation.permute(&mut state);
        state[..Poseidon2Hash::<F>::DIGEST_LEN].to_vec()
    };
    let parents =
        |level: Vec<Vec<F>>| Vec::from_iter(level.chunks(2).map(|two| digest(&two.concat())));

    let cells = random_elements::<F>(2, 64);
    let mut level = parents(cells.chunks(1).map(digest).collect());
    let entering = level.into_iter().zip(cells.chunks(2).map(digest));
    level = entering.map(|(node, row)| digest(&[node, row].concat())).collect();
    while level.len() > 1 {
        level = parents(level);
    }
    let stream = &device.stream();
    let matrices = [Matrix::row_major(&cells, 64, 1)?, Matrix::row_major(&cells, 32, 2)?];
    let tree = device.merkle_tree(stream, &hash, &matrices, 0)?;
    ensure_same_words("the root", &stream.download(tree.cap())?, &level[0])
}

//! Poseidon2 and Merkle trees on the GPU. `kernels/cuda/merkle` describes the method.

mod gather;

use provium_core::__private::cell_strides;
use provium_core::hal::{
    Absorb, Compress, Grind, MerkleJob, MerkleStep, Poseidon2Job, Poseidon2Step,
};
use provium_core::{
    Matrix, MatrixLayout, MatrixMut, MerkleBackend, MerkleHash, Poseidon2, Poseidon2Backend,
    Poseidon2Field, Poseidon2Hash, Result, SliceMut, Stream,
};
use provium_kernels::KernelName;
use provium_kernels::merkle::{self as kernel, Cells, MAX_WIDTH, Rounds, THREADS};

use super::call::{Call, Use};
use super::fields;
use crate::kernels::Grid;
use crate::{Cuda, CudaStream};

/// A level with no more blocks than this for each SM is limited by the latency of one
/// permutation. Its launch goes on to make the levels above it.
const FUSED_BLOCKS: u32 = 2;

impl<F: Poseidon2Field> Poseidon2Backend<F> for Cuda {
    fn run_poseidon2(&self, stream: &CudaStream, job: Poseidon2Job<'_, F>) -> Result<()> {
        let call = Call::new("poseidon2", self, stream)?;
        match job.into_parts(call.owners())? {
            (permutation, Poseidon2Step::Permute(states)) => permute(call, permutation, states),
            (permutation, Poseidon2Step::Grind(step)) => grind(call, permutation, step),
        }
    }
}

impl<F: Poseidon2Field> MerkleBackend<Poseidon2Hash<F>> for Cuda {
    fn run_merkle(&self, stream: &CudaStream, job: MerkleJob<'_, Poseidon2Hash<F>>) -> Result<()> {
        let call = Call::new("merkle tree", self, stream)?;
        match job.into_parts(call.owners())? {
            MerkleStep::Absorb(step) => absorb(call, step),
            MerkleStep::Compress(step) => compress(call, step),
            MerkleStep::Gather(step) => gather::gather(call, step),
        }
    }
}

fn absorb_kernel<F: Poseidon2Field>(width: usize) -> KernelName<kernel::Absorb> {
    kernel::ABSORB.of(fields::name::<F>()).numbered(width as u32)
}

/// The words of `elements`, then zeros.
fn words<F: Poseidon2Field, const N: usize>(elements: &[F], factor: F) -> [u64; N] {
    std::array::from_fn(|i| elements.get(i).map_or(0, |&x| (x * factor).canonical_word()))
}

fn rounds<F: Poseidon2Field>(permutation: &Poseidon2<F>) -> Rounds {
    let width = permutation.width();
    let partial = permutation.partial_constants();
    let half = permutation.full_constants().len() / 2;
    let radix = fields::montgomery_radix::<F>();
    let folded = |start: usize| {
        let mut later = permutation.constants_before_external_layer()[start..start + half]
            .chunks(width)
            .skip(1);
        std::array::from_fn(|_| words(later.next().unwrap_or_default(), radix))
    };
    let entry = |start: usize| words(&permutation.full_constants()[start..start + width], F::one());
    Rounds {
        entry: [0, half].map(entry),
        folded: [0, half].map(folded),
        partial: words(partial, F::one()),
        full_count: (half / width) as u32,
        partial_count: partial.len() as u32,
    }
}

/// The strides of `matrix`. Its address on the GPU is left for the launch.
fn strides<F: Poseidon2Field>(matrix: Matrix<'_, F>) -> Cells {
    let (row, column) = cell_strides(matrix);
    let bytes = |elements: usize| (elements * size_of::<F>()) as u64;
    Cells { address: 0, row_bytes: bytes(row), column_bytes: bytes(column) }
}

fn permute<F: Poseidon2Field>(
    call: Call<'_>,
    permutation: &Poseidon2<F>,
    states: MatrixMut<'_, F>,
) -> Result<()> {
    let rows = states.rows();
    let width = states.columns();
    let cells = strides(states.as_matrix());
    call.submit([Use::update(states.into_slice())], |launcher, [address]| {
        let argument = kernel::Absorb {
            rounds: rounds(permutation),
            input: Cells::default(),
            states: Cells { address, ..cells },
            digests: 0,
            rows: rows as u64,
            columns: 0,
            filled: (width - Poseidon2Hash::<F>::DIGEST_LEN) as u32,
            resumes: 1,
        };
        let name = absorb_kernel::<F>(width);
        let grid = Grid::covering(rows, THREADS);
        // SAFETY: without columns or digests, the kernel touches only the states.
        unsafe { launcher.launch(name, grid, &argument) }
    })
}

fn grind<F: Poseidon2Field>(
    call: Call<'_>,
    permutation: &Poseidon2<F>,
    Grind { work, first, count, found, .. }: Grind<'_, F>,
) -> Result<()> {
    let mut result = call.stream.zeros_with_label::<u32>(1, "witness")?;
    let region = SliceMut::from(&mut result).region();
    let argument = kernel::Grind {
        rounds: rounds(permutation),
        state: words::<F, MAX_WIDTH>(work.state, F::one()),
        found: region.address(),
        first,
        mask: (1 << work.bits) - 1,
        count,
        slot: work.slot as u32,
        sample: work.sample as u32,
        unused: 0,
    };
    let name = kernel::GRIND.of(fields::name::<F>()).numbered(permutation.width() as u32);
    let grid = Grid::covering(count as usize, THREADS);
    // SAFETY: the kernel touches only the result.
    call.queue(&[region], &|launcher| unsafe { launcher.launch(name, grid, &argument) })?;
    // A dry run leaves this as it is, and so finds the first candidate.
    let mut complement = [u32::MAX];
    call.stream.copy(&result, &mut complement)?;
    *found = (complement[0] != 0).then_some(!complement[0]);
    Ok(())
}

fn absorb<F: Poseidon2Field>(call: Call<'_>, step: Absorb<'_, Poseidon2Hash<F>>) -> Result<()> {
    let Absorb { hash, input, absorbed, states, digests, .. } = step;
    let rows = input.rows();
    let width = hash.state_len();
    let saved = strides(Matrix::new(
        states.as_slice(),
        rows,
        states.len() / rows,
        MatrixLayout::ColumnMajor,
    )?);
    let uses = [
        Use::read(input.into_slice()),
        Use::update(states),
        digests.map_or(Use::Nothing, Use::write),
    ];
    call.submit(uses, |launcher, [source, states, digests]| {
        let argument = kernel::Absorb {
            rounds: rounds(hash.rows()),
            input: Cells { address: source, ..strides(input) },
            states: Cells { address: states, ..saved },
            digests,
            rows: rows as u64,
            columns: input.columns() as u64,
            filled: (absorbed % hash.rate()) as u32,
            resumes: (absorbed > 0).into(),
        };
        let name = absorb_kernel::<F>(width);
        let grid = Grid::covering(rows, THREADS);
        // SAFETY: the step has states whenever the kernel resumes or saves them, and a digest for each
        // row whenever it has any. They are in core's buffers, whose blocks are aligned for digests.
        unsafe { launcher.launch(name, grid, &argument) }
    })
}

fn compress<F: Poseidon2Field>(call: Call<'_>, step: Compress<'_, Poseidon2Hash<F>>) -> Result<()> {
    let Compress { hash, nodes, leaves, depth, top, injected, .. } = step;
    let busy = call.busy_blocks(FUSED_BLOCKS);
    let name = kernel::COMPRESS.of(fields::name::<F>()).numbered(hash.nodes().width() as u32);
    let rounds = rounds(hash.nodes());
    call.submit([Use::update(nodes)], |launcher, [nodes]| {
        let mut level = 1;
        while level <= top {
            let count = leaves.div_ceil(1 << level);
            let most = if count > busy * THREADS as usize { 1 } else { THREADS.ilog2() + 1 };
            let argument = kernel::Compress {
                rounds,
                nodes,
                first: 1 << (depth - level),
                count: count as u64,
                levels: most.min(top + 1 - level),
                injected: (injected >> level) as u32,
            };
            // SAFETY: the levels and their children lie within the nodes, which are aligned for digests.
            unsafe { launcher.launch(name, Grid::covering(count, THREADS), &argument) }?;
            level += argument.levels;
        }
        Ok(())
    })
}

//! Poseidon2 and Merkle trees on the card. `kernels/cuda/merkle` describes the method.

mod gather;
pub(super) mod launch;

use provium_core::__private::cell_strides;
use provium_core::hal::{
    Absorb, Compress, FieldKind, Grind, MerkleJob, MerkleStep, Poseidon2Job, Poseidon2Step, Space,
};
use provium_core::{
    Matrix, MatrixLayout, MatrixMut, MerkleBackend, MerkleHash, Poseidon2, Poseidon2Backend,
    Poseidon2Field, Poseidon2Hash, Result, Slice, SliceMut, Stream,
};
use provium_kernels::merkle::{self as kernel, Cells, MAX_WIDTH, Rounds, THREADS};

use super::operands::{check_stream, with_input};
use crate::kernels::KernelName;
use crate::{Cuda, CudaStream};
use launch::launch;

/// A level with no more blocks than this for each multiprocessor is limited by the latency of one
/// permutation. Its launch goes on to make the levels above it.
const FUSED_BLOCKS: u32 = 2;

impl<F: Poseidon2Field> Poseidon2Backend<F> for Cuda {
    fn run_poseidon2(&self, stream: &CudaStream, job: Poseidon2Job<'_, F>) -> Result<()> {
        check_stream("poseidon2", self, stream)?;
        match job.into_parts(&self.context().lineage)? {
            (permutation, Poseidon2Step::Permute(states)) => permute(stream, permutation, states),
            (permutation, Poseidon2Step::Grind(step)) => grind(stream, permutation, step),
        }
    }
}

impl<F: Poseidon2Field> MerkleBackend<Poseidon2Hash<F>> for Cuda {
    fn run_merkle(&self, stream: &CudaStream, job: MerkleJob<'_, Poseidon2Hash<F>>) -> Result<()> {
        check_stream("merkle tree", self, stream)?;
        match job.into_parts(&self.context().lineage)? {
            MerkleStep::Absorb(step) => absorb(stream, step),
            MerkleStep::Compress(step) => compress(stream, step),
            MerkleStep::Gather(step) => gather::gather(stream, step),
        }
    }
}

fn name<F: Poseidon2Field>(stem: &'static str, width: usize) -> KernelName {
    let fatbin = match F::KIND {
        FieldKind::BabyBear => "merkle_babybear",
        FieldKind::KoalaBear => "merkle_koalabear",
        _ => "merkle_goldilocks",
    };
    KernelName { fatbin, prefix: "", stem, number: Some(width as u32) }
}

/// The words of `elements`, then zeros.
fn words<F: Poseidon2Field, const N: usize>(elements: &[F], factor: F) -> [u64; N] {
    std::array::from_fn(|i| elements.get(i).map_or(0, |&x| (x * factor).canonical_word()))
}

fn rounds<F: Poseidon2Field>(permutation: &Poseidon2<F>) -> Rounds {
    let (width, partial) = (permutation.width(), permutation.partial_constants());
    let half = permutation.full_constants().len() / 2;
    let radix = if size_of::<F>() == 4 { F::from(1 << 32) } else { F::one() };
    let folded = |start: usize| {
        let mut later = permutation.unmixed_constants()[start..start + half].chunks(width).skip(1);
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

/// The cells at `address` of a matrix that has the shape and layout of `like`.
fn cells<F: Poseidon2Field>(address: u64, like: Matrix<'_, F>) -> Cells {
    let (row, column) = cell_strides(like);
    let bytes = |elements: usize| (elements * size_of::<F>()) as u64;
    Cells { address, row_bytes: bytes(row), column_bytes: bytes(column) }
}

fn permute<F: Poseidon2Field>(
    stream: &CudaStream,
    permutation: &Poseidon2<F>,
    states: MatrixMut<'_, F>,
) -> Result<()> {
    let (rows, width, layout) = (states.rows(), states.columns(), cells(0, states.as_matrix()));
    let run = |states: SliceMut<'_, F>| {
        let region = states.region();
        let argument = kernel::Absorb {
            rounds: rounds(permutation),
            input: Cells::default(),
            states: Cells { address: region.address(), ..layout },
            digests: 0,
            rows: rows as u64,
            columns: 0,
            filled: (width - Poseidon2Hash::<F>::DIGEST_LEN) as u32,
            resumes: 1,
        };
        // SAFETY: without columns or digests, the kernel touches only the states.
        unsafe { launch(stream, name::<F>("absorb", width), rows, &[region], &argument) }
    };
    let states = states.into_slice();
    if states.region().space() != Space::Host {
        return run(states);
    }
    let mut resident = stream.upload(states.as_slice())?;
    run((&mut resident).into())?;
    stream.copy(&resident, states)
}

fn grind<F: Poseidon2Field>(
    stream: &CudaStream,
    permutation: &Poseidon2<F>,
    Grind { work, first, count, found, .. }: Grind<'_, F>,
) -> Result<()> {
    let mut result = stream.zeros_with_label::<u32>(1, "witness")?;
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
    let name = name::<F>("grind", permutation.width());
    // SAFETY: the kernel touches only the result.
    unsafe { launch(stream, name, count as usize, &[region], &argument) }?;
    // A dry run leaves this as it is, and so finds the first candidate.
    let mut complement = [u32::MAX];
    stream.copy(&result, &mut complement)?;
    *found = (complement[0] != 0).then_some(!complement[0]);
    Ok(())
}

fn absorb<F: Poseidon2Field>(
    stream: &CudaStream,
    step: Absorb<'_, Poseidon2Hash<F>>,
) -> Result<()> {
    let Absorb { hash, input, absorbed, states, digests, .. } = step;
    let (rows, width) = (input.rows(), hash.state_len());
    let saved =
        Matrix::new(states.as_slice(), rows, states.len() / rows, MatrixLayout::ColumnMajor)?;
    with_input(stream, input.into_slice(), |source: Slice<'_, F>| {
        let digests = digests.as_ref().map(SliceMut::region);
        let argument = kernel::Absorb {
            rounds: rounds(hash.rows()),
            input: cells(source.region().address(), input),
            states: cells(states.region().address(), saved),
            digests: digests.map_or(0, |digests| digests.address()),
            rows: rows as u64,
            columns: input.columns() as u64,
            filled: (absorbed % hash.rate()) as u32,
            resumes: (absorbed > 0).into(),
        };
        let operands = [source.region(), states.region()].into_iter().chain(digests);
        let operands: Vec<_> = operands.filter(|region| region.bytes() > 0).collect();
        // SAFETY: the step has states whenever the kernel resumes or saves them, and a digest for each
        // row whenever it has any. They are in core's buffers, whose blocks are aligned for digests.
        unsafe { launch(stream, name::<F>("absorb", width), rows, &operands, &argument) }
    })
}

fn compress<F: Poseidon2Field>(
    stream: &CudaStream,
    step: Compress<'_, Poseidon2Hash<F>>,
) -> Result<()> {
    let Compress { hash, nodes, leaves, depth, top, injected, .. } = step;
    let busy = stream.backend().busy_blocks(FUSED_BLOCKS) as usize;
    let (name, rounds) = (name::<F>("compress", hash.nodes().width()), rounds(hash.nodes()));
    let mut level = 1;
    while level <= top {
        let count = leaves.div_ceil(1 << level);
        let most = if count > busy * THREADS as usize { 1 } else { THREADS.ilog2() + 1 };
        let argument = kernel::Compress {
            rounds,
            nodes: nodes.region().address(),
            first: 1 << (depth - level),
            count: count as u64,
            levels: most.min(top + 1 - level),
            injected: (injected >> level) as u32,
        };
        // SAFETY: the levels and their children lie within the nodes, which are aligned for digests.
        unsafe { launch(stream, name, count, &[nodes.region()], &argument) }?;
        level += argument.levels;
    }
    Ok(())
}

//! Poseidon2 and its trees. `kernels/cuda/merkle` describes the method.

use std::cell::LazyCell;

use provium_core::hal::{Absorb, Compress, Grind, MerkleJob, Poseidon2Job, Poseidon2Step};
use provium_core::{
    MatrixMut, MerkleBackend, MerkleHash, Poseidon2, Poseidon2Backend, Poseidon2Field,
    Poseidon2Hash, Result,
};
use provium_kernels::KernelName;
use provium_kernels::merkle::{
    self as kernel, Cells, MAX_FULL_ROUNDS, MAX_JOBS, MAX_WIDTH, Rounds, THREADS,
    fp64_partial_rounds, spread_lanes,
};

use super::tree::{self, Spread, strides};
use crate::kernels::Grid;
use crate::ops::call::{Call, Use};
use crate::ops::fields;
use crate::{Cuda, CudaStream};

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
        self.run_merkle_jobs(stream, vec![job])
    }

    fn run_merkle_jobs(
        &self,
        stream: &CudaStream,
        jobs: Vec<MerkleJob<'_, Poseidon2Hash<F>>>,
    ) -> Result<()> {
        let call = Call::new("merkle tree", self, stream)?;
        absorb(call, tree::absorbing(call, jobs, |step| compress(call, step))?)
    }
}

/// The words of `elements`, then zeros.
fn words<F: Poseidon2Field, const N: usize>(elements: &[F], factor: F) -> [u64; N] {
    std::array::from_fn(|i| elements.get(i).map_or(0, |&x| (x * factor).canonical_word()))
}

/// The kernels that run a permutation.
#[derive(Clone, Copy)]
struct Instance<'a, F: Poseidon2Field> {
    permutation: &'a Poseidon2<F>,
    is_fp64: bool,
}

impl<'a, F: Poseidon2Field> Instance<'a, F> {
    fn new(call: Call<'_>, permutation: &'a Poseidon2<F>) -> Self {
        let width = permutation.width();
        let is_usual = permutation.full_constants().len() == 2 * MAX_FULL_ROUNDS * width
            && fp64_partial_rounds(F::NAME, width) == Some(permutation.partial_constants().len());
        Self { permutation, is_fp64: is_usual && call.cuda.methods().fp64 }
    }

    fn name<A>(self, kernel: KernelName<A>) -> KernelName<A> {
        let name = kernel.of(fields::name::<F>()).numbered(self.permutation.width() as u32);
        if self.is_fp64 { name.of("fp64") } else { name }
    }

    /// The one whose constants the kernels with spread states take.
    fn integer(self) -> Self {
        Self { is_fp64: false, ..self }
    }

    fn spread<A>(self, kernel: KernelName<A>) -> Option<Spread<A>> {
        let lanes = spread_lanes(self.permutation.width());
        F::IS_MONTY31.then(|| Spread { name: self.integer().name(kernel), lanes })
    }

    fn rounds_if(self, is_spread: bool) -> Rounds {
        if is_spread { self.integer() } else { self }.rounds()
    }

    fn rounds(self) -> Rounds {
        let Self { permutation, is_fp64 } = self;
        let width = permutation.width();
        let partial = permutation.partial_constants();
        let half = permutation.full_constants().len() / 2;
        let early = permutation.constants_before_external_layer();
        let radix = fields::montgomery_radix::<F>();
        // What takes an element to the stored word that is its integer.
        let plain = if is_fp64 { fields::montgomery_unit::<F>() } else { F::one() };
        let folded = |start: usize| {
            let mut later = early[start..start + half].chunks(width).skip(1);
            let mut scale = if start == 0 { radix } else { F::one() };
            std::array::from_fn(|_| {
                scale = scale.power(F::S_BOX_DEGREE);
                let factor = if is_fp64 { scale * plain } else { radix };
                words(later.next().unwrap_or_default(), factor)
            })
        };
        let first = if is_fp64 { early } else { permutation.full_constants() };
        let second = &permutation.full_constants()[half..];
        Rounds {
            entry: [words(&first[..width], F::one()), words(&second[..width], plain)],
            folded: [0, half].map(folded),
            partial: words(partial, plain),
            full_count: (half / width) as u32,
            partial_count: partial.len() as u32,
        }
    }
}

fn permute<F: Poseidon2Field>(
    call: Call<'_>,
    permutation: &Poseidon2<F>,
    states: MatrixMut<'_, F>,
) -> Result<()> {
    let rows = states.rows();
    let width = states.columns();
    let cells = strides(states.as_matrix());
    let instance = Instance::new(call, permutation);
    call.submit([Use::update(states.into_slice())], |launcher, [address]| {
        let job = kernel::Absorb {
            states: Cells { address, ..cells },
            rows: rows as u64,
            filled: (width - Poseidon2Hash::<F>::DIGEST_LEN) as u32,
            resumes: 1,
            ..kernel::Absorb::default()
        };
        let argument = kernel::Absorbs { rounds: instance.rounds(), jobs: [job; MAX_JOBS] };
        let name = instance.name(kernel::ABSORB);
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
    let instance = Instance::new(call, permutation);
    let argument = |found| kernel::Grind {
        rounds: instance.rounds(),
        state: words::<F, MAX_WIDTH>(work.state, F::one()),
        found,
        first,
        mask: (1 << work.bits) - 1,
        count,
        slot: work.slot as u32,
        sample: work.sample as u32,
        unused: 0,
    };
    let name = instance.name(kernel::GRIND);
    // SAFETY: the kernel touches only the word at `found`.
    *found = unsafe { tree::grind(call, count, name, argument) }?;
    Ok(())
}

fn absorb<F: Poseidon2Field>(
    call: Call<'_>,
    steps: Vec<Absorb<'_, Poseidon2Hash<F>>>,
) -> Result<()> {
    let Some(&Absorb { hash, .. }) = steps.first() else { return Ok(()) };
    let instance = Instance::new(call, hash.rows());
    let spread = instance.spread(kernel::ABSORB_SPREAD);
    let describe = |&Absorb { input, absorbed, .. }: &Absorb<'_, Poseidon2Hash<F>>| {
        let (rows, word_bytes) = (input.rows() as u64, size_of::<F>() as u64);
        kernel::Absorb {
            input: strides::<F>(input),
            states: Cells { address: 0, row_bytes: word_bytes, column_bytes: word_bytes * rows },
            digests: 0,
            rows,
            columns: input.columns() as u64,
            filled: (absorbed % hash.rate()) as u32,
            resumes: (absorbed > 0).into(),
            is_spread: spread.as_ref().is_some_and(|it| it.suits(call, input.rows())).into(),
            unused: 0,
        }
    };
    let place = |mut job: kernel::Absorb, addresses| {
        [job.input.address, job.states.address, job.digests] = addresses;
        job
    };
    let argument =
        |jobs, is_spread| kernel::Absorbs { rounds: instance.rounds_if(is_spread), jobs };
    let names = (instance.name(kernel::ABSORB), spread);
    // SAFETY: a step has states whenever the kernel resumes or saves them, and a digest for each row
    // whenever it has any. They are in core's buffers, whose blocks are aligned for digests.
    unsafe { tree::absorb(call, steps, names, describe, place, argument) }
}

fn compress<F: Poseidon2Field>(call: Call<'_>, step: Compress<'_, Poseidon2Hash<F>>) -> Result<()> {
    let instance = Instance::new(call, step.hash.nodes());
    let names = (instance.name(kernel::COMPRESS), instance.spread(kernel::COMPRESS_SPREAD));
    let rounds = [false, true].map(|it| LazyCell::new(move || instance.rounds_if(it)));
    let argument = |levels, is_spread: bool| kernel::Compress {
        rounds: *rounds[usize::from(is_spread)],
        levels,
    };
    // SAFETY: the kernel makes the levels that it is given.
    unsafe { tree::compress(call, step, names, argument) }
}

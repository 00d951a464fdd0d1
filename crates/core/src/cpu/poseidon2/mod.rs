//! Poseidon2 on the CPU: permutations, proofs of work and Merkle trees.

mod kernels;
mod rounds;
#[cfg(target_arch = "x86_64")]
mod single;
#[cfg(test)]
mod tests;

use super::concrete::with_concrete_field;
use super::lanes::Packable;
use super::merkle::{self, Band, Hasher, Nodes};
use super::tasks::{find_first, for_each_chunk};
use super::{Cpu, CpuStream, Simd};
use crate::hal::{Grind, MerkleJob, MerkleStep, Poseidon2Job, Poseidon2Step};
use crate::{
    MatrixLayout, MatrixMut, MerkleBackend, Poseidon2, Poseidon2Backend, Poseidon2Field,
    Poseidon2Hash, Result,
};
use kernels::{Compression, Permute, Search, Sponge};
use rounds::{MAX_STATE, Rounds};

/// The permutations that are worth a task.
const TASK: usize = 128;

impl<F: Poseidon2Field> Poseidon2Backend<F> for Cpu {
    fn run_poseidon2(&self, _stream: &CpuStream, job: Poseidon2Job<'_, F>) -> Result<()> {
        let (permutation, step) = job.into_parts(&self.state().lineage)?;
        if self.state().is_dry {
            if let Poseidon2Step::Grind(step) = step {
                *step.found = Some(0);
            }
            return Ok(());
        }
        let call = PermutationCall { simd: self.simd, permutation, step };
        with_concrete_field!(run_step, call: PermutationCall<F>, [BabyBear, KoalaBear, Goldilocks])
    }
}

struct PermutationCall<'a, F: Poseidon2Field> {
    simd: Simd,
    permutation: &'a Poseidon2<F>,
    step: Poseidon2Step<'a, F>,
}

fn run_step<F: Packable>(call: PermutationCall<'_, F>) -> Result<()> {
    let rounds = Rounds::new(call.permutation);
    match call.step {
        Poseidon2Step::Permute(states) => permute(call.simd, &rounds, states)?,
        Poseidon2Step::Grind(step) => grind(call.simd, &rounds, step),
    }
    Ok(())
}

fn permute<F: Packable>(simd: Simd, rounds: &Rounds<F>, states: MatrixMut<'_, F>) -> Result<()> {
    let width = rounds.width;
    let permute_rows = |rows: &mut [F]| F::run_kernel(simd, Permute(rounds, rows));
    if states.layout() == MatrixLayout::RowMajor {
        let cells = states.into_slice().into_host()?;
        for_each_chunk(cells, TASK * width, &|_, rows| permute_rows(rows));
        return Ok(());
    }
    let rows = states.rows();
    // Each task gets its rows of every column.
    let mut columns: Vec<_> =
        states.into_slice().into_host()?.chunks_mut(rows).map(|all| all.chunks_mut(TASK)).collect();
    let mut pieces = Vec::new();
    for _ in 0..rows.div_ceil(TASK) {
        pieces.extend(columns.iter_mut().filter_map(Iterator::next));
    }
    for_each_chunk(&mut pieces, width, &|_, columns| {
        let rows = &mut [F::zero(); TASK * MAX_STATE][..columns[0].len() * width];
        for (index, column) in columns.iter().enumerate() {
            rows[index..].iter_mut().step_by(width).zip(&**column).for_each(|(x, &y)| *x = y);
        }
        permute_rows(rows);
        for (index, column) in columns.iter_mut().enumerate() {
            rows[index..].iter().step_by(width).zip(&mut **column).for_each(|(&x, y)| *y = x);
        }
    });
    Ok(())
}

fn grind<F: Packable>(simd: Simd, rounds: &Rounds<F>, step: Grind<'_, F>) {
    let Grind { work, first, count, found } = step;
    *found = find_first(count, &|indices| {
        let candidates = first + u64::from(indices.start)..first + u64::from(indices.end);
        let mut witness = None;
        F::run_kernel(simd, Search { rounds, work, candidates, found: &mut witness });
        witness.map(|witness| (witness - first) as u32)
    });
}

impl<F: Poseidon2Field> MerkleBackend<Poseidon2Hash<F>> for Cpu {
    fn run_merkle(&self, _stream: &CpuStream, job: MerkleJob<'_, Poseidon2Hash<F>>) -> Result<()> {
        let step = job.into_parts(&self.state().lineage)?;
        if self.state().is_dry {
            return Ok(());
        }
        let call = TreeCall { simd: self.simd, step };
        with_concrete_field!(run_tree_step, call: TreeCall<F>, [BabyBear, KoalaBear, Goldilocks])
    }
}

struct TreeCall<'a, F: Poseidon2Field> {
    simd: Simd,
    step: MerkleStep<'a, Poseidon2Hash<F>>,
}

fn run_tree_step<F: Packable>(TreeCall { simd, step }: TreeCall<'_, F>) -> Result<()> {
    merkle::run(step, |hash| TreeHasher {
        simd,
        rows: Rounds::new(hash.rows()),
        nodes: Rounds::new(hash.nodes()),
    })
}

struct TreeHasher<F> {
    simd: Simd,
    rows: Rounds<F>,
    nodes: Rounds<F>,
}

impl<F: Packable> Hasher<F> for TreeHasher<F> {
    fn absorb(&self, band: Band<'_, F>) {
        F::run_kernel(self.simd, Sponge(&self.rows, band));
    }

    fn compress(&self, nodes: Nodes<'_, F>) {
        F::run_kernel(self.simd, Compression(&self.nodes, nodes));
    }
}

impl<F: Poseidon2Field> Poseidon2<F> {
    /// Permutes one state of canonical elements on the calling thread, with the least latency.
    ///
    /// # Panics
    ///
    /// The state's length is not the width.
    #[doc(hidden)]
    pub fn permute_one(&self, state: &mut [F]) {
        let one = OneState { permutation: self, state };
        with_concrete_field!(permute_one, one: OneState<F> => (), [BabyBear, KoalaBear, Goldilocks])
    }
}

struct OneState<'a, F> {
    permutation: &'a Poseidon2<F>,
    state: &'a mut [F],
}

fn permute_one<F: Poseidon2Field>(OneState { permutation, state }: OneState<'_, F>) {
    #[cfg(target_arch = "x86_64")]
    if F::IS_MONTY31 && std::arch::is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has AVX2.
        return unsafe {
            match permutation.width() {
                16 => single::permute::<F, 2>(permutation, state),
                _ => single::permute::<F, 3>(permutation, state),
            }
        };
    }
    permutation.permute(state);
}

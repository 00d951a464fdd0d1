//! Scans on the CPU: combine each chunk, scan those totals, and go through each chunk again.

use rayon::prelude::*;

use super::{Cpu, CpuStream};
use crate::hal::ScanJob;
use crate::{Element, Monoid, Prefix, Result, ScanBackend, Slice};

/// The size of a chunk, so that expensive operations, whose elements are large, get short ones.
const CHUNK_BYTES: usize = 16 << 10;

impl<T: Element, M: Monoid<T>> ScanBackend<T, M> for Cpu {
    fn run_scan(&self, _stream: &CpuStream, job: ScanJob<'_, T>) -> Result<()> {
        let state = self.state();
        let (prefix, input, output) = job.into_parts(&state.lineage)?;
        if !state.is_dry {
            scan::<T, M>(prefix, input.map(Slice::into_host).transpose()?, output.into_host()?);
        }
        Ok(())
    }
}

fn scan<T: Element, M: Monoid<T>>(prefix: Prefix, input: Option<&[T]>, output: &mut [T]) {
    let chunk = (CHUNK_BYTES / size_of::<T>().max(1)).max(16);
    if output.len() <= chunk || rayon::current_num_threads() == 1 {
        return walk::<T, M>(prefix, M::identity(), input, output);
    }
    let total = |chunk: &[T]| chunk.iter().copied().fold(M::identity(), M::combine);
    let mut carries: Vec<T> = input.unwrap_or(output).par_chunks(chunk).map(total).collect();
    scan::<T, M>(Prefix::Exclusive, None, &mut carries);
    output.par_chunks_mut(chunk).zip(carries).enumerate().for_each(|(index, (output, carry))| {
        walk::<T, M>(prefix, carry, input.map(|input| &input[index * chunk..]), output);
    });
}

fn walk<T: Element, M: Monoid<T>>(
    prefix: Prefix,
    mut carry: T,
    input: Option<&[T]>,
    output: &mut [T],
) {
    for (index, slot) in output.iter_mut().enumerate() {
        let next = M::combine(carry, input.map_or(*slot, |input| input[index]));
        *slot = if prefix == Prefix::Inclusive { next } else { carry };
        carry = next;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Backend;

    /// The composition of the maps x ↦ ax + b, which does not commute.
    struct Compose;

    impl Monoid<[u64; 2]> for Compose {
        fn identity() -> [u64; 2] {
            [1, 0]
        }

        fn combine([a, b]: [u64; 2], [c, d]: [u64; 2]) -> [u64; 2] {
            [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)]
        }
    }

    #[test]
    fn three_levels_keep_the_order_of_a_callers_operation() {
        let chunk = CHUNK_BYTES as u64 / 16;
        let mut maps: Vec<_> = (0..chunk * chunk + 1).map(|i| [2 * i + 1, i * i]).collect();
        let mut wanted = maps.clone();
        (1..maps.len()).for_each(|i| wanted[i] = Compose::combine(wanted[i - 1], maps[i]));
        let cpu = Cpu::new().unwrap();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
        pool.install(|| cpu.scan(&cpu.stream(), &mut maps, Compose, Prefix::Inclusive)).unwrap();
        assert!(maps == wanted);
    }
}

//! Trees and proofs of work of Keccak, BLAKE3 and SHA-256. `kernels/cuda/bytes` describes the method.

use provium_core::__private::{ByteGrindBackend, ByteGrindJob, StarkField};
use provium_core::hal::{Absorb, MerkleJob};
use provium_core::{
    ByteHash, ByteHashKind, Error, ErrorKind, MerkleBackend, Poseidon2Field, Result,
};
use provium_kernels::bytes::{self as kernel, Options};
use provium_kernels::merkle::Cells;

use super::tree::{self, compress, grind, strides};
use crate::ops::call::Call;
use crate::{Cuda, CudaStream};

impl<F: Poseidon2Field> MerkleBackend<ByteHash<F>> for Cuda {
    fn run_merkle(&self, stream: &CudaStream, job: MerkleJob<'_, ByteHash<F>>) -> Result<()> {
        self.run_merkle_jobs(stream, vec![job])
    }

    fn run_merkle_jobs(
        &self,
        stream: &CudaStream,
        jobs: Vec<MerkleJob<'_, ByteHash<F>>>,
    ) -> Result<()> {
        let call = Call::new("merkle tree", self, stream)?;
        let steps = tree::absorbing(call, jobs, |step| {
            let (name, options) = kernels_of(step.hash.kind())?;
            let argument = |levels, _| kernel::Compress { options, levels };
            // SAFETY: the kernel makes the levels that it is given.
            unsafe { compress(call, step, (kernel::COMPRESS.of(name), None), argument) }
        })?;
        absorb(call, steps)
    }
}

impl<F: StarkField> ByteGrindBackend<F> for Cuda {
    fn run_byte_grind(&self, stream: &CudaStream, job: ByteGrindJob<'_, F>) -> Result<Option<u32>> {
        let call = Call::new("grind", self, stream)?;
        let (name, options) = kernels_of(job.kind)?;
        let argument = |found| kernel::Grind {
            options,
            seed: std::array::from_fn(|i| u32::from_le_bytes(job.seed.as_chunks().0[i])),
            found,
            first: job.first,
            mask: (1 << job.bits) - 1,
            count: job.count,
            modulus: if F::IS_MONTY31 { F::order() as u32 } else { 0 },
        };
        // SAFETY: the kernel touches only the word at `found`.
        unsafe { grind(call, job.count, kernel::GRIND.of(name), argument) }
    }
}

/// The hash's name in those of kernels, and their options.
fn kernels_of(kind: ByteHashKind) -> Result<(&'static str, Options)> {
    let name = match kind {
        ByteHashKind::KeccakSponge | ByteHashKind::Keccak256 => "keccak",
        ByteHashKind::Blake3 => "blake3",
        ByteHashKind::Sha256 | ByteHashKind::Sha256RawNodes => "sha256",
        _ => {
            let message = format!("CUDA has no kernels for {kind:?}; use the CPU");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
    };
    let is_raw = matches!(kind, ByteHashKind::KeccakSponge | ByteHashKind::Sha256RawNodes);
    Ok((name, Options { is_raw: is_raw.into(), one: 1 }))
}

fn absorb<F: Poseidon2Field>(call: Call<'_>, steps: Vec<Absorb<'_, ByteHash<F>>>) -> Result<()> {
    let Some(first) = steps.first() else { return Ok(()) };
    let (name, options) = kernels_of(first.hash.kind())?;
    let words = |cells: usize| (cells * (size_of::<F>() / 4)) as u64;
    let describe = |&Absorb { input, absorbed, .. }: &Absorb<'_, ByteHash<F>>| kernel::Absorb {
        options,
        input: strides(input),
        states: Cells { address: 0, row_bytes: 4, column_bytes: 4 * input.rows() as u64 },
        digests: 0,
        rows: input.rows() as u64,
        words: words(input.columns()),
        absorbed: words(absorbed),
        is_goldilocks: (!F::IS_MONTY31).into(),
        resumes: (absorbed > 0).into(),
    };
    let place = |mut job: kernel::Absorb, addresses| {
        [job.input.address, job.states.address, job.digests] = addresses;
        job
    };
    let argument = |jobs, _| kernel::Absorbs { jobs };
    // SAFETY: a step has states whenever the kernel resumes or saves them or the rows need a stack, and
    // a digest for each row whenever it has any. They are in core's buffers, whose blocks are aligned
    // for digests.
    unsafe { tree::absorb(call, steps, (kernel::ABSORB.of(name), None), describe, place, argument) }
}

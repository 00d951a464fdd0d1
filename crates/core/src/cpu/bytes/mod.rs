//! The hashes of bytes on the CPU.

use rayon::prelude::*;
use sha2::Digest;
use tiny_keccak::Hasher;

use super::{Cpu, CpuStream};
use crate::__private::{ByteGrindBackend, ByteGrindJob, StarkField};
use crate::{ByteHashKind, Result};

impl<F: StarkField> ByteGrindBackend<F> for Cpu {
    fn run_byte_grind(&self, _stream: &CpuStream, job: ByteGrindJob<'_, F>) -> Result<Option<u32>> {
        if self.state().is_dry {
            return Ok(Some(0));
        }
        let passes = |&index: &u32| {
            let word = F::from(job.first + u64::from(index)).canonical_word().to_le_bytes();
            let message = [job.seed, &word[..size_of::<F>()]].concat();
            let mut digest = [0; 32];
            match job.kind {
                ByteHashKind::Blake3 => digest = blake3::hash(&message).into(),
                ByteHashKind::Sha256 => digest = sha2::Sha256::digest(&message).into(),
                _ => {
                    let mut keccak = tiny_keccak::Keccak::v256();
                    keccak.update(&message);
                    keccak.finalize(&mut digest);
                }
            }
            u64::from_be_bytes(digest.as_chunks().0[3]).trailing_zeros() >= job.bits
        };
        Ok((0..job.count).into_par_iter().by_exponential_blocks().find_first(passes))
    }
}

//! The proof of work of Plonky3's serialising challengers.

use std::marker::PhantomData;

use crate::__private::{StarkField, check_stream};
use crate::hash::smallest_witness;
use crate::{Backend, ByteHashKind, Result};

/// A backend that grinds with a hash of bytes. Every backend gives the same witness.
pub trait ByteGrindBackend<F: StarkField>: Backend {
    /// Waits for the index of the job's first candidate that passes, which on a dry run is 0. This is
    /// what a backend implements.
    ///
    /// # Errors
    ///
    /// As for [`grind_bytes`](Self::grind_bytes).
    fn run_byte_grind(
        &self,
        stream: &Self::Stream,
        job: ByteGrindJob<'_, F>,
    ) -> Result<Option<u32>>;

    /// Waits for the smallest element such that the hash of `seed` and the element's word ends in
    /// `bits` zero bits, when it is read as a big-endian integer. A dry run returns zero.
    ///
    /// The hash is the standard one of `kind`'s family: Keccak-256, BLAKE3 or SHA-256.
    ///
    /// # Errors
    ///
    /// 2^`bits` exceeds the field's order, no element is a witness, the stream belongs to another
    /// backend, memory ran out, or the device failed.
    fn grind_bytes(
        &self,
        stream: &Self::Stream,
        kind: ByteHashKind,
        seed: &[u8; 32],
        bits: u32,
    ) -> Result<F> {
        let _span = tracing::debug_span!("grind", field = F::NAME, bits).entered();
        check_stream("grind", self, stream)?;
        let kind = kind.standard();
        smallest_witness(bits, |first, count| {
            let job = ByteGrindJob { kind, seed, bits, first, count, field: PhantomData };
            self.run_byte_grind(stream, job)
        })
    }
}

/// A range of candidates, all below the order of `F`. It has no operand in a backend's memory.
#[derive(Clone, Copy, Debug)]
pub struct ByteGrindJob<'a, F> {
    /// Keccak-256, BLAKE3 or SHA-256.
    pub kind: ByteHashKind,
    /// What is hashed before a candidate.
    pub seed: &'a [u8; 32],
    /// The difficulty, which is below 64.
    pub bits: u32,
    /// The canonical value of the first candidate.
    pub first: u64,
    /// The number of candidates: from 1 to 2^26.
    pub count: u32,
    field: PhantomData<F>,
}

use std::fmt;
use std::ops::Deref;

use ark_ff::Field;
use rayon::prelude::*;
use zeroize::Zeroize;

/// The values that one worker wipes at a time.
const WIPED_AT_ONCE: usize = 1 << 15;

/// The values of a circuit's variables: the constant 1, the public inputs, and then the witness.
///
/// They are overwritten with zeros when this is dropped, and `Debug` does not print them.
pub struct Assignment<F: Field>(pub(crate) Vec<F>);

impl<F: Field> Deref for Assignment<F> {
    type Target = [F];

    fn deref(&self) -> &[F] {
        &self.0
    }
}

impl<F: Field> AsRef<[F]> for Assignment<F> {
    fn as_ref(&self) -> &[F] {
        self
    }
}

impl<F: Field> Drop for Assignment<F> {
    fn drop(&mut self) {
        let wipe = |values: &mut [F]| values.iter_mut().zeroize();
        // Off the caller's pool, where this thread would steal other proofs meanwhile.
        let in_parallel = || self.0.par_chunks_mut(WIPED_AT_ONCE).for_each(wipe);
        if provium::__private::isolated(in_parallel).is_err() {
            wipe(&mut self.0);
        }
    }
}

impl<F: Field> fmt::Debug for Assignment<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Assignment({} values)", self.len())
    }
}

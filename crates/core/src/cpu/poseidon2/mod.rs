//! Poseidon2 on the CPU.

#[cfg(target_arch = "x86_64")]
mod single;

use super::concrete::with_concrete_field;
use crate::{NttField, Poseidon2, Poseidon2Field};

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

struct OneState<'a, F: NttField> {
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

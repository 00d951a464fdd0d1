//! Poseidon2's round constants, which Plonky3's permutations keep private.

use p3_poseidon2::{ExternalLayerConstants, poseidon2_round_numbers_128};
use provium::{Error, Poseidon2, Poseidon2Field, Result};
use rand::distr::{Distribution, StandardUniform};
use rand::{Rng, RngExt};

use crate::Plonky3Field;
use crate::field::default_permutations;

/// The round constants of a Poseidon2 that is not one of Plonky3's defaults, for
/// [`Pcs::with_constants`](crate::Pcs::with_constants) and its like.
#[derive(Clone, Debug)]
pub struct RoundConstants<F: Plonky3Field>(Poseidon2<F::Native>);

impl<F: Plonky3Field> RoundConstants<F> {
    /// Takes what `p3_poseidon2::Poseidon2::new` takes.
    ///
    /// # Errors
    ///
    /// As for [`Poseidon2::new`].
    pub fn new<const WIDTH: usize>(
        external: &ExternalLayerConstants<F, WIDTH>,
        internal: &[F],
    ) -> Result<Self> {
        let full = [external.get_initial_constants(), external.get_terminal_constants()].concat();
        Poseidon2::new(WIDTH, F::as_native(full.as_flattened()), F::as_native(internal)).map(Self)
    }

    /// Draws what `p3_poseidon2::Poseidon2::new_from_rng_128` draws from a generator in the same state.
    ///
    /// ```
    /// use p3_baby_bear::{BabyBear, Poseidon2BabyBear};
    /// use provium_plonky3::RoundConstants;
    /// use rand::{SeedableRng, rngs::SmallRng};
    ///
    /// let mut rng = SmallRng::seed_from_u64(1);
    /// let constants = RoundConstants::<BabyBear>::new_from_rng_128::<16>(&mut rng.clone())?;
    /// let permutation = Poseidon2BabyBear::<16>::new_from_rng_128(&mut rng);
    /// # Ok::<(), provium::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The field has no permutation of this width: 16 or 24, or 8 or 12 for Goldilocks.
    pub fn new_from_rng_128<const WIDTH: usize>(rng: &mut impl Rng) -> Result<Self>
    where
        StandardUniform: Distribution<F> + Distribution<[F; WIDTH]>,
    {
        let (full, partial) = poseidon2_round_numbers_128::<F>(WIDTH, F::Native::S_BOX_DEGREE)
            .map_err(|cause| Error::invalid(format!("poseidon2: {cause}")))?;
        let external = ExternalLayerConstants::<F, WIDTH>::new_from_rng(full, rng);
        Self::new(&external, &Vec::from_iter((0..partial).map(|_| rng.random::<F>())))
    }

    /// The permutations that a stock object may turn out to be: these, and the defaults.
    pub(crate) fn candidates(given: &[Self]) -> Result<Vec<Poseidon2<F::Native>>> {
        let given = given.iter().map(|constants| constants.0.clone());
        Ok(given.chain(default_permutations::<F>()?).collect())
    }
}

#[cfg(test)]
mod tests {
    use p3_symmetric::Permutation;
    use rand::SeedableRng;
    use rand::rngs::SmallRng;

    use super::*;

    fn compare<F: Plonky3Field, P: Permutation<[F; WIDTH]>, const WIDTH: usize>(
        draw: fn(&mut SmallRng) -> P,
    ) where
        StandardUniform: Distribution<F> + Distribution<[F; WIDTH]>,
    {
        let [mut ours, mut theirs] = [1, 1].map(SmallRng::seed_from_u64);
        let mut state = [F::TWO; WIDTH];
        let wanted = draw(&mut theirs).permute(state);
        let constants = RoundConstants::<F>::new_from_rng_128::<WIDTH>(&mut ours).unwrap();
        constants.0.permute(F::as_native_mut(&mut state));
        assert_eq!((state, ours), (wanted, theirs));
    }

    #[test]
    fn constants_are_drawn_as_plonky3_draws_them() {
        compare::<p3_baby_bear::BabyBear, _, 16>(
            p3_baby_bear::Poseidon2BabyBear::<16>::new_from_rng_128,
        );
        compare::<p3_koala_bear::KoalaBear, _, 24>(
            p3_koala_bear::Poseidon2KoalaBear::<24>::new_from_rng_128,
        );
        compare::<p3_goldilocks::Goldilocks, _, 8>(
            p3_goldilocks::Poseidon2Goldilocks::<8>::new_from_rng_128,
        );
    }
}

//! Finds out by trials which hash and cap a stock `Mmcs` has. It keeps its permutations private, and an
//! `ExtensionMmcs` keeps its cap private too.

use p3_commit::{BatchOpeningRef, ExtensionMmcs, Mmcs};
use p3_field::BasedVectorSpace;
use p3_matrix::Dimensions;
use p3_matrix::dense::RowMajorMatrix;
use p3_merkle_tree::MerkleTreeError;
use p3_poseidon2::{ExternalLayerConstants, poseidon2_round_numbers_128};
use provium::{Error, ErrorKind, MerkleHash, Poseidon2, Poseidon2Hash, Result};
use rand::distr::{Distribution, StandardUniform};
use rand::{Rng, RngExt};

use super::{Challenge, Poseidon2Mmcs};
use crate::Plonky3Field;
use crate::field::{default_permutations, s_box_degree};

/// The round constants of a Poseidon2 that is not one of Plonky3's defaults, for
/// [`Pcs::with_constants`](crate::Pcs::with_constants) and
/// [`Mmcs::with_constants`](crate::Mmcs::with_constants).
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
    /// The field has no permutation of this width: 16 or 24, or 8 for Goldilocks.
    pub fn new_from_rng_128<const WIDTH: usize>(rng: &mut impl Rng) -> Result<Self>
    where
        StandardUniform: Distribution<F> + Distribution<[F; WIDTH]>,
    {
        let (full, partial) = poseidon2_round_numbers_128::<F>(WIDTH, s_box_degree::<F>())
            .map_err(|cause| Error::invalid(format!("poseidon2: {cause}")))?;
        let external = ExternalLayerConstants::<F, WIDTH>::new_from_rng(full, rng);
        Self::new(&external, &Vec::from_iter((0..partial).map(|_| rng.random::<F>())))
    }

    /// The permutations that a stock object may turn out to be: these, and the defaults.
    pub(super) fn candidates(given: &[Self]) -> Result<Vec<Poseidon2<F::Native>>> {
        let given = given.iter().map(|constants| constants.0.clone());
        Ok(given.chain(default_permutations::<F>()?).collect())
    }
}

/// What a device needs to make the trees of a stock `Mmcs`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Hashing<F: Plonky3Field> {
    pub hash: Poseidon2Hash<F::Native>,
    pub cap_height: usize,
}

type Candidates<M> = [Poseidon2<<<M as Poseidon2Mmcs>::Val as Plonky3Field>::Native>];

pub(super) fn identify<M: Poseidon2Mmcs>(
    stock: &M,
    candidates: &Candidates<M>,
) -> Result<Hashing<M::Val>> {
    let (cap, tree) = stock.commit_matrix(Hashing::probe());
    Hashing::find(M::root(&tree).as_ref(), cap_height(stock, &cap), candidates)
}

pub(super) fn identify_inner<M: Poseidon2Mmcs>(
    stock: &ExtensionMmcs<M::Val, Challenge<M>, M>,
    candidates: &Candidates<M>,
) -> Result<Hashing<M::Val>> {
    let cells = Challenge::<M>::reconstitute_from_base(Hashing::<M::Val>::probe().values);
    let (cap, tree) = stock.commit_matrix(RowMajorMatrix::new(cells, PROBE_WIDTH));
    Hashing::find(M::root(&tree).as_ref(), cap_height(stock, &cap), candidates)
}

impl<F: Plonky3Field> Hashing<F> {
    /// Refuses a tree that was made with `other`. Its paths would not be those of this hashing.
    pub fn check_same(&self, other: &Self) -> Result<()> {
        if self == other {
            return Ok(());
        }
        Err(Error::invalid("open: a commitment was made with another hash or height of cap"))
    }

    /// Two rows that fill the sponge several times, and then in part.
    fn probe() -> RowMajorMatrix<F> {
        let width = PROBE_WIDTH * F::Challenge::DIMENSION;
        RowMajorMatrix::new(F::GENERATOR.powers().collect_n(2 * width), width)
    }

    /// The pair of candidates that gives the probe this root.
    fn find(root: &[F], cap_height: usize, candidates: &[Poseidon2<F::Native>]) -> Result<Self> {
        let pairs = candidates.iter().flat_map(|rows| {
            candidates
                .iter()
                .filter_map(|nodes| Poseidon2Hash::new(rows.clone(), nodes.clone()).ok())
        });
        let found = pairs.into_iter().find(|hash| Self::probe_root(hash) == F::as_native(root));
        found.map(|hash| Self { hash, cap_height }).ok_or_else(|| {
            Error::new(
                ErrorKind::Unsupported,
                "the Mmcs does not hash as Poseidon2 does with Plonky3's default constants or the \
                 given ones, and a capacity of one 32-byte digest. Pass its constants, such \
                 as `RoundConstants::new_from_rng_128`, to `with_constants`; with another hash, \
                 keep Plonky3's scheme and give it `provium_plonky3::Dft`",
            )
        })
    }

    fn probe_root(hash: &Poseidon2Hash<F::Native>) -> Vec<F::Native> {
        let len = Poseidon2Hash::<F::Native>::DIGEST_LEN;
        let leaf = |row: &[F]| {
            let mut state = vec![F::Native::default(); hash.state_len()];
            for block in F::as_native(row).chunks(hash.rate()) {
                state[..block.len()].copy_from_slice(block);
                hash.rows().permute(&mut state);
            }
            state.into_iter().take(len)
        };
        let mut pair: Vec<_> = Self::probe().row_slices().flat_map(leaf).collect();
        hash.nodes().permute(&mut pair);
        pair.truncate(len);
        pair
    }
}

/// In elements of the extension.
const PROBE_WIDTH: usize = 9;

/// Reads the cap's height from the length of path that the verifier wants for a huge tree.
fn cap_height<T, D, M>(stock: &M, cap: &M::Commitment) -> usize
where
    T: Clone + Send + Sync,
    M: Mmcs<T, Proof = Vec<D>, Error = MerkleTreeError>,
{
    const DEPTH: usize = usize::BITS as usize - 2;
    let shape = [Dimensions { width: 0, height: 1 << DEPTH }];
    match stock.verify_batch(cap, &shape, 0, BatchOpeningRef::new(&[Vec::new()], &Vec::new())) {
        Err(MerkleTreeError::WrongHeight { expected_proof_len, .. }) => DEPTH - expected_proof_len,
        _ => DEPTH,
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

//! `HidingFriPcs`: the scheme for zero-knowledge proofs.

use std::fmt;
use std::sync::Arc;

use chacha20::ChaCha8Rng;
use p3_challenger::CanObserve;
use p3_commit::{CommitmentOpening, ExtensionMmcs, OpenedValues, UnivariateStarkPcs};
use p3_field::coset::TwoAdicMultiplicativeCoset as Domain;
use p3_fri::FriParameters;
use p3_matrix::Matrix as _;
use p3_matrix::bitrev::BitReversedMatrixView;
use p3_matrix::dense::RowMajorMatrixCow;
use p3_matrix::horizontally_truncated::HorizontallyTruncated;
use p3_merkle_tree::MerkleCap;
use provium::{Device, Result};
use rand::SeedableRng;
use rand::distr::{Distribution, StandardUniform};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::proof::{StockProof, to_stock};
use super::{Committed, DevicePcs, FriPcsData, Opened, Setup};
use crate::extension::Pair;
use crate::transcript::PcsTranscript;
use crate::tree::Cap;
use crate::{
    Dft, Generators, Plonky3Extension, Plonky3Field, RoundConstants, StockChallenger, StockMmcs,
};

/// Stands in for Plonky3's `HidingFriPcs<_, _, InputMmcs, FriMmcs, _>`, with the trees, extension fields
/// and challengers of a [`FriPcs`](crate::FriPcs). The trees may be salted or plain.
///
/// The device draws the masks and salts from ChaCha. [`new`](Self::new) seeds that from the system, and
/// **the generators inside salted trees are never used**. With [`with_generators`](Self::with_generators)
/// the proofs have the bytes of the stock serial prover's for the same seeds.
///
/// No position of a generator is used twice. Clones and threads share the generators, an error leaves
/// them past all that it drew, and a dry run does not touch them. Every buffer that the scheme allocates is
/// wiped when it is freed. A private commitment can be opened once.
///
/// # Panics
///
/// As a [`Pcs`](crate::Pcs) does.
pub struct HidingFriPcs<InputMmcs: StockMmcs, FriMmcs> {
    setup: Setup<InputMmcs::Val>,
    /// Shared, since a clone of it draws from its generator.
    verifier: Arc<Verifier<InputMmcs::Val, InputMmcs, FriMmcs>>,
}

type Verifier<F, InputMmcs, FriMmcs> =
    p3_fri::HidingFriPcs<F, Dft<F>, InputMmcs, FriMmcs, ChaCha8Rng>;

type Evaluations<'a, F> = HorizontallyTruncated<F, BitReversedMatrixView<RowMajorMatrixCow<'a, F>>>;

impl<I: StockMmcs, EF, J> HidingFriPcs<I, ExtensionMmcs<I::Val, EF, J>> {
    /// Takes a device in place of the DFT, and the other arguments of Plonky3's `HidingFriPcs::new` but for
    /// the generator. Any Poseidon2 must be one of Plonky3's defaults.
    ///
    /// # Errors
    ///
    /// As for [`Pcs::with_constants`](crate::Pcs::with_constants); `random_codewords` is below the
    /// extension field's degree or above 2^16; or the system gives no random bytes.
    pub fn new(
        device: Device,
        mmcs: I,
        fri: FriParameters<ExtensionMmcs<I::Val, EF, J>>,
        random_codewords: usize,
    ) -> Result<Self>
    where
        EF: Plonky3Extension<I::Val>,
        J: StockMmcs<Val = I::Val>,
    {
        Self::with_constants(device, mmcs, fri, random_codewords, &[])
    }

    /// Also accepts Poseidon2 permutations that have any of `constants`, in any order.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new).
    pub fn with_constants(
        device: Device,
        mmcs: I,
        fri: FriParameters<ExtensionMmcs<I::Val, EF, J>>,
        random_codewords: usize,
        constants: &[RoundConstants<I::Val>],
    ) -> Result<Self>
    where
        EF: Plonky3Extension<I::Val>,
        J: StockMmcs<Val = I::Val>,
    {
        let setup = Setup::new(device.clone(), &mmcs, &fri, Some(random_codewords), constants)?;
        // A verifier draws nothing.
        let unused = ChaCha8Rng::from_seed([0; 32]);
        let verifier = Verifier::new(Dft::new(device), mmcs, fri, random_codewords, unused);
        Ok(Self { setup, verifier: Arc::new(verifier) })
    }
}

impl<I: StockMmcs, FriMmcs> HidingFriPcs<I, FriMmcs> {
    /// The same scheme, drawing from `generators` and not from seeds of the system's. Its proofs hide only if
    /// their seeds are secret, random, and used for nothing else.
    #[must_use]
    pub fn with_generators(self, generators: Generators) -> Self {
        Self { setup: self.setup.with_generators(generators), ..self }
    }

    inherent_items!(I: StockMmcs, FriPcsData<I>);

    /// A committed matrix on `domain`, without its last `left_out` columns.
    fn on_domain<'a>(
        &self,
        data: &'a FriPcsData<I>,
        index: usize,
        domain: Domain<I::Val>,
        left_out: usize,
    ) -> Evaluations<'a, I::Val> {
        let whole = self.setup.on_domain("HidingFriPcs", data.get(), index, domain);
        let width = whole.width() - left_out;
        HorizontallyTruncated::new(whole, width).expect("it is no wider than the whole")
    }
}

impl<F, EF, I, J, DI, DJ, C> p3_commit::Pcs<EF, C> for HidingFriPcs<I, ExtensionMmcs<F, EF, J>>
where
    F: Plonky3Field,
    EF: Plonky3Extension<F>,
    I: StockMmcs<Val = F, Digest = DI>,
    J: StockMmcs<Val = F, Digest = DJ>,
    DI: Copy + Serialize + DeserializeOwned,
    DJ: Copy + Serialize + DeserializeOwned,
    C: StockChallenger<F> + CanObserve<MerkleCap<F, DI>> + CanObserve<MerkleCap<F, DJ>>,
    StandardUniform: Distribution<F>,
{
    type Proof = (OpenedValues<EF>, StockProof<F, EF, I, J>);

    pcs_items!(F, EF, Cap<I>, FriPcsData<I>);

    fn verify(
        &self,
        claims: Vec<CommitmentOpening<EF, Cap<I>, Self::Domain>>,
        proof: &Self::Proof,
        challenger: &mut C,
    ) -> Result<(), Self::Error> {
        self.verifier.verify(claims, proof, challenger)
    }
}

impl<F, EF, I, J, DI, DJ, C> UnivariateStarkPcs<EF, C> for HidingFriPcs<I, ExtensionMmcs<F, EF, J>>
where
    F: Plonky3Field,
    EF: Plonky3Extension<F>,
    I: StockMmcs<Val = F, Digest = DI>,
    J: StockMmcs<Val = F, Digest = DJ>,
    DI: Copy + Serialize + DeserializeOwned,
    DJ: Copy + Serialize + DeserializeOwned,
    C: StockChallenger<F> + CanObserve<MerkleCap<F, DI>> + CanObserve<MerkleCap<F, DJ>>,
    StandardUniform: Distribution<F>,
{
    type EvaluationsOnDomain<'a> = Evaluations<'a, F>;

    const ZK: bool = true;

    stark_items!(F, EF);

    /// On a GPU this downloads the matrix, to memory that is not wiped.
    fn get_evaluations_on_domain<'a>(
        &self,
        data: &'a FriPcsData<I>,
        index: usize,
        domain: Self::Domain,
    ) -> Evaluations<'a, F> {
        self.on_domain(data, index, domain, data.get().random_columns())
    }

    fn get_evaluations_on_domain_no_random<'a>(
        &self,
        data: &'a FriPcsData<I>,
        index: usize,
        domain: Self::Domain,
    ) -> Evaluations<'a, F> {
        self.on_domain(data, index, domain, 0)
    }

    fn verify_with_preprocessing(
        &self,
        claims: Vec<CommitmentOpening<EF, Cap<I>, Self::Domain>>,
        proof: &Self::Proof,
        challenger: &mut C,
        preprocessed: Option<usize>,
    ) -> Result<(), Self::Error> {
        self.verifier.verify_with_preprocessing(claims, proof, challenger, preprocessed)
    }
}

#[doc(hidden)]
impl<F, EF, I, J, DI, DJ, C> DevicePcs<EF, C> for HidingFriPcs<I, ExtensionMmcs<F, EF, J>>
where
    F: Plonky3Field,
    EF: Plonky3Extension<F>,
    I: StockMmcs<Val = F, Digest = DI>,
    J: StockMmcs<Val = F, Digest = DJ>,
    DI: Copy + Serialize + DeserializeOwned,
    DJ: Copy + Serialize + DeserializeOwned,
    C: StockChallenger<F> + CanObserve<MerkleCap<F, DI>> + CanObserve<MerkleCap<F, DJ>>,
    StandardUniform: Distribution<F>,
{
    type Val = F;
    type Fields = Pair<F, EF>;
    type Tree = I;

    fn setup(&self) -> &Setup<F> {
        &self.setup
    }

    fn to_proof(opened: Opened<Self::Fields>) -> Self::Proof {
        let random_values = PcsTranscript::<Self::Fields>::values(&opened.proof.random_values);
        (random_values, to_stock::<_, I, J>(opened))
    }
}

/// Clones share their generators.
impl<I: StockMmcs, FriMmcs> Clone for HidingFriPcs<I, FriMmcs> {
    fn clone(&self) -> Self {
        Self { setup: self.setup.clone(), verifier: self.verifier.clone() }
    }
}

impl<I: StockMmcs, FriMmcs> fmt::Debug for HidingFriPcs<I, FriMmcs> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HidingFriPcs").field("device", self.device()).finish_non_exhaustive()
    }
}

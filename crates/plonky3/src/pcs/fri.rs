//! `TwoAdicFriPcs` with any trees, extension field and challenger.

use std::fmt;
use std::sync::Arc;

use p3_challenger::CanObserve;
use p3_commit::{CommitmentOpening, ExtensionMmcs, UnivariateStarkPcs};
use p3_fri::{FriParameters, TwoAdicFriPcs};
use p3_matrix::bitrev::BitReversedMatrixView;
use p3_matrix::dense::RowMajorMatrixCow;
use p3_merkle_tree::MerkleCap;
use provium::{Device, Result};
use provium_stark::Commitment;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::proof::{StockProof, to_stock};
use super::{Committed, DevicePcs, Opened, Setup};
use crate::extension::Pair;
use crate::tree::{Cap, Native};
use crate::{
    Dft, Generators, Plonky3Extension, Plonky3Field, RoundConstants, StockChallenger, StockMmcs,
};

/// Stands in for Plonky3's `TwoAdicFriPcs<_, _, InputMmcs, FriMmcs>`. `InputMmcs` is any [`StockMmcs`], and
/// `FriMmcs` the `ExtensionMmcs` of one over any [`Plonky3Extension`]. The challenger is any
/// [`StockChallenger`] that observes their caps.
///
/// It has all the properties of a [`Pcs`](crate::Pcs), and panics where that does. If a tree has salts,
/// they are drawn and kept as a [`HidingFriPcs`](crate::HidingFriPcs)'s are. Salts alone do not make a proof
/// hide its witness.
pub struct FriPcs<InputMmcs: StockMmcs, FriMmcs> {
    setup: Setup<InputMmcs::Val>,
    /// Shared, since a clone of a salted tree draws from its generator.
    verifier: Arc<Verifier<InputMmcs::Val, InputMmcs, FriMmcs>>,
}

type Verifier<F, InputMmcs, FriMmcs> = TwoAdicFriPcs<F, Dft<F>, InputMmcs, FriMmcs>;

/// The LDEs, salts and Merkle tree of one commitment of a [`FriPcs`] or a
/// [`HidingFriPcs`](crate::HidingFriPcs). They stay in the device's memory until this is dropped. Only a
/// scheme with the same device, tree and masks opens it.
pub struct FriPcsData<InputMmcs: StockMmcs>(Commitment<Native<InputMmcs>>);

impl<I: StockMmcs, EF, J> FriPcs<I, ExtensionMmcs<I::Val, EF, J>> {
    /// Takes a device in place of the DFT, and the other arguments of `TwoAdicFriPcs::new`. Any Poseidon2
    /// must be one of Plonky3's defaults.
    ///
    /// # Errors
    ///
    /// As for [`Pcs::with_constants`](crate::Pcs::with_constants), or a tree has salts and the system
    /// gives no random bytes.
    pub fn new(
        device: Device,
        mmcs: I,
        fri: FriParameters<ExtensionMmcs<I::Val, EF, J>>,
    ) -> Result<Self>
    where
        EF: Plonky3Extension<I::Val>,
        J: StockMmcs<Val = I::Val>,
    {
        Self::with_constants(device, mmcs, fri, &[])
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
        constants: &[RoundConstants<I::Val>],
    ) -> Result<Self>
    where
        EF: Plonky3Extension<I::Val>,
        J: StockMmcs<Val = I::Val>,
    {
        let setup = Setup::new(device.clone(), &mmcs, &fri, None, constants)?;
        Ok(Self { setup, verifier: Arc::new(TwoAdicFriPcs::new(Dft::new(device), mmcs, fri)) })
    }
}

impl<I: StockMmcs, FriMmcs> FriPcs<I, FriMmcs> {
    /// The same scheme, drawing any salts from `generators` and not from seeds of the system's.
    #[must_use]
    pub fn with_generators(self, generators: Generators) -> Self {
        Self { setup: self.setup.with_generators(generators), ..self }
    }

    inherent_items!(I: StockMmcs, FriPcsData<I>);
}

impl<F, EF, I, J, DI, DJ, C> p3_commit::Pcs<EF, C> for FriPcs<I, ExtensionMmcs<F, EF, J>>
where
    F: Plonky3Field,
    EF: Plonky3Extension<F>,
    I: StockMmcs<Val = F, Digest = DI>,
    J: StockMmcs<Val = F, Digest = DJ>,
    DI: Copy + Serialize + DeserializeOwned,
    DJ: Copy + Serialize + DeserializeOwned,
    C: StockChallenger<F> + CanObserve<MerkleCap<F, DI>> + CanObserve<MerkleCap<F, DJ>>,
{
    type Proof = StockProof<F, EF, I, J>;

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

impl<F, EF, I, J, DI, DJ, C> UnivariateStarkPcs<EF, C> for FriPcs<I, ExtensionMmcs<F, EF, J>>
where
    F: Plonky3Field,
    EF: Plonky3Extension<F>,
    I: StockMmcs<Val = F, Digest = DI>,
    J: StockMmcs<Val = F, Digest = DJ>,
    DI: Copy + Serialize + DeserializeOwned,
    DJ: Copy + Serialize + DeserializeOwned,
    C: StockChallenger<F> + CanObserve<MerkleCap<F, DI>> + CanObserve<MerkleCap<F, DJ>>,
{
    type EvaluationsOnDomain<'a> = BitReversedMatrixView<RowMajorMatrixCow<'a, F>>;

    const ZK: bool = false;

    stark_items!(F, EF);

    /// On a GPU this downloads the matrix.
    fn get_evaluations_on_domain<'a>(
        &self,
        data: &'a FriPcsData<I>,
        index: usize,
        domain: Self::Domain,
    ) -> Self::EvaluationsOnDomain<'a> {
        self.setup.on_domain("FriPcs", &data.0, index, domain)
    }
}

#[doc(hidden)]
impl<F, EF, I, J, DI, DJ, C> DevicePcs<EF, C> for FriPcs<I, ExtensionMmcs<F, EF, J>>
where
    F: Plonky3Field,
    EF: Plonky3Extension<F>,
    I: StockMmcs<Val = F, Digest = DI>,
    J: StockMmcs<Val = F, Digest = DJ>,
    DI: Copy + Serialize + DeserializeOwned,
    DJ: Copy + Serialize + DeserializeOwned,
    C: StockChallenger<F> + CanObserve<MerkleCap<F, DI>> + CanObserve<MerkleCap<F, DJ>>,
{
    type Val = F;
    type Fields = Pair<F, EF>;
    type Tree = I;

    fn setup(&self) -> &Setup<F> {
        &self.setup
    }

    fn to_proof(opened: Opened<Self::Fields>) -> Self::Proof {
        to_stock::<_, I, J>(opened)
    }
}

#[doc(hidden)]
impl<I: StockMmcs> Committed<I> for FriPcsData<I> {
    fn new(commitment: Commitment<Native<I>>) -> Self {
        Self(commitment)
    }

    fn get(&self) -> &Commitment<Native<I>> {
        &self.0
    }
}

/// Clones share their generators.
impl<I: StockMmcs, FriMmcs> Clone for FriPcs<I, FriMmcs> {
    fn clone(&self) -> Self {
        Self { setup: self.setup.clone(), verifier: self.verifier.clone() }
    }
}

impl<I: StockMmcs, FriMmcs> fmt::Debug for FriPcs<I, FriMmcs> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FriPcs").field("device", self.device()).finish_non_exhaustive()
    }
}

impl<I: StockMmcs> fmt::Debug for FriPcsData<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("FriPcsData", f)
    }
}

//! The commitment schemes: Plonky3's traits around the engine's.

mod poseidon2;
mod proof;
mod setup;

use p3_commit::UnivariateStarkPcs;
use p3_field::ExtensionField;
use p3_field::coset::TwoAdicMultiplicativeCoset;
use provium_stark::Commitment;

pub(crate) use poseidon2::Challenge;
pub(crate) use setup::{Opened, Setup};

pub use poseidon2::{Pcs, PcsData};

use crate::Plonky3Field;
use crate::challenger::{AnyChallenger, Cap};
use crate::field::Fields;

/// What the provers need of a scheme, with challenges `EF` from a challenger `C`.
#[doc(hidden)]
pub trait DevicePcs<EF, C>:
    UnivariateStarkPcs<EF, C, Domain = TwoAdicMultiplicativeCoset<<Self as DevicePcs<EF, C>>::Val>>
where
    EF: ExtensionField<<Self as DevicePcs<EF, C>>::Val>,
{
    type Val: Plonky3Field;
    type Fields: Fields<Val = Self::Val, Challenge = EF>;

    fn setup(&self) -> &Setup<Self::Val>;

    fn erase(challenger: &C) -> AnyChallenger<Self::Val>;

    fn committed(data: &Self::ProverData) -> &Commitment<<Self::Val as Plonky3Field>::Native>;

    fn to_commitment(cap: &[<Self::Val as Plonky3Field>::Native]) -> Self::Commitment;

    fn to_cap(commitment: &Self::Commitment) -> Cap<Self::Val>;

    fn to_proof(opened: Opened<Self::Fields>) -> Self::Proof;
}

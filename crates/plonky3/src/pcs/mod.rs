//! The commitment schemes: Plonky3's traits around the engine's.

#[macro_use]
mod items;

mod fri;
mod generators;
mod hiding;
mod poseidon2;
mod proof;
mod setup;

use p3_commit::UnivariateStarkPcs;
use p3_field::ExtensionField;
use p3_field::coset::TwoAdicMultiplicativeCoset;
use p3_merkle_tree::MerkleCap;
use provium_stark::Commitment;

pub(crate) use poseidon2::Challenge;
pub(crate) use setup::{Opened, Setup};

pub use fri::{FriPcs, FriPcsData};
pub use generators::{ChaCha, Generators};
pub use hiding::HidingFriPcs;
pub use poseidon2::{Pcs, PcsData};

use crate::extension::Fields;
use crate::tree::{Cap, Native};
use crate::{Plonky3Field, StockMmcs};

/// What the provers need of a scheme, with challenges `EF` from a challenger `C`.
#[doc(hidden)]
pub trait DevicePcs<EF, C>:
    UnivariateStarkPcs<
        EF,
        C,
        Domain = TwoAdicMultiplicativeCoset<<Self as DevicePcs<EF, C>>::Val>,
        Commitment = Cap<<Self as DevicePcs<EF, C>>::Tree>,
        ProverError = provium::Error,
        ProverData: Committed<<Self as DevicePcs<EF, C>>::Tree>,
    >
where
    EF: ExtensionField<<Self as DevicePcs<EF, C>>::Val>,
{
    type Val: Plonky3Field;
    type Fields: Fields<Val = Self::Val, Challenge = EF>;
    /// That of the committed matrices.
    type Tree: StockMmcs<Val = Self::Val>;

    fn setup(&self) -> &Setup<Self::Val>;

    fn to_proof(opened: Opened<Self::Fields>) -> Self::Proof;
}

/// A scheme's prover data, which wraps one of the engine's commitments with the tree `M`.
#[doc(hidden)]
pub trait Committed<M: StockMmcs>: Sized {
    fn new(commitment: Commitment<Native<M>>) -> Self;

    fn get(&self) -> &Commitment<Native<M>>;

    /// What Plonky3's `commit` returns.
    fn with_cap(commitment: Commitment<Native<M>>) -> (Cap<M>, Self) {
        (MerkleCap::new(M::to_digests(commitment.cap())), Self::new(commitment))
    }

    fn describe(&self, name: &str, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let shapes: Vec<_> = self.get().shapes().collect();
        f.debug_struct(name).field("shapes", &shapes).finish_non_exhaustive()
    }
}

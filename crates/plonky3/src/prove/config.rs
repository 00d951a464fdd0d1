//! The configurations that the provers take.

use p3_batch_stark::config::{Commitment as StockCommitment, PcsProof};
use p3_challenger::GrindingChallenger;
use p3_field::coset::TwoAdicMultiplicativeCoset;
use p3_merkle_tree::MerkleCap;
use p3_uni_stark::{StarkConfig, StarkGenericConfig};
use provium::DeviceStream;
use provium_stark::Commitment;

use crate::challenger::{AnyChallenger, Cap, Sponge};
use crate::extension::Fields;
use crate::pcs::{Challenge, Committed, DevicePcs, Opened, Setup};
use crate::{Duplex, Pcs, Plonky3Field, Poseidon2Mmcs, StockMmcs};

/// The base field of a configuration.
pub type Val<SC> = <SC as ProverConfig>::Val;

/// Provium's type for that.
pub type Elements<SC> = <Val<SC> as Plonky3Field>::Native;

/// The engine's type for its challenges.
pub type Native<SC> = <<SC as ProverConfig>::Fields as Fields>::Native;

/// The prover data of one of its commitments.
pub type ProverData<SC> = <<SC as StarkGenericConfig>::Pcs as p3_commit::Pcs<
    <SC as StarkGenericConfig>::Challenge,
    <SC as StarkGenericConfig>::Challenger,
>>::ProverData;

/// A Plonky3 configuration that Provium's provers take: any whose commitment scheme is a
/// [`FriPcs`](crate::FriPcs), a [`HidingFriPcs`](crate::HidingFriPcs) or a [`Pcs`]. That includes
/// configuration types of your own, with nothing to implement. The trait is sealed.
///
/// ```compile_fail,E0277
/// # use p3_baby_bear::{BabyBear as F, Poseidon2BabyBear};
/// # use p3_field::{Field, extension::BinomialExtensionField};
/// # use p3_symmetric::{PaddingFreeSponge, TruncatedPermutation};
/// # type Permutation = Poseidon2BabyBear<16>;
/// # type Packing = <F as Field>::Packing;
/// # type Tree = p3_merkle_tree::MerkleTreeMmcs<Packing, Packing,
/// #     PaddingFreeSponge<Permutation, 16, 8, 8>, TruncatedPermutation<Permutation, 2, 8, 16>, 2, 8>;
/// # type Challenge = BinomialExtensionField<F, 4>;
/// # type Challenger = p3_challenger::DuplexChallenger<F, Permutation, 16, 8>;
/// # type FriTree = p3_commit::ExtensionMmcs<F, Challenge, Tree>;
/// type Stock = p3_fri::TwoAdicFriPcs<F, provium_plonky3::Dft<F>, Tree, FriTree>;
/// fn accept<SC: provium_plonky3::ProverConfig>() {}
/// accept::<p3_uni_stark::StarkConfig<Stock, Challenge, Challenger>>();
/// ```
#[diagnostic::on_unimplemented(
    message = "Provium's provers cannot take the configuration `{Self}`",
    note = "its commitment scheme must be `provium_plonky3::FriPcs` in place of `TwoAdicFriPcs`, or \
            `provium_plonky3::HidingFriPcs` in place of Plonky3's",
    note = "those have BabyBear, KoalaBear and Goldilocks with their extension fields; binary trees of \
            Poseidon2, Keccak, BLAKE3 and SHA-256; and duplex and serialising challengers",
    note = "for anything else, keep Plonky3's prover and give it `provium_plonky3::Dft`"
)]
pub trait ProverConfig:
    StarkGenericConfig<
        Pcs: p3_commit::Pcs<
            <Self as StarkGenericConfig>::Challenge,
            <Self as StarkGenericConfig>::Challenger,
            Domain = TwoAdicMultiplicativeCoset<<Self as ProverConfig>::Val>,
            ProverError = provium::Error,
        >,
        Challenger: GrindingChallenger<Witness = <Self as ProverConfig>::Val>,
    >
{
    /// The field of the traces.
    type Val: Plonky3Field;

    #[doc(hidden)]
    type Fields: Fields<Val = Self::Val, Challenge = Self::Challenge>;

    #[doc(hidden)]
    fn setup_of(config: &Self) -> &Setup<Self::Val>;

    /// A new challenger, which grinds on `stream`.
    #[doc(hidden)]
    fn challenger_of(config: &Self, stream: &DeviceStream) -> AnyChallenger<Self::Val>;

    #[doc(hidden)]
    fn to_committed(data: &ProverData<Self>) -> &Commitment<Elements<Self>>;

    #[doc(hidden)]
    fn from_committed(commitment: Commitment<Elements<Self>>) -> ProverData<Self>;

    #[doc(hidden)]
    fn to_commitment(cap: &[Elements<Self>]) -> StockCommitment<Self>;

    #[doc(hidden)]
    fn to_cap(commitment: &StockCommitment<Self>) -> Cap<Self::Val>;

    #[doc(hidden)]
    fn to_opening_proof(opened: Opened<Self::Fields>) -> PcsProof<Self>;
}

#[diagnostic::do_not_recommend]
impl<SC, F, P, EF, C> ProverConfig for SC
where
    SC: StarkGenericConfig<Pcs = P, Challenge = EF, Challenger = C>,
    F: Plonky3Field,
    EF: p3_field::ExtensionField<F>,
    P: DevicePcs<EF, C, Val = F> + 'static,
    C: Sponge<F> + GrindingChallenger<Witness = F>,
{
    type Val = F;
    type Fields = P::Fields;

    fn setup_of(config: &SC) -> &Setup<F> {
        config.pcs().setup()
    }

    fn challenger_of(config: &SC, stream: &DeviceStream) -> AnyChallenger<F> {
        config.pcs().setup().accelerate(stream, AnyChallenger::new(&config.initialise_challenger()))
    }

    fn to_committed(data: &ProverData<SC>) -> &Commitment<Elements<SC>> {
        data.get()
    }

    fn from_committed(commitment: Commitment<Elements<SC>>) -> ProverData<SC> {
        Committed::new(commitment)
    }

    fn to_commitment(cap: &[F::Native]) -> P::Commitment {
        MerkleCap::new(P::Tree::to_digests(cap))
    }

    fn to_cap(commitment: &P::Commitment) -> Cap<F> {
        Cap::new(&P::Tree::to_elements(commitment.roots()))
    }

    fn to_opening_proof(opened: Opened<P::Fields>) -> P::Proof {
        P::to_proof(opened)
    }
}

/// A [`ProverConfig`] whose commitment scheme is a [`Pcs`], for generic code that names its tree.
///
/// Every such [`StarkConfig`] is one. For a configuration type of your own, implement this trait by
/// naming the tree.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no `DeviceConfig`",
    note = "that is a `StarkConfig` with `provium_plonky3::Pcs`, the field's usual extension field and a \
            `DuplexChallenger`",
    note = "`provium_plonky3::ProverConfig` is the bound for all that Provium's provers take"
)]
pub trait DeviceConfig:
    StarkGenericConfig<
        Pcs = Pcs<<Self as DeviceConfig>::Mmcs>,
        Challenge = Challenge<<Self as DeviceConfig>::Mmcs>,
        Challenger: Duplex<<<Self as DeviceConfig>::Mmcs as Poseidon2Mmcs>::Val>,
    >
{
    /// The Merkle tree of the scheme.
    type Mmcs: Poseidon2Mmcs;
}

impl<M: Poseidon2Mmcs, C: Duplex<M::Val>> DeviceConfig for StarkConfig<Pcs<M>, Challenge<M>, C>
where
    Self: StarkGenericConfig<Pcs = Pcs<M>, Challenge = Challenge<M>, Challenger = C>,
{
    type Mmcs = M;
}

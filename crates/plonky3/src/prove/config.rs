//! The configurations that the provers take.

use std::marker::PhantomData;

use p3_batch_stark::config::{Commitment as StockCommitment, PcsProof as OpeningProof};
use p3_uni_stark::{StarkConfig, StarkGenericConfig};
use provium::DeviceStream;
use provium_stark::Commitment;

use crate::challenger::{AnyChallenger, Cap};
use crate::field::Fields;
use crate::pcs::{Challenge, DevicePcs, Opened, Setup};
use crate::{Duplex, Pcs, Plonky3Field, Poseidon2Mmcs};

/// The base field of a configuration.
pub type Val<SC> = <<SC as DeviceConfig>::Mmcs as Poseidon2Mmcs>::Val;

/// Its two fields.
pub type FieldsOf<SC> = <<SC as StarkGenericConfig>::Pcs as DevicePcs<
    <SC as StarkGenericConfig>::Challenge,
    <SC as StarkGenericConfig>::Challenger,
>>::Fields;

/// The engine's type for its challenges.
pub type Native<SC> = <FieldsOf<SC> as Fields>::Native;

/// Its scheme's translations, without the parameters that a call would have to spell out.
pub struct Translate<SC>(PhantomData<SC>);

impl<SC: DeviceConfig> Translate<SC> {
    pub fn setup(config: &SC) -> &Setup<Val<SC>> {
        <SC::Pcs as DevicePcs<SC::Challenge, SC::Challenger>>::setup(config.pcs())
    }

    /// A new challenger, which grinds on `stream`.
    pub fn challenger(config: &SC, stream: &DeviceStream) -> AnyChallenger<Val<SC>> {
        let stock = config.initialise_challenger();
        let erased = <SC::Pcs as DevicePcs<SC::Challenge, SC::Challenger>>::erase(&stock);
        Self::setup(config).accelerate(stream, erased)
    }

    pub fn committed(data: &ProverData<SC>) -> &Commitment<Elements<SC>> {
        <SC::Pcs as DevicePcs<SC::Challenge, SC::Challenger>>::committed(data)
    }

    pub fn commitment(cap: &[Elements<SC>]) -> StockCommitment<SC> {
        <SC::Pcs as DevicePcs<SC::Challenge, SC::Challenger>>::to_commitment(cap)
    }

    pub fn cap(commitment: &StockCommitment<SC>) -> Cap<Val<SC>> {
        <SC::Pcs as DevicePcs<SC::Challenge, SC::Challenger>>::to_cap(commitment)
    }

    pub fn opening_proof(opened: Opened<FieldsOf<SC>>) -> OpeningProof<SC> {
        <SC::Pcs as DevicePcs<SC::Challenge, SC::Challenger>>::to_proof(opened)
    }
}

/// Provium's type for its base field.
pub type Elements<SC> = <Val<SC> as Plonky3Field>::Native;

type ProverData<SC> = <<SC as StarkGenericConfig>::Pcs as p3_commit::Pcs<
    <SC as StarkGenericConfig>::Challenge,
    <SC as StarkGenericConfig>::Challenger,
>>::ProverData;

/// A Plonky3 configuration whose commitment scheme is Provium's [`Pcs`].
///
/// Every such [`StarkConfig`] is one. For a configuration type of your own, implement this trait by
/// naming its tree. Any other hash, extension or challenger, and the hiding scheme, do not compile:
/// keep Plonky3's prover for them, with [`Dft`](crate::Dft).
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
/// fn accept<SC: provium_plonky3::DeviceConfig>() {}
/// accept::<p3_uni_stark::StarkConfig<Stock, Challenge, Challenger>>();
/// ```
#[diagnostic::on_unimplemented(
    message = "Provium's provers cannot take the configuration `{Self}`",
    note = "they need a `StarkConfig` with `provium_plonky3::Pcs`, the field's usual extension and a \
            `DuplexChallenger`",
    note = "for another hash or the hiding scheme, keep Plonky3's prover and give it \
            `provium_plonky3::Dft`"
)]
pub trait DeviceConfig:
    StarkGenericConfig<
        Pcs = Pcs<<Self as DeviceConfig>::Mmcs>,
        Challenge = Challenge<<Self as DeviceConfig>::Mmcs>,
        Challenger: Duplex<Val<Self>>,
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

//! The configurations that the provers take.

use p3_uni_stark::{StarkConfig, StarkGenericConfig};

use crate::commit::Challenge;
use crate::{Duplex, Pcs, Plonky3Field, Poseidon2Mmcs};

/// The base field of a configuration.
pub type Val<SC> = <<SC as DeviceConfig>::Mmcs as Poseidon2Mmcs>::Val;

/// Provium's type for it.
pub type Native<SC> = <Val<SC> as Plonky3Field>::Native;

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

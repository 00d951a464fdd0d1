//! The scheme with one Poseidon2 tree, the field's usual extension field and a duplex challenger.

use std::fmt;

use p3_commit::{CommitmentOpening, ExtensionMmcs, UnivariateStarkPcs};
use p3_fri::{FriParameters, TwoAdicFriPcs};
use p3_matrix::bitrev::BitReversedMatrixView;
use p3_matrix::dense::RowMajorMatrixCow;
use provium::{Device, Result};
use provium_stark::Commitment;

use super::proof::{StockProof, to_stock};
use super::{Committed, DevicePcs, Opened, Setup};
use crate::challenger::AnyChallenger;
use crate::extension::Usual;
use crate::tree::Native;
use crate::{Dft, Duplex, Plonky3Field, Poseidon2Mmcs, RoundConstants};

type Val<M> = <M as Poseidon2Mmcs>::Val;
pub(crate) type Challenge<M> = <Val<M> as Plonky3Field>::Challenge;
type FriMmcs<M> = ExtensionMmcs<Val<M>, Challenge<M>, M>;

/// Stands in for Plonky3's `TwoAdicFriPcs` with the stock `MerkleTreeMmcs` `M`. Commitments and proofs
/// have the stock types and the bytes of the stock serial prover, and the stock code verifies them.
/// [`FriPcs`](crate::FriPcs) is the same for any hash, extension field and challenger.
///
/// LDEs and trees stay in the device's memory, and only caps, opened values and queried rows come back.
/// Any number of threads may use it at once.
///
/// Committing and opening return an [`Error`](crate::Error) where the stock scheme panics, when memory runs out, and
/// when the device fails. The challenger is then as it was before the call.
///
/// # Panics
///
/// `natural_domain_for_degree`, `get_evaluations_on_domain` and `build_periodic_lde_table` cannot return
/// an error. They panic where the stock ones do, and with the message of a device's error. Provium's
/// provers call none of them.
#[derive(Clone)]
pub struct Pcs<M: Poseidon2Mmcs> {
    setup: Setup<M::Val>,
    verifier: TwoAdicFriPcs<M::Val, Dft<M::Val>, M, FriMmcs<M>>,
}

/// The LDEs and the Merkle tree of one commitment of a [`Pcs`]. They stay in the device's memory until
/// this is dropped. Only a scheme with the same device, hash and cap opens it.
pub struct PcsData<M: Poseidon2Mmcs> {
    commitment: Commitment<Native<M>>,
}

// Programs infer the type of `fri` from the constructors, so it cannot be a bound with a message. For another
// type, rustc quotes the first line of the signature, and with it the hint.
impl<M: Poseidon2Mmcs> Pcs<M> {
    /// Takes a device in place of the DFT, and the other arguments of `TwoAdicFriPcs::new`. The
    /// permutations must be Plonky3's defaults, such as `default_koalabear_poseidon2_16()`.
    ///
    /// # Errors
    ///
    /// As for [`with_constants`](Self::with_constants).
    #[rustfmt::skip]
    pub fn new( // Degree 4, or 2 for Goldilocks. `FriPcs` also has 3, 5 and 8.
        device: Device,
        mmcs: M,
        fri: FriParameters<FriMmcs<M>>,
    ) -> Result<Self> {
        Self::with_constants(device, mmcs, fri, &[])
    }

    /// Also accepts permutations that have any of `constants`, in any order. Trial hashes show which
    /// are used where. A GPU grinds for a challenger whose permutation is among them or the defaults,
    /// and the host for any other.
    ///
    /// # Errors
    ///
    /// [`Unsupported`](crate::ErrorKind::Unsupported) if either `Mmcs` hashes in another way, and
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if `fri` has no blow-up or arity, has no queries or
    /// more than 2^16, or has a final polynomial or a proof of work that is too large for the field.
    #[rustfmt::skip]
    pub fn with_constants( // Degree 4, or 2 for Goldilocks. `FriPcs` also has 3, 5 and 8.
        device: Device,
        mmcs: M,
        fri: FriParameters<FriMmcs<M>>,
        constants: &[RoundConstants<M::Val>],
    ) -> Result<Self> {
        let setup = Setup::new(device.clone(), &mmcs, &fri, None, constants)?;
        Ok(Self { setup, verifier: TwoAdicFriPcs::new(Dft::new(device), mmcs, fri) })
    }

    inherent_items!(M: Poseidon2Mmcs, PcsData<M>);
}

impl<M: Poseidon2Mmcs, C: Duplex<M::Val>> p3_commit::Pcs<Challenge<M>, C> for Pcs<M> {
    type Proof = StockProof<M::Val, Challenge<M>, M, M>;

    pcs_items!(M::Val, Challenge<M>, M::Commitment, PcsData<M>);

    fn verify(
        &self,
        claims: Vec<CommitmentOpening<Challenge<M>, M::Commitment, Self::Domain>>,
        proof: &Self::Proof,
        challenger: &mut C,
    ) -> Result<(), Self::Error> {
        let mut ours = AnyChallenger::new(challenger);
        let verdict = self.verifier.verify(claims, proof, &mut ours);
        ours.hand_back(challenger);
        verdict
    }
}

impl<M: Poseidon2Mmcs, C: Duplex<M::Val>> UnivariateStarkPcs<Challenge<M>, C> for Pcs<M> {
    type EvaluationsOnDomain<'a> = BitReversedMatrixView<RowMajorMatrixCow<'a, M::Val>>;

    const ZK: bool = false;

    stark_items!(M::Val, Challenge<M>);

    /// On a GPU this downloads the matrix.
    fn get_evaluations_on_domain<'a>(
        &self,
        data: &'a PcsData<M>,
        index: usize,
        domain: Self::Domain,
    ) -> Self::EvaluationsOnDomain<'a> {
        self.setup.on_domain("Pcs", &data.commitment, index, domain)
    }
}

#[doc(hidden)]
impl<M: Poseidon2Mmcs, C: Duplex<M::Val>> DevicePcs<Challenge<M>, C> for Pcs<M> {
    type Val = M::Val;
    type Fields = Usual<M::Val>;
    type Tree = M;

    fn setup(&self) -> &Setup<M::Val> {
        &self.setup
    }

    fn to_proof(opened: Opened<Self::Fields>) -> Self::Proof {
        to_stock::<_, M, M>(opened)
    }
}

#[doc(hidden)]
impl<M: Poseidon2Mmcs> Committed<M> for PcsData<M> {
    fn new(commitment: Commitment<Native<M>>) -> Self {
        Self { commitment }
    }

    fn get(&self) -> &Commitment<Native<M>> {
        &self.commitment
    }
}

impl<M: Poseidon2Mmcs> fmt::Debug for Pcs<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pcs").field("device", self.device()).finish_non_exhaustive()
    }
}

impl<M: Poseidon2Mmcs> fmt::Debug for PcsData<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("PcsData", f)
    }
}

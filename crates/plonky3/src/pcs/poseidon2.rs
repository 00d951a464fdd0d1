//! The scheme with one Poseidon2 tree, the field's usual extension field and a duplex challenger.

use p3_commit::{
    CommitmentOpening, ExtensionMmcs, OpenedValues, OpeningRequest, PeriodicLdeTable,
    UnivariateStarkPcs,
};
use p3_field::coset::TwoAdicMultiplicativeCoset as Domain;
use p3_field::{PrimeCharacteristicRing, TwoAdicField};
use p3_fri::verifier::FriError;
use p3_fri::{FriParameters, TwoAdicFriPcs};
use p3_matrix::bitrev::{BitReversedMatrixView, BitReversibleMatrix};
use p3_matrix::dense::{RowMajorMatrix, RowMajorMatrixCow};
use p3_merkle_tree::{MerkleCap, MerkleTreeError};
use provium::prelude::*;
use provium::{Device, Error, Matrix, Result};
use provium_stark::{Commitment, Evaluations};

use super::proof::{StockProof, to_stock};
use super::setup::{Evaluated, split_quotient, without_tree};
use super::{DevicePcs, Opened, Setup};
use crate::challenger::{AnyChallenger, Cap};
use crate::field::Usual;
use crate::tree::{Native, identify};
use crate::{Dft, Duplex, Plonky3Field, Poseidon2Mmcs, RoundConstants};

type Val<M> = <M as Poseidon2Mmcs>::Val;
pub(crate) type Challenge<M> = <Val<M> as Plonky3Field>::Challenge;
type FriMmcs<M> = ExtensionMmcs<Val<M>, Challenge<M>, M>;

/// Stands in for Plonky3's `TwoAdicFriPcs` with the stock `MerkleTreeMmcs` `M`. Commitments and proofs
/// have the stock types and the bytes of the stock serial prover, and the stock code verifies them.
///
/// LDEs and trees stay in the device's memory, and only caps, opened values and queried rows come back.
/// Any number of threads may use it at once.
///
/// Committing and opening return an [`Error`] where the stock scheme panics, when memory runs out, and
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
pub struct PcsData<M: Poseidon2Mmcs>(Commitment<Native<M>>);

impl<M: Poseidon2Mmcs> Pcs<M> {
    /// Takes a device in place of the DFT, and the other arguments of `TwoAdicFriPcs::new`. The
    /// permutations must be Plonky3's defaults, such as `default_koalabear_poseidon2_16()`.
    ///
    /// # Errors
    ///
    /// As for [`with_constants`](Self::with_constants).
    pub fn new(device: Device, mmcs: M, fri: FriParameters<FriMmcs<M>>) -> Result<Self> {
        Self::with_constants(device, mmcs, fri, &[])
    }

    /// Also accepts permutations that have any of `constants`, in any order. Trial hashes show which
    /// are used where. A GPU grinds for a challenger whose permutation is among them or the defaults,
    /// and the host for any other.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Unsupported`] if either `Mmcs` hashes in another way, and
    /// [`ErrorKind::InvalidInput`] if `fri` has no blow-up or arity, has no queries or more than 2^16,
    /// or has a final polynomial or a proof of work that is too large for the field.
    pub fn with_constants(
        device: Device,
        mmcs: M,
        fri: FriParameters<FriMmcs<M>>,
        constants: &[RoundConstants<M::Val>],
    ) -> Result<Self> {
        let permutations = RoundConstants::candidates(constants)?;
        let input_tree = identify::<M, M::Val>(&mmcs, &permutations)?;
        let fri_tree = identify::<M, Challenge<M>>(&fri.mmcs, &permutations)?;
        let dft = Dft::new(device.clone());
        let setup = Setup::new(device, input_tree, fri_tree, without_tree(&fri), permutations)?;
        Ok(Self { setup, verifier: TwoAdicFriPcs::new(dft, mmcs, fri) })
    }

    /// The device, which says what backend it is and why.
    pub fn device(&self) -> &Device {
        &self.setup.device
    }

    /// The trait's `commit` for traces that stay the caller's: on the host or the device, in either layout.
    /// Each holds values on the subgroup of its height.
    ///
    /// # Errors
    ///
    /// There is no trace, one is empty, a height is no power of two or too large for the field, memory
    /// ran out, or the device failed.
    pub fn commit_traces(
        &self,
        traces: &[Matrix<'_, <M::Val as Plonky3Field>::Native>],
    ) -> Result<(M::Commitment, PcsData<M>)> {
        let inputs: Vec<_> = traces.iter().copied().map(Evaluations::new).collect();
        self.setup.scheme.commit(&self.device().new_stream()?, &inputs).map(with_cap)
    }
}

fn with_cap<M: Poseidon2Mmcs>(commitment: Commitment<Native<M>>) -> (M::Commitment, PcsData<M>) {
    (MerkleCap::new(M::digests(commitment.cap())), PcsData(commitment))
}

impl<M: Poseidon2Mmcs, C: Duplex<M::Val>> p3_commit::Pcs<Challenge<M>, C> for Pcs<M> {
    type Domain = Domain<M::Val>;
    type Commitment = M::Commitment;
    type ProverData = PcsData<M>;
    type Proof = StockProof<M::Val, Challenge<M>, M, M>;
    type Error = FriError<MerkleTreeError, MerkleTreeError>;
    type ProverError = Error;

    fn natural_domain_for_degree(&self, degree: usize) -> Self::Domain {
        let log_size = p3_util::log2_strict_usize(degree);
        Domain::new(M::Val::ONE, log_size).expect("the degree is too large for the field")
    }

    fn commit(
        &self,
        evaluations: impl IntoIterator<Item = Evaluated<M::Val>>,
    ) -> Result<(M::Commitment, PcsData<M>)> {
        self.setup.commit(&Vec::from_iter(evaluations)).map(with_cap)
    }

    fn open(
        &self,
        requests: Vec<OpeningRequest<'_, PcsData<M>, Challenge<M>>>,
        challenger: &mut C,
    ) -> Result<(OpenedValues<Challenge<M>>, Self::Proof)> {
        let requests: Vec<_> =
            requests.iter().map(|request| (&request.prover_data.0, &request.points[..])).collect();
        let (values, opened, ours) =
            self.setup.open::<Usual<M::Val>>(&requests, AnyChallenger::new(challenger))?;
        ours.hand_back(challenger);
        Ok((values, to_stock::<_, M, M>(opened)))
    }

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

    fn log_max_trace_height(&self) -> usize {
        M::Val::TWO_ADICITY
    }

    fn log_min_trace_height(&self) -> usize {
        0
    }

    fn commit_quotient(
        &self,
        domain: Self::Domain,
        values: RowMajorMatrix<M::Val>,
        chunks: usize,
    ) -> Result<(M::Commitment, PcsData<M>)> {
        self.setup.commit(&split_quotient((domain, values), chunks)?).map(with_cap)
    }

    fn get_quotient_ldes(
        &self,
        evaluations: impl IntoIterator<Item = Evaluated<M::Val>>,
        _chunks: usize,
    ) -> Result<Vec<RowMajorMatrix<M::Val>>> {
        self.setup.ldes(&Vec::from_iter(evaluations))
    }

    fn commit_ldes(
        &self,
        ldes: Vec<RowMajorMatrix<M::Val>>,
    ) -> Result<(M::Commitment, PcsData<M>)> {
        self.setup.commit_ldes(&ldes).map(with_cap)
    }

    /// On a GPU this downloads the matrix.
    fn get_evaluations_on_domain<'a>(
        &self,
        data: &'a PcsData<M>,
        index: usize,
        domain: Self::Domain,
    ) -> Self::EvaluationsOnDomain<'a> {
        let values = self.setup.on_domain(&data.0, index, domain);
        values.unwrap_or_else(|error| panic!("provium_plonky3::Pcs: {error}")).bit_reverse_rows()
    }

    fn build_periodic_lde_table(
        &self,
        columns: &[Vec<M::Val>],
        trace: Self::Domain,
        quotient: Self::Domain,
    ) -> PeriodicLdeTable<M::Val> {
        let dft = Dft::new(self.device().clone());
        p3_fri::build_periodic_lde_table_two_adic(&dft, columns, &trace, &quotient)
    }
}

#[doc(hidden)]
impl<M: Poseidon2Mmcs, C: Duplex<M::Val>> DevicePcs<Challenge<M>, C> for Pcs<M> {
    type Val = M::Val;
    type Fields = Usual<M::Val>;

    fn setup(&self) -> &Setup<M::Val> {
        &self.setup
    }

    fn erase(challenger: &C) -> AnyChallenger<M::Val> {
        AnyChallenger::new(challenger)
    }

    fn committed(data: &PcsData<M>) -> &Commitment<Native<M>> {
        &data.0
    }

    fn to_commitment(cap: &[Native<M>]) -> M::Commitment {
        MerkleCap::new(M::digests(cap))
    }

    fn to_cap(commitment: &M::Commitment) -> Cap<M::Val> {
        Cap::new(&M::elements(commitment.roots()))
    }

    fn to_proof(opened: Opened<Self::Fields>) -> Self::Proof {
        to_stock::<_, M, M>(opened)
    }
}

impl<M: Poseidon2Mmcs> std::fmt::Debug for Pcs<M> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Pcs").field("device", self.device()).finish_non_exhaustive()
    }
}

impl<M: Poseidon2Mmcs> std::fmt::Debug for PcsData<M> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let shapes: Vec<_> = self.0.ldes().map(|lde| (lde.rows(), lde.columns())).collect();
        f.debug_struct("PcsData").field("shapes", &shapes).finish_non_exhaustive()
    }
}

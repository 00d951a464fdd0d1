//! The commitment scheme, and the fallible methods on which its traits and the provers are built.

use std::sync::Arc;

use p3_commit::{ExtensionMmcs, OpenedValues, OpeningRequest};
use p3_fri::{BatchMultiOpening, CommitPhaseMultiStep, FriParameters, FriProof, TwoAdicFriPcs};
use p3_matrix::dense::RowMajorMatrix;
use p3_merkle_tree::MerkleCap;
use provium::prelude::*;
use provium::{Device, DeviceStream, Error, ErrorKind, Matrix, MerkleOpening, Poseidon2, Result};

use super::data::{Evaluations, Kept};
use super::fri::RoundProof;
use super::hashing::{Hashing, identify, identify_inner};
use super::input::{Input, absent};
use super::open::{Opening, open};
use super::parameters::{check_height, check_parameters, check_points};
use super::resident::Resident;
use super::transcript::Transcript;
use super::{Duplex, PcsData, Poseidon2Mmcs, RoundConstants};
use crate::field::from_native_vec;
use crate::{Dft, Plonky3Field};

type Val<M> = <M as Poseidon2Mmcs>::Val;
pub(crate) type Challenge<M> = <Val<M> as Plonky3Field>::Challenge;
pub(crate) type Challenger<M> = Transcript<Val<M>>;
pub(super) type FriMmcs<M> = ExtensionMmcs<Val<M>, Challenge<M>, M>;
pub(super) type Stock<M> = TwoAdicFriPcs<Val<M>, Dft<Val<M>>, M, FriMmcs<M>>;
pub(crate) type OpeningProof<M> =
    FriProof<Challenge<M>, FriMmcs<M>, Val<M>, Vec<BatchMultiOpening<Val<M>, M>>>;

/// Stands in for Plonky3's `TwoAdicFriPcs` with the stock `MerkleTreeMmcs` `M`. Commitments and proofs
/// have the stock types and the bytes of the stock serial prover, and the stock code verifies them.
///
/// On a GPU, extensions and trees stay in its memory, and only caps, opened values and queried rows
/// come back. On the CPU, Plonky3's own code hashes and opens. Any number of threads may use it at once.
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
    device: Device,
    is_dry: bool,
    mmcs: M,
    fri: FriParameters<FriMmcs<M>>,
    hashing: Hashing<M::Val>,
    /// The same parameters, for a GPU.
    folding: FriParameters<Hashing<M::Val>>,
    permutations: Arc<[Poseidon2<<M::Val as Plonky3Field>::Native>]>,
}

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
        let permutations: Arc<[_]> = RoundConstants::candidates(constants)?.into();
        let folding = FriParameters {
            log_blowup: fri.log_blowup,
            log_final_poly_len: fri.log_final_poly_len,
            max_log_arity: fri.max_log_arity,
            num_queries: fri.num_queries,
            batch_proof_of_work_bits: fri.batch_proof_of_work_bits,
            commit_proof_of_work_bits: fri.commit_proof_of_work_bits,
            query_proof_of_work_bits: fri.query_proof_of_work_bits,
            mmcs: identify_inner(&fri.mmcs, &permutations)?,
        };
        check_parameters(&folding)?;
        let hashing = identify(&mmcs, &permutations)?;
        Ok(Self { device, is_dry: false, mmcs, fri, hashing, folding, permutations })
    }

    /// The device, which says what backend it is and why.
    pub fn device(&self) -> &Device {
        &self.device
    }

    pub(crate) fn log_blowup(&self) -> usize {
        self.fri.log_blowup
    }

    /// The same scheme on a dry run of the GPU. It accepts this scheme's data.
    pub(crate) fn dry_run(&self) -> Result<Self> {
        if self.device.as_cpu().is_some() {
            let message = "on the CPU, Plonky3 allocates a proof's memory, so there is no dry run";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        Ok(Self { device: self.device.dry_run()?, is_dry: true, ..self.clone() })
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
        let inputs: Vec<_> = traces.iter().copied().map(Input::new).collect();
        self.commit_on(&self.device.new_stream()?, &inputs)
    }

    pub(super) fn stock(&self) -> Stock<M> {
        TwoAdicFriPcs::new(Dft::new(self.device.clone()), self.mmcs.clone(), self.fri.clone())
    }

    pub(crate) fn challenger<C: Duplex<M::Val>>(
        &self,
        stream: &DeviceStream,
        stock: C,
    ) -> Challenger<M> {
        Transcript::new(&stock).accelerated(stream, &self.permutations)
    }

    /// Checks that a trace of 2^`log_rows` rows can be committed to and opened.
    pub(crate) fn check_height(&self, log_rows: usize) -> Result<()> {
        check_height(&self.folding, log_rows)
    }

    /// Checks that `data` is this scheme's, as far as that shows without using it.
    pub(crate) fn check_data(&self, data: &PcsData<M>) -> Result<()> {
        if matches!(data.kept, Kept::Stock(..)) != self.device.as_cpu().is_some() {
            return Err(Error::invalid("open: a commitment belongs to another backend"));
        }
        self.hashing.check_same(&data.hashing)
    }

    /// Stands for all that decides how much memory the scheme takes.
    pub(crate) fn footprint(&self) -> [usize; 8] {
        let (fri, trees) = (&self.folding, [&self.hashing, &self.folding.mmcs]);
        let [[cap, state], [fri_cap, fri_state]] =
            trees.map(|tree| [tree.cap_height, tree.hash.rows().width()]);
        let FriParameters { log_blowup, log_final_poly_len, max_log_arity, num_queries, .. } = *fri;
        [cap, state, fri_cap, fri_state, log_blowup, log_final_poly_len, max_log_arity, num_queries]
    }

    /// Extends `inputs`, commits to them, and waits for the cap.
    pub(crate) fn commit_on(
        &self,
        stream: &DeviceStream,
        inputs: &[Input<'_, M::Val>],
    ) -> Result<(M::Commitment, PcsData<M>)> {
        self.commit_with_blowup(stream, inputs, self.fri.log_blowup)
    }

    pub(super) fn commit_with_blowup(
        &self,
        stream: &DeviceStream,
        inputs: &[Input<'_, M::Val>],
        log_blowup: usize,
    ) -> Result<(M::Commitment, PcsData<M>)> {
        let _span = tracing::debug_span!("commit", matrices = inputs.len()).entered();
        if inputs.is_empty() {
            return Err(Error::invalid("commit: there is no matrix"));
        }
        for input in inputs {
            input.log_extended(log_blowup)?;
            if input.values.is_none() && !self.is_dry {
                return Err(absent());
            }
        }
        if self.device.as_cpu().is_some() {
            let extensions = inputs.iter().map(|input| input.extend_to_host(stream, log_blowup));
            return Ok(self.commit_on_host(extensions.collect::<Result<_>>()?));
        }
        let resident = Resident::commit(stream, &self.hashing, inputs, log_blowup)?;
        let cap = MerkleCap::new(M::digests(&stream.download(resident.tree.cap())?));
        Ok((cap, PcsData { kept: Kept::Resident(resident), hashing: self.hashing.clone() }))
    }

    pub(super) fn commit_on_host(
        &self,
        extensions: Vec<RowMajorMatrix<M::Val>>,
    ) -> (M::Commitment, PcsData<M>) {
        let (cap, tree) = self.mmcs.commit(extensions);
        (cap, PcsData { kept: Kept::Stock(self.mmcs.clone(), tree), hashing: self.hashing.clone() })
    }

    /// Matrix `index` of `data` on the generator's coset of 2^`log_rows` points.
    pub(crate) fn evaluations<'a>(
        &self,
        stream: &DeviceStream,
        data: &'a PcsData<M>,
        index: usize,
        log_rows: usize,
    ) -> Result<Evaluations<'a, M::Val>> {
        Evaluations::new(stream, data.extension(index)?, log_rows)
    }

    /// Opens commitments. After an error, `challenger` is of no use.
    pub(crate) fn open_on(
        &self,
        stream: &DeviceStream,
        requests: &[OpeningRequest<'_, PcsData<M>, Challenge<M>>],
        challenger: &mut Challenger<M>,
    ) -> Result<(OpenedValues<Challenge<M>>, OpeningProof<M>)> {
        let _span = tracing::debug_span!("open", commitments = requests.len()).entered();
        challenger.check()?;
        if requests.is_empty() {
            return Err(Error::invalid("open: there is no commitment"));
        }
        let (mut stock, mut resident) = (Vec::new(), Vec::new());
        for OpeningRequest { prover_data, points } in requests {
            self.check_data(prover_data)?;
            check_points(&self.folding, &prover_data.shapes(), points)?;
            match &prover_data.kept {
                Kept::Stock(_, tree) => stock.push((tree, points.clone()).into()),
                Kept::Resident(data) => resident.push((data, &points[..])),
            }
        }
        if resident.is_empty() {
            let opened = p3_commit::Pcs::open(&self.stock(), stock, challenger);
            challenger.check()?;
            return opened.map_err(|error| Error::invalid(format!("open: {error}")));
        }
        Ok(assemble(open(stream, &self.folding, &resident, challenger)?))
    }
}

fn assemble<M: Poseidon2Mmcs>(
    Opening { values, batch_witness, proof }: Opening<M::Val>,
) -> (OpenedValues<Challenge<M>>, OpeningProof<M>) {
    let of_input = |opening: MerkleOpening<_>| {
        let of_query = |rows: Vec<_>| rows.into_iter().map(from_native_vec).collect();
        let opened_values = opening.rows.into_iter().map(of_query).collect();
        BatchMultiOpening { opened_values, opening_proof: M::multi_proof(&opening.siblings) }
    };
    let of_round = |round: RoundProof<M::Val>| CommitPhaseMultiStep {
        sibling_values: round.neighbours,
        opening_proof: M::multi_proof(&round.siblings),
    };
    let caps = proof.rounds.iter().map(|round| MerkleCap::new(M::digests(&round.cap)));
    let proof = FriProof {
        batch_pow_witness: batch_witness,
        commit_phase_commits: caps.collect(),
        commit_pow_witnesses: proof.rounds.iter().map(|round| round.witness).collect(),
        input_openings: proof.inputs.into_iter().map(of_input).collect(),
        commit_phase_openings: proof.rounds.into_iter().map(of_round).collect(),
        final_poly: proof.final_polynomial,
        query_pow_witness: proof.query_witness,
    };
    (values, proof)
}

impl<M: Poseidon2Mmcs> std::fmt::Debug for Pcs<M> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Pcs").field("device", &self.device).finish_non_exhaustive()
    }
}

//! A commitment scheme without the types of its trees and challenger, so that it is compiled once for each
//! field. Each call has a stream of its own.

use std::borrow::Cow;
use std::sync::Arc;

use p3_commit::{ExtensionMmcs, OpenedValues, PolynomialSpace};
use p3_dft::TwoAdicSubgroupDft;
use p3_field::ExtensionField;
use p3_field::coset::TwoAdicMultiplicativeCoset as Domain;
use p3_fri::FriParameters;
use p3_matrix::Matrix as _;
use p3_matrix::bitrev::{BitReversedMatrixView, BitReversibleMatrix};
use p3_matrix::dense::{RowMajorMatrix, RowMajorMatrixCow};
use provium::prelude::*;
use provium::{Device, DeviceStream, Error, Matrix, Poseidon2, Result};
use provium_stark::{
    Commitment, Evaluations, Masking, OpeningProof, OpeningRequest, Scheme, Secrecy, TreeParameters,
};

use super::generators;
use crate::challenger::{AnyChallenger, check_bits};
use crate::extension::{Base, Fields};
use crate::field::{from_native_slice, from_native_vec};
use crate::transcript::{FriWitnesses, Openings, PcsTranscript};
use crate::tree::identify;
use crate::{Dft, Generators, Plonky3Field, RoundConstants, StockMmcs, dense, version};

/// A matrix, and the coset on which it holds values.
pub(super) type Evaluated<F> = (Domain<F>, RowMajorMatrix<F>);

/// An opening, as the engine and the transcript give it.
#[allow(missing_debug_implementations, reason = "only hidden items name it")]
pub struct Opened<X: Fields> {
    pub(crate) proof: OpeningProof<X::Native>,
    pub(crate) witnesses: FriWitnesses<X::Val>,
}

/// A commitment, and the points for each of its matrices.
type Request<'a, X> = (&'a Commitment<Base<X>>, &'a [Vec<<X as Fields>::Challenge>]);

/// The opened values, the opening, and the challenger as it is afterwards.
type Answer<X> =
    (OpenedValues<<X as Fields>::Challenge>, Opened<X>, AnyChallenger<<X as Fields>::Val>);

#[derive(Clone)]
#[allow(missing_debug_implementations, reason = "only hidden items name it")]
pub struct Setup<F: Plonky3Field> {
    pub(crate) device: Device,
    pub(crate) scheme: Scheme<F::Native>,
    pub(crate) openings: Openings<F>,
    /// Those that a challenger may turn out to have.
    permutations: Arc<[Poseidon2<F::Native>]>,
}

/// The numbers of `fri`, without its tree.
fn without_tree<M>(fri: &FriParameters<M>) -> FriParameters<()> {
    FriParameters {
        log_blowup: fri.log_blowup,
        log_final_poly_len: fri.log_final_poly_len,
        max_log_arity: fri.max_log_arity,
        num_queries: fri.num_queries,
        batch_proof_of_work_bits: fri.batch_proof_of_work_bits,
        commit_proof_of_work_bits: fri.commit_proof_of_work_bits,
        query_proof_of_work_bits: fri.query_proof_of_work_bits,
        mmcs: (),
    }
}

impl<F: Plonky3Field> Setup<F> {
    /// For a scheme with these trees, which hides if it has `random_codewords`.
    pub(super) fn new<EF, I, J>(
        device: Device,
        mmcs: &I,
        fri: &FriParameters<ExtensionMmcs<F, EF, J>>,
        random_codewords: Option<usize>,
        constants: &[RoundConstants<F>],
    ) -> Result<Self>
    where
        EF: ExtensionField<F>,
        I: StockMmcs<Val = F>,
        J: StockMmcs<Val = F>,
    {
        let permutations = RoundConstants::candidates(constants)?;
        let input_tree = identify::<I, F>(mmcs, &permutations)?;
        let fri_tree = identify::<J, EF>(&fri.mmcs, &permutations)?;
        let masking = random_codewords.map(|random_codewords| Masking {
            random_codewords,
            degree: EF::DIMENSION,
            splits_generator: version::SPLITS_GENERATOR,
        });
        Self::from_parts(device, input_tree, fri_tree, without_tree(fri), masking, permutations)
    }

    fn from_parts(
        device: Device,
        input_tree: TreeParameters<F::Native>,
        fri_tree: TreeParameters<F::Native>,
        parameters: FriParameters<()>,
        masking: Option<Masking>,
        permutations: Vec<Poseidon2<F::Native>>,
    ) -> Result<Self> {
        let FriParameters { log_blowup, log_final_poly_len, max_log_arity, num_queries, .. } =
            parameters;
        let fri = provium_stark::FriParameters {
            log_blowup,
            log_final_poly_len,
            max_log_arity,
            num_queries,
        };
        let scheme = Scheme::new(input_tree, fri_tree, fri, masking, generators::from_system)?;
        let device = if scheme.draws() { device.wiping() } else { device };
        check_bits::<F>(parameters.batch_proof_of_work_bits)?;
        check_bits::<F>(parameters.commit_proof_of_work_bits)?;
        check_bits::<F>(parameters.query_proof_of_work_bits)?;
        let openings = Openings { parameters, seeds: Default::default() };
        Ok(Self { device, scheme, openings, permutations: permutations.into() })
    }

    /// `challenger`, with its hashing moved to `stream` as far as that can be.
    pub(crate) fn accelerate(
        &self,
        stream: &DeviceStream,
        challenger: AnyChallenger<F>,
    ) -> AnyChallenger<F> {
        challenger.accelerated(stream, &self.permutations)
    }

    pub(super) fn with_generators(self, generators: Generators) -> Self {
        Self { scheme: self.scheme.with_generators(generators.0), ..self }
    }

    /// A hiding scheme is given the domains of the masked traces, which are twice as long.
    fn traces<'a>(&self, traces: &'a [Evaluated<F>]) -> Result<Vec<Evaluations<'a, F::Native>>> {
        traces.iter().map(|trace| evaluations(trace, self.scheme.log_masking())).collect()
    }

    pub(super) fn commit(&self, traces: &[Evaluated<F>]) -> Result<Commitment<F::Native>> {
        self.scheme.commit(&self.device.new_stream()?, &self.traces(traces)?)
    }

    pub(super) fn commit_views(
        &self,
        traces: &[Matrix<'_, F::Native>],
    ) -> Result<Commitment<F::Native>> {
        let traces: Vec<_> = traces.iter().copied().map(Evaluations::new).collect();
        self.scheme.commit(&self.device.new_stream()?, &traces)
    }

    pub(super) fn commit_preprocessed(
        &self,
        traces: &[Evaluated<F>],
    ) -> Result<Commitment<F::Native>> {
        self.scheme.commit_preprocessed(&self.device.new_stream()?, &self.traces(traces)?)
    }

    pub(super) fn commit_quotient(
        &self,
        quotient: Evaluated<F>,
        chunks: usize,
    ) -> Result<Commitment<F::Native>> {
        let chunks = split_quotient(quotient, chunks)?;
        let chunks = chunks.iter().map(|chunk| evaluations(chunk, 0)).collect::<Result<_>>()?;
        self.scheme.commit_quotients(&self.device.new_stream()?, &[chunks])
    }

    /// `domains` are those of the masked traces.
    pub(super) fn commit_randomizers(
        &self,
        domains: &[Domain<F>],
    ) -> Result<Option<Commitment<F::Native>>> {
        if self.scheme.is_hiding() && domains.iter().any(|domain| domain.shift() != F::ONE) {
            return Err(Error::invalid("hiding: a randomiser's domain must be a subgroup"));
        }
        let log_rows: Vec<_> =
            domains.iter().map(|domain| domain.log_size().saturating_sub(1)).collect();
        self.scheme.commit_randomizers(&self.device.new_stream()?, &log_rows)
    }

    pub(super) fn commit_ldes(&self, ldes: &[RowMajorMatrix<F>]) -> Result<Commitment<F::Native>> {
        let ldes = ldes.iter().map(dense::view).collect::<Result<Vec<_>>>()?;
        self.scheme.commit_ldes(&self.device.new_stream()?, &ldes)
    }

    /// The LDEs of one quotient's chunks, as Plonky3 keeps them.
    pub(super) fn chunk_ldes(&self, chunks: &[Evaluated<F>]) -> Result<Vec<RowMajorMatrix<F>>> {
        let chunks =
            chunks.iter().map(|chunk| evaluations(chunk, 0)).collect::<Result<Vec<_>>>()?;
        self.scheme.chunk_ldes(&self.device.new_stream()?, &chunks, dense::zeros, dense::view_mut)
    }

    /// Opens each commitment at its points. A hiding scheme must be told which of them is `preprocessed`,
    /// as its verifier is.
    pub(super) fn open<X: Fields<Val = F>>(
        &self,
        requests: &[Request<'_, X>],
        preprocessed: Option<usize>,
        challenger: AnyChallenger<F>,
    ) -> Result<Answer<X>> {
        let public = (0..requests.len()).filter(|&i| requests[i].0.secrecy() == Secrecy::Public);
        if self.scheme.is_hiding() && !public.eq(preprocessed) {
            return Err(Error::invalid(
                "open: the index of the preprocessed commitment is not that of the one public commitment",
            ));
        }
        let stream = self.device.new_stream()?;
        let mut challenger = self.accelerate(&stream, challenger);
        let mut native = Vec::new();
        for &(commitment, points) in requests {
            let points = points.iter().map(|of_matrix| X::to_native_vec(of_matrix)).collect();
            native.push(OpeningRequest { commitment, points });
        }
        let mut witnesses = FriWitnesses::default();
        let mut transcript = PcsTranscript::<X> {
            challenger: &mut challenger,
            openings: &self.openings,
            witnesses: &mut witnesses,
        };
        let (values, proof) = self.scheme.open(&stream, &native, &mut transcript)?;
        Ok((PcsTranscript::<X>::values(&values), Opened { proof, witnesses }, challenger))
    }

    /// Plonky3's `get_evaluations_on_domain`, which cannot fail, for the scheme `name`.
    pub(super) fn on_domain<'a>(
        &self,
        name: &str,
        commitment: &'a Commitment<F::Native>,
        index: usize,
        domain: Domain<F>,
    ) -> BitReversedMatrixView<RowMajorMatrixCow<'a, F>> {
        let values = self.bit_reversed_on_domain(commitment, index, domain);
        values.unwrap_or_else(|error| panic!("provium_plonky3::{name}: {error}")).bit_reverse_rows()
    }

    /// The matrix is borrowed where it lies on the host.
    fn bit_reversed_on_domain<'a>(
        &self,
        commitment: &'a Commitment<F::Native>,
        index: usize,
        domain: Domain<F>,
    ) -> Result<RowMajorMatrixCow<'a, F>> {
        let lde = commitment.lde(index)?;
        let width = lde.columns();
        let prefix = |rows: usize| -> Result<Cow<'a, [F]>> {
            if self.device.as_cpu().is_some() {
                return Ok(from_native_slice(&lde.into_slice().into_host()?[..rows * width]).into());
            }
            Ok(from_native_vec(commitment.download(&self.device.new_stream()?, index, rows)?)
                .into())
        };
        if domain.shift() == F::GENERATOR && domain.size() <= lde.rows() {
            return Ok(RowMajorMatrixCow::new(prefix(domain.size())?, width));
        }
        let dft = Dft::new(self.device.clone());
        let values = RowMajorMatrixCow::new(prefix(lde.rows() >> self.scheme.log_blowup())?, width);
        let values = values.bit_reverse_rows().to_row_major_matrix();
        let coefficients = dft.coset_idft_batch(values, F::GENERATOR).values;
        let mut resized = dense::zeros(domain.log_size(), width)?;
        resized.values.iter_mut().zip(coefficients).for_each(|(cell, known)| *cell = known);
        let reversed = dft.coset_dft_batch(resized, domain.shift()).bit_reverse_rows();
        Ok(RowMajorMatrixCow::new(reversed.values.into(), width))
    }
}

/// Plonky3's `natural_domain_for_degree`.
pub(super) fn subgroup<F: Plonky3Field>(size: usize) -> Domain<F> {
    let log_size = p3_util::log2_strict_usize(size);
    Domain::new(F::ONE, log_size).expect("the degree is too large for the field")
}

/// The domain has 2^`log_masking` points for each row.
fn evaluations<F: Plonky3Field>(
    (domain, values): &Evaluated<F>,
    log_masking: usize,
) -> Result<Evaluations<'_, F::Native>> {
    let values = dense::view(values)?;
    if domain.size() >> log_masking != values.rows() {
        return Err(Error::invalid(format!(
            "commit: a domain of {} points has {} rows",
            domain.size(),
            values.rows()
        )));
    }
    Ok(Evaluations::new(values).shift(domain.shift().to_native()))
}

/// A quotient's values, split by stride into chunks.
fn split_quotient<F: Plonky3Field>(
    quotient: Evaluated<F>,
    chunks: usize,
) -> Result<Vec<Evaluated<F>>> {
    evaluations(&quotient, 0)?;
    let (domain, values) = quotient;
    if !chunks.is_power_of_two() || chunks > domain.size() {
        let message =
            format!("commit: {} rows cannot be split into {chunks} chunks", domain.size());
        return Err(Error::invalid(message));
    }
    Ok(domain.split_domains(chunks).into_iter().zip(domain.split_evals(chunks, values)).collect())
}

//! A commitment scheme without the types of its trees and challenger, so that it is compiled once for each
//! field. Each call has a stream of its own.

use std::borrow::Cow;
use std::sync::Arc;

use p3_commit::{OpenedValues, PolynomialSpace};
use p3_dft::TwoAdicSubgroupDft;
use p3_field::coset::TwoAdicMultiplicativeCoset as Domain;
use p3_fri::FriParameters;
use p3_matrix::Matrix as _;
use p3_matrix::bitrev::BitReversibleMatrix;
use p3_matrix::dense::{RowMajorMatrix, RowMajorMatrixCow};
use provium::prelude::*;
use provium::{Device, DeviceStream, Error, Poseidon2, Result};
use provium_stark::{
    Commitment, Evaluations, OpeningProof, OpeningRequest, Scheme, TreeParameters,
};

use crate::challenger::{AnyChallenger, check_bits};
use crate::field::{Fields, from_native_slice, from_native_vec};
use crate::transcript::{FriWitnesses, PcsTranscript};
use crate::{Dft, Plonky3Field, dense};

/// A matrix, and the coset on which it holds values.
pub(super) type Evaluated<F> = (Domain<F>, RowMajorMatrix<F>);

/// An opening, as the engine and the transcript give it.
pub struct Opened<X: Fields> {
    pub(crate) proof: OpeningProof<X::Native>,
    pub(crate) witnesses: FriWitnesses<X::Val>,
}

#[derive(Clone)]
pub struct Setup<F: Plonky3Field> {
    pub(crate) device: Device,
    pub(crate) scheme: Scheme<F::Native>,
    /// As Plonky3's transcripts take them.
    pub(crate) parameters: FriParameters<()>,
    /// Those that a challenger may turn out to have.
    permutations: Arc<[Poseidon2<F::Native>]>,
}

/// The numbers of `fri`, without its tree.
pub(super) fn without_tree<M>(fri: &FriParameters<M>) -> FriParameters<()> {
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
    pub(super) fn new(
        device: Device,
        input_tree: TreeParameters<F::Native>,
        fri_tree: TreeParameters<F::Native>,
        parameters: FriParameters<()>,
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
        let scheme = Scheme::new(input_tree, fri_tree, fri)?;
        check_bits::<F>(parameters.batch_proof_of_work_bits)?;
        check_bits::<F>(parameters.commit_proof_of_work_bits)?;
        check_bits::<F>(parameters.query_proof_of_work_bits)?;
        Ok(Self { device, scheme, parameters, permutations: permutations.into() })
    }

    /// `challenger`, with its hashing moved to `stream` as far as that can be.
    pub(crate) fn accelerate(
        &self,
        stream: &DeviceStream,
        challenger: AnyChallenger<F>,
    ) -> AnyChallenger<F> {
        challenger.accelerated(stream, &self.permutations)
    }

    pub(super) fn commit(&self, matrices: &[Evaluated<F>]) -> Result<Commitment<F::Native>> {
        let inputs = matrices.iter().map(evaluations).collect::<Result<Vec<_>>>()?;
        self.scheme.commit(&self.device.new_stream()?, &inputs)
    }

    pub(super) fn commit_ldes(&self, ldes: &[RowMajorMatrix<F>]) -> Result<Commitment<F::Native>> {
        let ldes = ldes.iter().map(dense::view).collect::<Result<Vec<_>>>()?;
        self.scheme.commit_ldes(&self.device.new_stream()?, &ldes)
    }

    /// The LDEs as Plonky3 keeps them.
    pub(super) fn ldes(&self, matrices: &[Evaluated<F>]) -> Result<Vec<RowMajorMatrix<F>>> {
        let stream = self.device.new_stream()?;
        let mut ldes = Vec::new();
        for matrix in matrices {
            let input = evaluations(matrix)?;
            let log_rows = input.log_lde_rows(self.scheme.log_blowup())?;
            let mut lde = dense::zeros(log_rows, matrix.1.width)?;
            input.write_lde(&stream, dense::view_mut(&mut lde)?)?;
            ldes.push(lde);
        }
        Ok(ldes)
    }

    /// Opens each commitment at its points, and gives back the challenger as it is afterwards.
    pub(super) fn open<X: Fields<Val = F>>(
        &self,
        requests: &[(&Commitment<F::Native>, &[Vec<X::Challenge>])],
        challenger: AnyChallenger<F>,
    ) -> Result<(OpenedValues<X::Challenge>, Opened<X>, AnyChallenger<F>)> {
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
            parameters: &self.parameters,
            witnesses: &mut witnesses,
        };
        let (values, proof) = self.scheme.open(&stream, &native, &mut transcript)?;
        Ok((PcsTranscript::<X>::values(&values), Opened { proof, witnesses }, challenger))
    }

    /// A committed matrix on `domain`, with bit-reversed rows. It is borrowed where it lies on the host.
    pub(super) fn on_domain<'a>(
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

fn evaluations<F: Plonky3Field>(
    (domain, values): &Evaluated<F>,
) -> Result<Evaluations<'_, F::Native>> {
    let values = dense::view(values)?;
    if domain.size() != values.rows() {
        return Err(Error::invalid(format!(
            "commit: a domain of {} points has {} rows",
            domain.size(),
            values.rows()
        )));
    }
    Ok(Evaluations::new(values).shift(domain.shift().to_native()))
}

/// A quotient's values, split by stride into chunks.
pub(super) fn split_quotient<F: Plonky3Field>(
    quotient: Evaluated<F>,
    chunks: usize,
) -> Result<Vec<Evaluated<F>>> {
    evaluations(&quotient)?;
    let (domain, values) = quotient;
    if !chunks.is_power_of_two() || chunks > domain.size() {
        let message =
            format!("commit: {} rows cannot be split into {chunks} chunks", domain.size());
        return Err(Error::invalid(message));
    }
    Ok(domain.split_domains(chunks).into_iter().zip(domain.split_evals(chunks, values)).collect())
}

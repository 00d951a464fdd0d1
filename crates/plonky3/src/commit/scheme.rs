//! Plonky3's traits for the commitment scheme. Each call has a stream of its own.

use std::borrow::Cow;

use p3_commit::{
    CommitmentOpening, OpenedValues, OpeningRequest, PeriodicLdeTable, PolynomialSpace,
    UnivariateStarkPcs,
};
use p3_dft::TwoAdicSubgroupDft;
use p3_field::coset::TwoAdicMultiplicativeCoset as Domain;
use p3_field::{Field, PrimeCharacteristicRing, TwoAdicField};
use p3_fri::verifier::FriError;
use p3_matrix::Matrix as _;
use p3_matrix::bitrev::{BitReversedMatrixView, BitReversibleMatrix};
use p3_matrix::dense::{RowMajorMatrix, RowMajorMatrixCow};
use p3_merkle_tree::MerkleTreeError;
use provium::prelude::*;
use provium::{Error, Result};

use super::data::Kept;
use super::input::Input;
use super::owned::Owned;
use super::transcript::Transcript;
use super::{Challenge, Challenger, Duplex, OpeningProof, Pcs, PcsData, Poseidon2Mmcs};
use crate::Dft;
use crate::dense::{view, zeros};
use crate::field::from_native_vec;

type Evaluated<M> = (Domain<<M as Poseidon2Mmcs>::Val>, RowMajorMatrix<<M as Poseidon2Mmcs>::Val>);

impl<M: Poseidon2Mmcs, C: Duplex<M::Val>> p3_commit::Pcs<Challenge<M>, C> for Pcs<M> {
    type Domain = Domain<M::Val>;
    type Commitment = M::Commitment;
    type ProverData = PcsData<M>;
    type Proof = OpeningProof<M>;
    type Error = FriError<MerkleTreeError, MerkleTreeError>;
    type ProverError = Error;

    fn natural_domain_for_degree(&self, degree: usize) -> Self::Domain {
        let log_size = p3_util::log2_strict_usize(degree);
        Domain::new(M::Val::ONE, log_size).expect("the degree is too large for the field")
    }

    fn commit(
        &self,
        evaluations: impl IntoIterator<Item = Evaluated<M>>,
    ) -> Result<(M::Commitment, PcsData<M>)> {
        let evaluations: Vec<_> = evaluations.into_iter().collect();
        let inputs = evaluations.iter().map(Input::on_domain).collect::<Result<Vec<_>>>()?;
        self.commit_on(&self.device().new_stream()?, &inputs)
    }

    fn open(
        &self,
        requests: Vec<OpeningRequest<'_, PcsData<M>, Challenge<M>>>,
        challenger: &mut C,
    ) -> Result<(OpenedValues<Challenge<M>>, OpeningProof<M>)> {
        let stream = self.device().new_stream()?;
        let mut ours = self.challenger(&stream, challenger.clone());
        let opened = self.open_on(&stream, &requests, &mut ours)?;
        ours.hand_back(challenger);
        Ok(opened)
    }

    fn verify(
        &self,
        claims: Vec<CommitmentOpening<Challenge<M>, M::Commitment, Self::Domain>>,
        proof: &OpeningProof<M>,
        challenger: &mut C,
    ) -> Result<(), Self::Error> {
        let mut ours = Transcript::new(challenger);
        let verdict = self.stock().verify(claims, proof, &mut ours);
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
        let (whole, size) = ((domain, values), domain.size());
        Input::on_domain(&whole)?;
        if !chunks.is_power_of_two() || chunks > size {
            let message = format!("commit: {size} rows cannot be split into {chunks} chunks");
            return Err(Error::invalid(message));
        }
        let chunks =
            domain.split_domains(chunks).into_iter().zip(domain.split_evals(chunks, whole.1));
        p3_commit::Pcs::<_, C>::commit(self, chunks)
    }

    fn get_quotient_ldes(
        &self,
        evaluations: impl IntoIterator<Item = Evaluated<M>>,
        _chunks: usize,
    ) -> Result<Vec<RowMajorMatrix<M::Val>>> {
        let (stream, log_blowup) = (self.device().new_stream()?, self.log_blowup());
        let extend = |one| Input::on_domain(&one)?.extend_to_host(&stream, log_blowup);
        evaluations.into_iter().map(extend).collect()
    }

    fn commit_ldes(
        &self,
        ldes: Vec<RowMajorMatrix<M::Val>>,
    ) -> Result<(M::Commitment, PcsData<M>)> {
        let inputs = ldes.iter().map(|lde| view(lde).map(Input::extended));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        for input in &inputs {
            if input.log_extended(0)? < self.log_blowup() {
                return Err(Error::invalid("commit: an extension is shorter than the blow-up"));
            }
        }
        if self.device().as_cpu().is_some() && !ldes.is_empty() {
            return Ok(self.commit_on_host(ldes));
        }
        self.commit_with_blowup(&self.device().new_stream()?, &inputs, 0)
    }

    /// On a GPU this downloads the matrix.
    fn get_evaluations_on_domain<'a>(
        &self,
        data: &'a PcsData<M>,
        index: usize,
        domain: Self::Domain,
    ) -> Self::EvaluationsOnDomain<'a> {
        let values = match &data.kept {
            Kept::Stock(_, tree) => {
                return UnivariateStarkPcs::<_, Challenger<M>>::get_evaluations_on_domain(
                    &self.stock(),
                    tree,
                    index,
                    domain,
                );
            }
            Kept::Resident(_) => self.download(data, index, domain),
        };
        let values = values.unwrap_or_else(|error| panic!("provium_plonky3::Pcs: {error}"));
        RowMajorMatrixCow::new(Cow::Owned(values.values), values.width).bit_reverse_rows()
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

impl<M: Poseidon2Mmcs> Pcs<M> {
    /// A resident matrix on `domain`, with bit-reversed rows.
    fn download(
        &self,
        data: &PcsData<M>,
        index: usize,
        domain: Domain<M::Val>,
    ) -> Result<RowMajorMatrix<M::Val>> {
        let (stream, extension) = (self.device().new_stream()?, data.extension(index)?);
        let (rows, width) = (extension.rows(), extension.columns());
        let prefix = |rows: usize| {
            let all = Owned::<M::Val>::transposed(&stream, extension)?;
            let cells = stream.download(all.view().into_slice().slice(..rows * width)?)?;
            Ok(RowMajorMatrix::new(from_native_vec(cells), width))
        };
        if domain.shift() == M::Val::GENERATOR && domain.size() <= rows {
            return prefix(domain.size());
        }
        let dft = Dft::new(self.device().clone());
        let values = prefix(rows >> self.log_blowup())?.bit_reverse_rows().to_row_major_matrix();
        let coefficients = dft.coset_idft_batch(values, M::Val::GENERATOR).values;
        let mut resized = zeros(domain.log_size(), width)?;
        resized.values.iter_mut().zip(coefficients).for_each(|(cell, known)| *cell = known);
        Ok(dft.coset_dft_batch(resized, domain.shift()).bit_reverse_rows())
    }
}

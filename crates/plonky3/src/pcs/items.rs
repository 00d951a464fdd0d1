//! The items that all three schemes have alike. Each macro is for a type with a field `setup`, and
//! within Plonky3's traits for one that is a [`DevicePcs`](super::DevicePcs) with a challenger `C`.

/// Inherent methods, for the tree `$tree` and the prover data `$data`.
macro_rules! inherent_items {
    ($tree:ident: $bound:ident, $data:ty) => {
        /// The device, which says what backend it is and why.
        pub fn device(&self) -> &provium::Device {
            &self.setup.device
        }

        /// The trait's `commit` for traces that stay the caller's: on the host or the device, in either
        /// layout. Each holds values on the subgroup of its height.
        ///
        /// # Errors
        ///
        /// There is no trace, one is empty, a height is no power of two or is too large for the field or
        /// too small to hide, memory ran out, or the device failed.
        pub fn commit_traces(
            &self,
            traces: &[provium::Matrix<
                '_,
                <<$tree as $bound>::Val as crate::Plonky3Field>::Native,
            >],
        ) -> provium::Result<($tree::Commitment, $data)> {
            self.setup.commit_views(traces).map(super::Committed::with_cap)
        }
    };
}

/// All of `p3_commit::Pcs`, but for the proof's type and the verifier.
macro_rules! pcs_items {
    ($val:ty, $challenge:ty, $commitment:ty, $data:ty) => {
        type Domain = p3_field::coset::TwoAdicMultiplicativeCoset<$val>;
        type Commitment = $commitment;
        type ProverData = $data;
        type Error = p3_fri::verifier::FriError<
            p3_merkle_tree::MerkleTreeError,
            p3_merkle_tree::MerkleTreeError,
        >;
        type ProverError = provium::Error;

        fn natural_domain_for_degree(&self, degree: usize) -> Self::Domain {
            super::setup::subgroup(degree)
        }

        fn commit(
            &self,
            evaluations: impl IntoIterator<Item = super::setup::Evaluated<$val>>,
        ) -> provium::Result<(Self::Commitment, $data)> {
            self.setup.commit(&Vec::from_iter(evaluations)).map(super::Committed::with_cap)
        }

        fn open(
            &self,
            requests: Vec<p3_commit::OpeningRequest<'_, $data, $challenge>>,
            challenger: &mut C,
        ) -> provium::Result<(p3_commit::OpenedValues<$challenge>, Self::Proof)> {
            self.open_with_preprocessing(requests, challenger, None)
        }
    };
}

/// All of `p3_commit::UnivariateStarkPcs`, but for the evaluations on a domain and the verifier.
macro_rules! stark_items {
    ($val:ty, $challenge:ty) => {
        fn log_max_trace_height(&self) -> usize {
            <$val as p3_field::TwoAdicField>::TWO_ADICITY
        }

        fn log_min_trace_height(&self) -> usize {
            0
        }

        fn commit_preprocessing(
            &self,
            evaluations: impl IntoIterator<Item = super::setup::Evaluated<$val>>,
        ) -> provium::Result<(Self::Commitment, Self::ProverData)> {
            let commitment = self.setup.commit_preprocessed(&Vec::from_iter(evaluations));
            commitment.map(super::Committed::with_cap)
        }

        fn commit_quotient(
            &self,
            domain: Self::Domain,
            values: p3_matrix::dense::RowMajorMatrix<$val>,
            chunks: usize,
        ) -> provium::Result<(Self::Commitment, Self::ProverData)> {
            self.setup.commit_quotient((domain, values), chunks).map(super::Committed::with_cap)
        }

        fn get_quotient_ldes(
            &self,
            evaluations: impl IntoIterator<Item = super::setup::Evaluated<$val>>,
            _chunks: usize,
        ) -> provium::Result<Vec<p3_matrix::dense::RowMajorMatrix<$val>>> {
            self.setup.chunk_ldes(&Vec::from_iter(evaluations))
        }

        fn commit_ldes(
            &self,
            ldes: Vec<p3_matrix::dense::RowMajorMatrix<$val>>,
        ) -> provium::Result<(Self::Commitment, Self::ProverData)> {
            self.setup.commit_ldes(&ldes).map(super::Committed::with_cap)
        }

        fn get_opt_randomization_poly_commitment(
            &self,
            domains: impl IntoIterator<Item = Self::Domain>,
        ) -> provium::Result<Option<(Self::Commitment, Self::ProverData)>> {
            let commitment = self.setup.commit_randomizers(&Vec::from_iter(domains))?;
            Ok(commitment.map(super::Committed::with_cap))
        }

        fn open_with_preprocessing(
            &self,
            requests: Vec<p3_commit::OpeningRequest<'_, Self::ProverData, $challenge>>,
            challenger: &mut C,
            preprocessed: Option<usize>,
        ) -> provium::Result<(p3_commit::OpenedValues<$challenge>, Self::Proof)> {
            let requests: Vec<_> = requests
                .iter()
                .map(|request| (super::Committed::get(request.prover_data), &request.points[..]))
                .collect();
            let erased = crate::challenger::AnyChallenger::new(challenger);
            let (values, opened, erased) =
                self.setup.open::<<Self as DevicePcs<$challenge, C>>::Fields>(
                    &requests,
                    preprocessed,
                    erased,
                )?;
            erased.hand_back(challenger);
            Ok((values, <Self as DevicePcs<$challenge, C>>::to_proof(opened)))
        }

        fn build_periodic_lde_table(
            &self,
            columns: &[Vec<$val>],
            trace: Self::Domain,
            quotient: Self::Domain,
        ) -> p3_commit::PeriodicLdeTable<$val> {
            let dft = crate::Dft::new(self.setup.device.clone());
            p3_fri::build_periodic_lde_table_two_adic(&dft, columns, &trace, &quotient)
        }
    };
}

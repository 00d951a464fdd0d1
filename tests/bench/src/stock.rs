//! Plonky3's own provers as peers: with their fastest DFT, and by the median.

use std::time::{Duration, Instant};

use anyhow::Result;
use p3_dft::{Radix2DFTSmallBatch, Radix2DitParallel, TwoAdicSubgroupDft};
use p3_field::Field;
use p3_fri::TwoAdicFriPcs;
use p3_koala_bear::KoalaBear as F;
use p3_matrix::Matrix;
use p3_matrix::bitrev::{BitReversedMatrixView, BitReversibleMatrix};
use p3_matrix::dense::RowMajorMatrix;
use p3_monty_31::dft::RecursiveDft;

use crate::configurations::poseidon2::{FriTree, Tree, With, around};
use crate::results::Record;
use crate::runner::Runner;

/// The demo's default configuration.
pub type Stock = With<TwoAdicFriPcs<F, AnyDft, Tree, FriTree>>;

/// The DFTs are tried on no more elements.
const TRIAL_LEN: usize = 1 << 27;

/// One of Plonky3's DFTs, so that its provers are compiled once for them all.
#[derive(Clone)]
pub enum AnyDft {
    Parallel(Radix2DitParallel<F>),
    SmallBatch(Radix2DFTSmallBatch<F>),
    Recursive(RecursiveDft<F>),
}

impl Default for AnyDft {
    fn default() -> Self {
        Self::Parallel(Radix2DitParallel::default())
    }
}

/// Plonky3's scheme wants the rows bit-reversed, so this costs it nothing more.
macro_rules! bit_reversed {
    ($any:expr, $dft:ident => $call:expr) => {
        match $any {
            AnyDft::Parallel($dft) => $call,
            AnyDft::SmallBatch($dft) => {
                $call.bit_reverse_rows().to_row_major_matrix().bit_reverse_rows()
            }
            AnyDft::Recursive($dft) => $call,
        }
    };
}

impl TwoAdicSubgroupDft<F> for AnyDft {
    type Evaluations = BitReversedMatrixView<RowMajorMatrix<F>>;

    fn dft_batch(&self, matrix: RowMajorMatrix<F>) -> Self::Evaluations {
        bit_reversed!(self, dft => dft.dft_batch(matrix))
    }

    fn coset_dft_batch(&self, matrix: RowMajorMatrix<F>, shift: F) -> Self::Evaluations {
        bit_reversed!(self, dft => dft.coset_dft_batch(matrix, shift))
    }

    fn coset_lde_batch(
        &self,
        matrix: RowMajorMatrix<F>,
        bits: usize,
        shift: F,
    ) -> Self::Evaluations {
        bit_reversed!(self, dft => dft.coset_lde_batch(matrix, bits, shift))
    }
}

impl AnyDft {
    /// The one whose second LDE of the top of `trace` is fastest.
    pub fn fastest_for(trace: &RowMajorMatrix<F>) -> Self {
        let rows = trace.height().min(1 << (TRIAL_LEN / trace.width).ilog2());
        let time = |dft: &Self| {
            let mut cells = Vec::with_capacity(2 * rows * trace.width);
            cells.extend_from_slice(&trace.values[..rows * trace.width]);
            let start = Instant::now();
            let _lde =
                dft.coset_lde_batch(RowMajorMatrix::new(cells, trace.width), 1, F::GENERATOR);
            start.elapsed()
        };
        let all = [
            Self::default(),
            Self::SmallBatch(Default::default()),
            Self::Recursive(Default::default()),
        ];
        all.into_iter().min_by_key(|dft| time(dft).min(time(dft))).expect("there are three")
    }

    pub fn config(&self) -> Result<Stock> {
        Ok(around(|tree, fri| Ok(TwoAdicFriPcs::new(self.clone(), tree, fri)))?)
    }

    /// Our time `us`, beside the median of `prove`, which says how long it took.
    pub fn beside(
        &self,
        runner: &mut Runner,
        us: f64,
        prove: &mut dyn FnMut() -> Result<Duration>,
    ) -> Result<Record> {
        let name = match self {
            Self::Parallel(_) => "Radix2DitParallel",
            Self::SmallBatch(_) => "Radix2DFTSmallBatch",
            Self::Recursive(_) => "RecursiveDft",
        };
        let peers = [("plonky3".into(), runner.measure_any("plonky3", prove)?)].into();
        Ok(Record { us, peers, note: Some(format!("Plonky3 has {name}")), ..Record::default() })
    }
}

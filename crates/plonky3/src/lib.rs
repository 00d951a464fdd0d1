//! Runs the transforms of a Plonky3 prover on Provium.
//!
//! Name [`Dft`] where the prover's configuration names `Radix2DitParallel`. The proofs are the same.
//! With the feature `cuda` it uses a card if there is one, and otherwise the CPU.
//!
//! ```
//! use p3_dft::{Radix2Dit, TwoAdicSubgroupDft};
//! use p3_field::Field;
//! use p3_koala_bear::KoalaBear;
//! use p3_matrix::{Matrix, dense::RowMajorMatrix};
//!
//! let trace = RowMajorMatrix::new((0..8 * 3).map(KoalaBear::new).collect(), 3);
//! let dft = provium_plonky3::Dft::default();
//! let ours = dft.coset_lde_batch(trace.clone(), 1, KoalaBear::GENERATOR);
//! let stock = Radix2Dit::default().coset_lde_batch(trace, 1, KoalaBear::GENERATOR);
//! assert_eq!(ours.to_row_major_matrix(), stock);
//! ```

mod commit;
mod dft;
mod field;
mod prove;

pub use dft::Dft;
pub use field::Plonky3Field;
pub use provium;
#[allow(unused_imports)]
pub use {commit::api::*, prove::api::*};

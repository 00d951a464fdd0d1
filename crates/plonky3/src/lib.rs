//! Plonky3 0.8 proofs on Provium, with the bytes that Plonky3's own provers give on one thread.
//!
//! With the feature `cuda` they are made on a GPU if there is one, and otherwise on the CPU. There are
//! three depths at which to use this crate:
//!
//! - **Whole proofs.** Name [`Pcs`] where the configuration names `TwoAdicFriPcs`, and import
//!   [`prove`] or [`prove_batch`] from here. AIRs and verifiers stay as they are. [`Prover`] and
//!   [`BatchProver`] are for many proofs, and tell a proof's memory beforehand.
//! - **Commitments.** Keep Plonky3's prover, with [`Pcs`] or only [`Mmcs`].
//! - **Transforms.** With another hash or the hiding scheme, name [`Dft`] where the configuration names
//!   `Radix2DitParallel`.
//!
//! Plonky3's types are part of this crate's interface, so another version of Plonky3 than 0.8 will mean
//! a new major version of this crate.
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

#![warn(clippy::missing_errors_doc)]

mod air;
mod challenger;
mod dense;
mod dft;
mod field;
mod pcs;
mod prove;
mod transcript;
mod tree;

pub use challenger::Duplex;
pub use dft::Dft;
pub use field::Plonky3Field;
pub use pcs::{Pcs, PcsData};
pub use prove::{
    BatchProver, DeviceConfig, Prover, Trace, prove, prove_batch, prove_with_preprocessed,
};
pub use provium::{self, Device, Error, ErrorKind, Result};
pub use tree::{Mmcs, MmcsData, Poseidon2Mmcs, RoundConstants};

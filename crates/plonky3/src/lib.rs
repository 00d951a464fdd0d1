//! Plonky3 proofs on Provium, with the bytes that Plonky3's own provers give on one thread.
//!
//! With the feature `cuda` they are made on a GPU if there is one, and otherwise on the CPU. There are
//! three depths at which to use this crate:
//!
//! - **Whole proofs.** Name [`FriPcs`] where the configuration names `TwoAdicFriPcs`, or [`HidingFriPcs`]
//!   for Plonky3's, and import [`prove`] or [`prove_batch`] from here. AIRs and verifiers stay as they are.
//!   [`Prover`], [`BatchProver`] and [`ShardProver`] are for many proofs, and tell a proof's memory beforehand.
//!   [`IntoStock`] gives the stock types back.
//! - **Commitments.** Keep Plonky3's prover, with one of those schemes or only [`Mmcs`]. A prover of your own
//!   also takes the lookups and the quotients from a [`ShardProver`], so that no LDE leaves the GPU.
//! - **Transforms.** With any other scheme, name [`Dft`] where the configuration names
//!   `Radix2DitParallel`.
//!
//! Plonky3's types are part of the interface, so each version of it has a package: `provium-plonky3` for
//! 0.8, and `provium-plonky3-09` for 0.9. They have the same items.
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
mod extension;
mod field;
mod pcs;
mod prove;
mod transcript;
mod tree;
mod version;

pub use chacha20;
pub use challenger::{Duplex, StockChallenger};
pub use dft::Dft;
pub use extension::Plonky3Extension;
pub use field::Plonky3Field;
pub use pcs::{ChaCha, FriPcs, FriPcsData, Generators, HidingFriPcs, Pcs, PcsData};
pub use prove::{
    BatchProver, CommittedLookups, CommittedQuotients, DeviceConfig, IntoStock, Prover,
    ProverConfig, ShardProver, Trace, prove, prove_batch, prove_with_preprocessed,
};
pub use provium::{self, Device, Error, ErrorKind, Result};
pub use provium_stark::{MemoryPlan, Residence};
pub use tree::{Mmcs, MmcsData, Poseidon2Mmcs, RoundConstants, StockMmcs};

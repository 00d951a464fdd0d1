//! Merkle trees and the commitment scheme.
//!
//! The work on a GPU is in `resident`, `open` and `fri`, which are generic over the field alone.

mod data;
mod duplex;
mod fri;
mod hashing;
mod input;
mod mmcs;
mod open;
mod owned;
mod parameters;
mod pcs;
mod resident;
mod scheme;
mod stock;
mod transcript;
mod vectored;

pub(crate) use data::Evaluations;
pub(crate) use input::Input;
pub(crate) use parameters::check_bits;
pub(crate) use pcs::{Challenge, Challenger, OpeningProof};

pub use data::PcsData;
pub use duplex::Duplex;
pub use hashing::RoundConstants;
pub use mmcs::{Mmcs, MmcsData};
pub use pcs::Pcs;
pub use stock::Poseidon2Mmcs;

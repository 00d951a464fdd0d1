//! Merkle trees and the commitment scheme.
//!
//! Only `pcs`, `scheme` and `mmcs` know the user's stock types. The work on a card is in `resident`,
//! `open` and `fri`, which are generic over the field alone.

mod data;
mod fri;
mod hashing;
mod input;
mod mmcs;
mod open;
mod pcs;
mod resident;
mod scheme;
mod transcript;
mod vectored;

pub(crate) use data::Evaluations;
pub(crate) use input::Input;
pub(crate) use pcs::{Challenge, Challenger, OpeningProof};

pub use data::ProverData;
pub use hashing::{Poseidon2Mmcs, RoundConstants};
pub use mmcs::{Mmcs, MmcsData};
pub use pcs::Pcs;
pub use transcript::Duplex;

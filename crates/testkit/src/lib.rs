//! The [`Suite`] that any Provium backend must pass, and proptest [`strategies`] for further cases.
//!
//! A later version may add checks, which can fail a backend that was wrong all along.
//!
//! ```
//! use provium_core::{BabyBear, Cpu};
//! use provium_testkit::{Budget, Reference, Suite};
//!
//! let suite = Suite::new(Cpu::new()?, Reference::Oracle, Budget::TINY);
//! suite.run(Suite::stream_checks())?;
//! suite.run(Suite::ntt_checks::<BabyBear>())?;
//! # anyhow::Ok(())
//! ```

#![warn(clippy::missing_errors_doc)]

mod budget;
mod case;
mod data;
#[doc(hidden)]
pub mod oracle;
mod points;
pub mod strategies;
mod suite;

pub use budget::Budget;
pub use case::{Case, Memory, Placement, Shift};
pub use data::Data;
pub use suite::{Check, Reference, Suite};
pub use {anyhow, proptest};
// For Provium's own tests and benchmarks. Like the oracle, these are no stable interface.
#[doc(hidden)]
pub use {
    case::apply,
    data::{SplitMix64, edge_values, ensure_same_words, random_elements},
    points::KnownBases,
    suite::{block_on, ensure_invalid},
};

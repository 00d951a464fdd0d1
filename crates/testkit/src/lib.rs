//! The suite that any Provium backend must pass, and its parts: a scalar [`oracle`], seeded data and
//! proptest [`strategies`].
//!
//! ```
//! use provium_core::{BabyBear, Cpu};
//! use provium_testkit::{Budget, Reference, Suite};
//!
//! let suite = Suite::new(Cpu::new()?, Reference::Oracle, Budget::TINY);
//! for check in Suite::stream_checks().into_iter().chain(Suite::ntt_checks::<BabyBear>()) {
//!     (check.run)(&suite)?;
//! }
//! # anyhow::Ok(())
//! ```

mod budget;
mod case;
mod data;
pub mod oracle;
mod points;
pub mod strategies;
mod suite;

pub use budget::Budget;
pub use case::{Case, Memory, Operand, Shift, apply};
pub use data::{Data, SplitMix64, edge_values, ensure_same_words, random_elements};
pub use points::KnownBases;
pub use suite::{Check, Reference, Suite, block_on, ensure_invalid};

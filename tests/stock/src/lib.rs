//! The oracle for proofs and commitments: Plonky3's own provers and verifiers, and the AIRs of the tests.
//!
//! A generic function is compiled in the crate that names its types. So whatever is expensive to compile
//! stands here behind a function of one configuration, which gives the proof as `postcard`'s bytes.

#![cfg(feature = "provers")]
#![allow(missing_docs, missing_debug_implementations, reason = "only the suites use it")]

pub mod airs;
pub mod configurations;
pub mod openings;
pub mod provers;
pub mod random;

use anyhow::{Result, anyhow};

pub fn bytes(proof: &impl serde::Serialize) -> Result<Vec<u8>> {
    postcard::to_allocvec(proof).map_err(stock_error)
}

fn stock_error(error: impl std::fmt::Debug) -> anyhow::Error {
    anyhow!("{error:?}")
}

/// Plonky3's parallel search finds any proof of work, and its serial one the smallest.
fn on_one_thread(work: &(dyn Fn() -> Result<Vec<u8>> + Sync)) -> Result<Vec<u8>> {
    rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(work)
}

//! The provers. Each AIR becomes one of the engine's tables, the engine runs its stages with Plonky3's
//! transcript, and what it gives back goes into Plonky3's proof.

mod batch;
mod config;
mod shard;
mod steps;
mod stock;
mod trace;
mod uni;

use std::sync::{Mutex, PoisonError};

use p3_uni_stark::{OpenedValues, PreprocessedOpenedValues};
use provium_stark::{MemoryPlan, TableValues};
use tracing::span::EnteredSpan;

pub use batch::{BatchProver, prove_batch};
pub use config::{DeviceConfig, ProverConfig};
pub use shard::ShardProver;
pub use steps::{CommittedLookups, CommittedQuotients};
pub use stock::IntoStock;
pub use trace::Trace;
pub use uni::{Prover, prove, prove_with_preprocessed};

use crate::extension::Fields;

/// Enters the span that a proof's stages lie under.
fn proof_span(tables: usize) -> EnteredSpan {
    tracing::info_span!("prove", tables).entered()
}

/// The plan of a prover's latest proof.
#[derive(Default)]
struct LastPlan(Mutex<Option<MemoryPlan>>);

impl LastPlan {
    fn note<T>(&self, (proof, plan): (T, Option<MemoryPlan>)) -> T {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = plan;
        proof
    }

    fn get(&self) -> Option<MemoryPlan> {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A table's values, but for those of its lookups.
fn opened_values<X: Fields>(table: &TableValues<X::Native>) -> OpenedValues<X::Challenge> {
    let TableValues { main, quotient_chunks, preprocessed, randomizer, .. } = table;
    OpenedValues {
        trace_local: X::from_native_vec(&main.local),
        trace_next: main.next.as_deref().map(X::from_native_vec),
        preprocessed: preprocessed.as_ref().map(|values| PreprocessedOpenedValues {
            local: X::from_native_vec(&values.local),
            next: values.next.as_deref().map(X::from_native_vec),
        }),
        quotient_chunks: quotient_chunks.iter().map(|chunk| X::from_native_vec(chunk)).collect(),
        random: randomizer.as_deref().map(X::from_native_vec),
    }
}

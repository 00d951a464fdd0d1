//! AIRs: their expression graphs, LogUp's permutation traces, quotients, and the cache of programs.
//!
//! An adapter lowers its [`Constraints`] with a [`GraphBuilder`]. A graph knows only the base field:
//! whatever is the same on all rows is a uniform value, which the host computes once a proof, and the
//! rest of the extension field's arithmetic is spelled out.

mod blocks;
mod cache;
mod chip;
mod extension;
mod graph;
mod logup;
mod permutation;
mod quotient;
mod shape;
mod table;
mod uniform;

use provium::prelude::*;
use provium::{DeviceStream, Result};

use crate::ExtensionField;
use crate::commit::Stored;

pub use chip::{Air, Chip, Constraints, Degrees};
pub use extension::Combination;
pub use graph::{GraphBuilder, Selectors};
pub use logup::LookupTuple;
pub use provium::__private::air::{Node, Row};
pub use shape::Shape;
pub use table::Table;
pub use uniform::Operation;

pub(crate) use permutation::PermutationTraces;
pub(crate) use quotient::Quotients;
pub(crate) use uniform::ProofInputs;

/// The positions of a program's source matrices.
mod source {
    pub const MAIN: u8 = 0;
    pub const PREPROCESSED: u8 = 1;
    pub const PERMUTATION: u8 = 2;
    pub const PERIODIC: u8 = 3;
    /// The vanishing polynomial, and its reciprocal.
    pub const VANISHING: u8 = 4;
}

/// One table in one proof.
#[derive(Clone, Copy)]
pub(crate) struct Instance<'a, E: ExtensionField> {
    /// Its position among the proof's tables.
    pub index: usize,
    pub table: &'a Table<E>,
    /// Its main, preprocessed and permutation traces. Those that it lacks have no columns.
    pub ldes: [Stored<'a, E::Base>; 3],
    pub inputs: ProofInputs<'a, E>,
}

/// The target of the spans of single tables.
const TABLES: &str = "provium_stark::table";

/// Whether a subscriber wants the spans of single tables. Each is then run, and waited for, on its own.
pub(crate) fn are_tables_traced() -> bool {
    tracing::span_enabled!(target: TABLES, tracing::Level::DEBUG)
}

impl<E: ExtensionField> Instance<'_, E> {
    /// Runs `work`, and waits for it within this table's span.
    fn traced(&self, stream: &DeviceStream, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let Self { index, table, .. } = *self;
        let (air, rows, columns) = (table.name(), 1u64 << table.log_rows(), table.shape().width);
        stream.synchronize()?;
        let _span = crate::prove::unless_dry(
            stream.backend(),
            || tracing::debug_span!(target: TABLES, "table", index, air, rows, columns),
        );
        work()?;
        stream.synchronize()
    }
}

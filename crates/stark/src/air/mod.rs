//! AIRs: their expression graphs, LogUp's permutation traces, quotients, and the cache of programs.
//!
//! An adapter lowers its [`Constraints`] with a [`GraphBuilder`]. A graph knows only the base field:
//! whatever is the same on all rows is a uniform value, which the host computes once a proof, and the
//! rest of the extension field's arithmetic is spelled out.

mod cache;
mod extension;
mod graph;
mod logup;
mod quotient;
mod shape;
mod table;
mod uniform;

use provium::__private::air::SourceMatrix;
use provium::Matrix;

use crate::StarkField;

pub use extension::Combination;
pub use graph::{GraphBuilder, Selectors};
pub use logup::LookupTuple;
pub use provium::__private::air::{Node, Row};
pub use shape::Shape;
pub(crate) use table::compile_during;
pub use table::{Air, Constraints, Table};
pub use uniform::Operation;

pub(crate) use logup::TerminalParts;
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

/// A table's committed traces on a coset of the generator, with bit-reversed rows. Those that it lacks
/// have no columns.
#[derive(Clone, Copy)]
pub(crate) struct TraceLdes<'a, F: StarkField> {
    pub main: Matrix<'a, F>,
    pub preprocessed: Matrix<'a, F>,
    pub permutation: Matrix<'a, F>,
}

impl<'a, F: StarkField> TraceLdes<'a, F> {
    /// As the first three of a program's sources.
    fn sources(self) -> [SourceMatrix<'a, F>; 3] {
        [self.main, self.preprocessed, self.permutation]
            .map(|matrix| SourceMatrix { matrix, log_repeats: 0 })
    }
}

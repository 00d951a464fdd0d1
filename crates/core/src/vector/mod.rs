//! Field vectors, sorting and permutation polynomials: the capability traits and their checks.

mod backend;
mod job;
mod operand;
mod permutation;
mod sort;

pub mod api {
    pub use super::backend::VectorBackend;
    pub use super::operand::Operand;
    pub use super::permutation::PermutationBackend;
    pub use super::sort::SortBackend;
}

pub mod hal {
    pub use super::job::{Formula, Join, Reduction, Term, VectorJob, VectorTask};
    pub use super::permutation::{Cells, PermutationJob};
    pub use super::sort::SortJob;
}

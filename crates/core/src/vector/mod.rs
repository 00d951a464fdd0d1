//! Field vectors, sorting and permutation polynomials: the capability traits and their checks.

mod backend;
mod job;
mod operand;
mod permutation;
mod sort;

pub use backend::VectorBackend;
pub use job::{Formula, Join, Reduction, Term, VectorJob, VectorTask};
pub use operand::Operand;
pub use permutation::{Cells, PermutationBackend, PermutationJob};
pub use sort::{SortBackend, SortJob};

//! The demo and the runner of vector files, with the parts that the suites share with them.

mod command;
mod demo;
mod each;
mod hashes;
mod schemes;
mod spans;
pub mod vectors;

pub use command::main;
pub use hashes::{sha256, sha256_of_values};
pub use spans::{SpanTotal, span_totals};

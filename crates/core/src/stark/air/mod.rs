//! Straight-line programs that run on every row of some columns, which is how constraints and lookups
//! are evaluated.
//!
//! An expression [`Graph`] is compiled to a [`Program`]: bytecode for a machine with an accumulator and
//! a few slots, which each backend interprets. Only the compiler makes programs, and [`AirBackend`]
//! checks their operands, so no index in one is out of bounds.

mod allocation;
mod graph;
mod job;
mod parts;
mod program;
mod schedule;

pub use graph::*;
pub use job::*;
pub use program::*;

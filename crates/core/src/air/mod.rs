//! Straight-line programs that run on every row of some columns: the way in which `provium-plonky3`
//! evaluates constraints and lookups. Nothing here is a stable interface.
//!
//! A [`Circuit`](circuit::Circuit) is compiled to a [`Program`](program::Program) for a machine with
//! an accumulator and a few slots, which each backend interprets. Only the compiler makes programs,
//! and a [`Job`](job::Job) checks their operands, so no index in one is out of bounds.

mod allocation;
mod circuit;
mod job;
mod program;
mod schedule;

pub use circuit::*;
pub use job::*;
pub use program::*;

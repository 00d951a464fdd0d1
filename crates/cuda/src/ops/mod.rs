//! The operations, under the names that they have in core and in the CPU backend.

mod bit_reverse;
mod global_trace;
pub(crate) mod ntt;
mod operands;
mod scan;
mod tables;
mod transpose;

pub(crate) use bit_reverse::PROBE;
pub(crate) use tables::Tables;

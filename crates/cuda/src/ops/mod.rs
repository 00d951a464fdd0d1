//! The operations, under the names that they have in core and in the CPU backend.

mod bit_reverse;
pub(crate) mod ntt;
mod tables;

pub(crate) use bit_reverse::PROBE;
pub(crate) use tables::Tables;

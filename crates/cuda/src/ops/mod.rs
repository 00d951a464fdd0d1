//! The operations, under the names that they have in core and in the CPU backend.

mod air;
mod bit_reverse;
mod fri;
mod global_trace;
mod merkle;
mod msm;
pub(crate) mod ntt;
mod operands;
mod scan;
mod sparse;
mod tables;
mod transpose;
mod vector;

pub(crate) use bit_reverse::PROBE;
pub(crate) use tables::Tables;

//! The operations, under the names that they have in core and in the CPU backend. Each makes a
//! [`call::Call`], which is the one way to scratch memory and to a launch.

mod air;
mod bit_reverse;
mod call;
mod fields;
mod fri;
mod global_trace;
mod jobs;
mod launcher;
mod lend;
mod masks;
mod matrices;
mod merkle;
mod msm;
mod ntt;
mod scan;
mod sparse;
mod strips;
mod transpose;
mod vector;

pub use lend::Lent;

//! The capabilities that only the STARK engine asks of a backend. None of this is a stable interface.
//!
//! They follow the convention of the public ones: a trait's provided methods check the operands and make
//! a job, and the backend's one method gets at them through `into_parts`, by naming the owners that it
//! accepts.

pub mod air;
pub mod fri;
pub mod generator;
pub mod grind;
pub mod masks;
pub mod matrices;
pub mod strips;

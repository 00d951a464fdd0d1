//! Multi-scalar multiplication.

pub mod api {}

pub mod hal {}

//! Field vectors.

pub mod api {}

pub mod hal {}

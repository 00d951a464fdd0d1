//! Sparse matrices.

pub mod api {}

pub mod hal {}

//! Sparse matrices, forwarded.

pub mod prelude {}

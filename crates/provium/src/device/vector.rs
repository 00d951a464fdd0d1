//! Field vectors, forwarded.

pub mod prelude {}

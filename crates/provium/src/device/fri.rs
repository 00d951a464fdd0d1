//! Openings and FRI, forwarded.

pub mod prelude {}

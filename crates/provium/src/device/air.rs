//! Constraints and lookups, forwarded.

pub mod prelude {}

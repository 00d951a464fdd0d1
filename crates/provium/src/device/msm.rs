//! Multi-scalar multiplication, forwarded.

pub mod prelude {}

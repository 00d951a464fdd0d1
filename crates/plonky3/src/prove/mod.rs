//! The provers.

pub mod api {}

//! Constraints and lookups.

pub mod api {}

pub mod hal {}

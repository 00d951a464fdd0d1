//! Openings and FRI.

pub mod api {}

pub mod hal {}

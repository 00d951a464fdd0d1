//! Openings and FRI.

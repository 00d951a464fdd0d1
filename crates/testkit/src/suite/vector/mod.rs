//! Field vectors.

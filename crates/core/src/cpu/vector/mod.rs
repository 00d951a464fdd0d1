//! Field vectors on the CPU.

//! Constraints and lookups on the CPU.

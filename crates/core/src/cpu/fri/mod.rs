//! Openings and FRI on the CPU.

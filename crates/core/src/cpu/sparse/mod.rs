//! Sparse matrices on the CPU.

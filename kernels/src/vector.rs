//! The arguments of the kernels in `cuda/vector`.

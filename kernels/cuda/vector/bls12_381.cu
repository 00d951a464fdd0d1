#include "vector/entries.cuh"

PROVIUM_VECTOR_KERNELS(bls12_381, provium::vector::Bls12_381)
PROVIUM_LEVEL_KERNEL(bls12_381, provium::vector::Bls12_381, invert_totals)

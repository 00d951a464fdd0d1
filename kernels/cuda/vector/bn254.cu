#include "vector/entries.cuh"

PROVIUM_VECTOR_KERNELS(bn254, provium::vector::Bn254)
PROVIUM_LEVEL_KERNEL(bn254, provium::vector::Bn254, invert_totals)

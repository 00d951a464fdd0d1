#include "field/bn254.cuh"
#include "vector/entries.cuh"

PROVIUM_VECTOR_KERNELS(bn254, provium::Bn254Fr)
PROVIUM_LEVEL_KERNEL(bn254, provium::Bn254Fr, invert_totals)

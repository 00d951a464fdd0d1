#include "field/bls12_381.cuh"
#include "vector/entries.cuh"

PROVIUM_VECTOR_KERNELS(bls12_381, provium::Bls12_381Fr)
PROVIUM_LEVEL_KERNEL(bls12_381, provium::Bls12_381Fr, invert_totals)

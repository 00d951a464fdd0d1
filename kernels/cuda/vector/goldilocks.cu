#include "vector/entries.cuh"

PROVIUM_VECTOR_KERNELS(goldilocks, provium::vector::Medium)

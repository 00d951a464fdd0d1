#include "field/goldilocks.cuh"
#include "vector/entries.cuh"

PROVIUM_VECTOR_KERNELS(goldilocks, provium::Goldilocks)

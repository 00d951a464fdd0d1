#include "field/babybear.cuh"
#include "vector/entries.cuh"

PROVIUM_VECTOR_KERNELS(babybear, provium::BabyBear)

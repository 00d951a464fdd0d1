#include "vector/entries.cuh"

PROVIUM_VECTOR_KERNELS(babybear, provium::vector::Small<0x78000001>)

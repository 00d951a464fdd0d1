#include "vector/entries.cuh"

PROVIUM_VECTOR_KERNELS(koalabear, provium::vector::Small<0x7f000001>)

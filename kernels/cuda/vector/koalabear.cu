#include "field/koalabear.cuh"
#include "vector/entries.cuh"

PROVIUM_VECTOR_KERNELS(koalabear, provium::KoalaBear)

#include "field/bn254.cuh"
#include "ntt/tensor.cuh"

PROVIUM_NTT_TENSOR(provium::Bn254R, bn254)

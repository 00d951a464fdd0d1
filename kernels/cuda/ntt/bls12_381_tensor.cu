#include "field/bls12_381.cuh"
#include "ntt/tensor.cuh"

PROVIUM_NTT_TENSOR(provium::Bls12_381R, bls12_381)

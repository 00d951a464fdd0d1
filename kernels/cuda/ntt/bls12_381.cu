#include "field/bls12_381.cuh"
#include "ntt/entries.cuh"

PROVIUM_NTT_WIDE(provium::Bls12_381Fr::Lazy, bls12_381)
